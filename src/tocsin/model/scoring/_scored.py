"""A scored batch: typed until `frame` turns it into the columns of a result."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Band, Cause, Change
from tocsin.model.scoring._batch import Batch
from tocsin.model.scoring._reasons import blamed_cells, reasons
from tocsin.model.scoring._verdicts import Verdicts
from tocsin.model.summary import NewNormal
from tocsin.tables.schema import Number

_STATUSES = ["ok", "partial", "unscored", "changed"]
_TEXT = pd.Series([""]).dtype
# Half the width, in spreads, of the range around a cause that has no limits of its own.
_SPREADS = 3


class Scored:
    """Gathers the verdicts on each machine's rows. A row that gets none is unscored."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.scores, self.p_values = np.full((2, len(batch)), np.nan)
        self.alarms, self.partial = np.zeros((2, len(batch)), dtype=bool)
        self.causes: dict[int, list[Cause]] = {}
        self.band: Band | None = None
        self.changes: list[Change] = []
        self._accepted: Floats | None = None

    def add(self, rows: Ints, verdicts: Verdicts) -> None:
        self.scores[rows], self.p_values[rows] = verdicts.scores, verdicts.p_values
        self.alarms[rows], self.partial[rows] = verdicts.alarms, verdicts.partial
        self.causes |= {int(rows[at]): own for at, own in verdicts.causes.items() if own}
        self.changes += [own._replace(row=int(rows[own.row])) for own in verdicts.changes]
        if verdicts.band is not None:
            self.band = self.band or Band(*np.full((3, *self.batch.values.shape), np.nan))
            for whole, own in zip(self.band, verdicts.band, strict=True):
                whole[rows] = own
        if verdicts.accepted is not None:
            self._accepted = self.accepted.copy() if self._accepted is None else self._accepted
            self._accepted[rows] = verdicts.accepted

    @cached_property
    def changed(self) -> Bools:
        """By row and feature, whether it is away from its accepted level. It may also alarm."""
        return ~np.isnan(self.accepted)

    @property
    def accepted(self) -> Floats:
        """By row and feature, the level that it has `changed` from, or NaN."""
        if self._accepted is None:
            return np.broadcast_to(np.nan, self.batch.values.shape)
        return self._accepted

    @property
    def carried(self) -> Bools:
        """The rows whose status is "changed": away from normal, but no longer news."""
        if self._accepted is None:
            return np.zeros(len(self.batch), dtype=bool)
        return np.any(self.changed, axis=1) & ~self.alarms & ~np.isnan(self.scores)

    @cached_property
    def reasons(self) -> dict[int, str]:
        """Each alarm's causes in words, by row."""
        return reasons(self.batch, {at: own for at, own in self.causes.items() if self.alarms[at]})

    @cached_property
    def blamed(self) -> dict[int, dict[str, Cause]]:
        """For each alarm's row, the columns that its reason blames, the strongest first."""
        return blamed_cells(self.batch, self._alarm_causes)

    @property
    def _alarm_causes(self) -> dict[int, list[Cause]]:
        return {row: causes for row, causes in self.causes.items() if self.alarms[row]}

    @property
    def new_normals(self) -> list[NewNormal]:
        schema, frame = self.batch.schema, self.batch.frame
        time = schema.with_role("clock")
        return [
            NewNormal(
                row=row + 1,
                time=str(frame[time].iloc[row]) if time in frame else None,
                machine=self.batch.machine_at(row),
                column=schema.features[feature],
                old=float(old),
                new=float(new),
            )
            for row, feature, old, new in sorted(self.changes)
        ]

    def frame(self, *, details: bool = False) -> pd.DataFrame:
        columns = self._columns(_texts) | (self._details() if details else {})
        return pd.DataFrame(columns, index=self.batch.frame.index, copy=False)

    def arrays(self) -> dict[str, np.ndarray]:
        """The frame's columns. For a single row, building the frame costs more than scoring."""
        return self._columns(lambda choices, codes: np.array(choices, dtype=object)[codes])

    def _columns(self, texts: Callable[[list[str], Ints], Any]) -> dict[str, Any]:
        reason_codes = np.zeros(len(self.batch), dtype=np.int64)
        reason_codes[list(self.reasons)] = 1 + np.arange(len(self.reasons))
        return {
            "score": self.scores,
            "p_value": self.p_values,
            "alarm": self.alarms,
            "status": texts(
                _STATUSES,
                np.where(np.isnan(self.scores), 2, np.where(self.carried, 3, self.partial)),
            ),
            "reason": texts(["", *self.reasons.values()], reason_codes),
        }

    def _details(self) -> dict[str, Any]:
        """The column that departs most: the first cause's, or else the farthest out in its band."""
        schema, values, rows = self.batch.schema, self.batch.values, np.arange(len(self.batch))
        features, figures = np.full(len(rows), -1), np.full((3, len(rows)), np.nan)
        if self.band is not None:
            departures = _departures(values, self.band)
            features = np.where(departures.max(axis=1) < 0, -1, departures.argmax(axis=1))
            features = np.where(self.carried, self.changed.argmax(axis=1), features)
            figures[:] = [own[rows, features] for own in self.band]
        for row, (cause, *_) in self.causes.items():
            reach = _SPREADS * cause.spread
            limits = cause.limits or (cause.expected - reach, cause.expected + reach)
            features[row], figures[:, row] = cause.feature, (cause.expected, *limits)
        columns = np.where((features < 0) | np.isnan(self.scores), 0, schema.owners[features] + 1)
        numeric = np.array([False, *(isinstance(own, Number) for own in schema.columns)])[columns]
        figures = np.where(numeric, np.vstack([values[rows, features], figures]), np.nan)
        named = dict(zip(("observed", "expected", "low", "high"), figures, strict=True))
        return {"column": _texts(["", *(own.name for own in schema.columns)], columns), **named}


def _departures(values: Floats, band: Band) -> Floats:
    """How far each value lies towards its edge of the band, or −1 if that is unknown."""
    edges = np.where(values > band.expected, band.high, band.low)
    with np.errstate(all="ignore"):
        shares = np.abs(values - band.expected) / np.maximum(np.abs(edges - band.expected), 1e-300)
    return np.nan_to_num(shares, nan=-1.0)


def _texts(choices: list[str], codes: Ints) -> pd.api.extensions.ExtensionArray:
    """A text column of pandas' usual type, built with no Python object per row."""
    return pd.array(pa.array(choices, pa.large_string()).take(codes), dtype=_TEXT)
