"""A batch of rows as the incidents see it: plain arrays, whether or not a model judged them."""

import math
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Band, Cause, Symptom
from tocsin.model.scoring import Scored
from tocsin.tables.parsing import match_columns, parse_numbers
from tocsin.tables.schema import Number

ColumnLimits = Mapping[str, tuple[float | None, float | None]]

# A band reaches about this many spreads to each side of the expected value.
_BAND_SPREADS = 5
_LARGEST_SIZE = 1e6
_MOST_CAUSES = 3
_LONGEST_TEXT = 60
_SIDES = {Symptom.HIGH: 1, Symptom.LOW: -1}
# Nearer than this many spreads, a reading by itself is ordinary.
ORDINARY = 3.0


class Deviation(NamedTuple):
    """One column's part in a row that is not normal. One of `text` has zeros for figures."""

    column: str
    observed: float
    expected: float
    spread: float
    symptom: Symptom = Symptom.VALUE
    span: int = 0
    text: str = ""

    @property
    def amount(self) -> float:
        return abs(self.observed - self.expected)

    @property
    def size(self) -> float:
        """In spreads, or 0 if no spread is known."""
        return min(self.amount / self.spread, _LARGEST_SIZE) if self.spread else 0.0

    @property
    def is_stuck(self) -> bool:
        return self.symptom in (Symptom.STUCK, Symptom.STILL_STUCK)

    @property
    def place(self) -> tuple[str, int, str]:
        """Deviations in one place are the same kind of fault."""
        return self.column, self.side, "stuck" if self.is_stuck and not self.side else self.text

    @property
    def side(self) -> int:
        if self.size < ORDINARY and self.symptom not in (Symptom.VALUE, Symptom.PAST_LIMIT):
            return _SIDES.get(self.symptom, 0)
        return (self.observed > self.expected) - (self.observed < self.expected)


@dataclass
class Evidence:
    """Many machines' new rows. `places` has each machine's positions among them, in order.

    Tables are by row and by `columns`, of which some are `numeric`. `accepted` has the level that
    was last taken as normal, where a column is still away from it, and NaN elsewhere.
    """

    places: Mapping[int, Ints]
    times: Floats
    columns: list[str]
    values: Floats
    numeric: Bools
    scores: Floats
    alarms: Bools
    modelled: bool = True
    band: Band | None = None
    accepted: Floats | None = None
    causes: Mapping[int, list[Cause]] = field(default_factory=dict)
    reason: Callable[[int], str | None] = lambda _row: None
    cell: Callable[[int, str], str] = lambda _row, _column: ""
    new_normals: Container[int] = ()  # The rows at which a model accepts a level by itself.

    @classmethod
    def of_scored(cls, scored: Scored, times: Floats, places: Mapping[int, Ints]) -> Self:
        schema = scored.batch.schema
        columns = [schema.columns[owner] for owner in schema.owners]
        return cls(
            places,
            times,
            [column.name for column in columns],
            scored.batch.values,
            np.array([isinstance(column, Number) for column in columns]),
            scored.scores,
            scored.alarms,
            band=scored.band,
            accepted=scored.accepted if scored.changed.any() else None,
            causes=scored.causes,
            reason=lambda row: scored.reasons.get(row),
            cell=lambda row, column: str(scored.batch.frame[column].iloc[row])[:_LONGEST_TEXT],
            new_normals={change.row for change in scored.changes},
        )

    @classmethod
    def of_table(cls, table: pd.DataFrame, times: Floats, places: Mapping[int, Ints]) -> Self:
        """Rows that no model has judged. `table` holds neither the clock nor machines' names."""
        values, numeric = np.empty(table.shape), np.empty(table.shape[1], bool)
        for at, name in enumerate(table):
            numbers, words = parse_numbers(table[name])
            values[:, at], numeric[at] = numbers, not words.any() or np.isfinite(numbers).any()
        values[np.isinf(values)] = np.nan
        unscored = np.full(len(table), np.nan)
        return cls(places, times, list(table), values, numeric, unscored, unscored > 0, False)

    def bounds(self, limits: ColumnLimits) -> Floats:
        """The lowest and the highest value that each column may have."""
        bounds = np.array([[-np.inf], [np.inf]]).repeat(len(self.columns), axis=1)
        for name, pair in zip(match_columns(self.columns, [*limits]), limits.values(), strict=True):
            for side, limit in enumerate(pair):
                if name is not None and limit is not None:
                    bounds[side, self.columns.index(name)] = limit
        return bounds

    def departing(self, bounds: Floats) -> Bools:
        """The rows that alarm, break a limit, or are away from their accepted level."""
        away = (self.values < bounds[0]) | (self.values > bounds[1])
        if self.accepted is not None:
            away |= ~np.isnan(self.accepted)
        return self.alarms | away.any(axis=1)

    def breaches(self, row: int, bounds: Floats) -> list[Deviation]:
        """The broken limits. Each limit stands as the expected value."""
        pairs = zip(self.columns, self.values[row].tolist(), *bounds.tolist(), strict=True)
        return [
            Deviation(column, value, min(max(value, low), high), 0.0, Symptom.PAST_LIMIT)
            for column, value, low, high in pairs
            if value < low or value > high
        ]

    def deviations(self, row: int) -> list[Deviation]:
        """What a model finds wrong with a row. Its reason may name only the worst columns."""
        found: dict[int, Cause] = {}
        if self.alarms[row]:
            for cause in self.causes.get(row, ()):
                if cause.symptom is not Symptom.PAST_LIMIT:
                    found.setdefault(cause.feature, cause)
            if (band := self.band) and len(found) >= _MOST_CAUSES:
                outside = (self.values[row] < band.low[row]) | (self.values[row] > band.high[row])
                for at in np.flatnonzero(outside & self.numeric).tolist():
                    found.setdefault(at, Cause(at, float(band.expected[row, at]), 0.0))
        if self.accepted is not None:
            for at in np.flatnonzero(~np.isnan(self.accepted[row] + self.values[row])).tolist():
                cause = found.get(at, Cause(at, 0.0, 0.0))
                found[at] = cause._replace(expected=float(self.accepted[row, at]))
        if self.alarms[row] and row not in self.causes:  # Only its score says how far out it is.
            return [Deviation("", min(float(self.scores[row]), _LARGEST_SIZE), 0.0, 0.0)]
        return [self._deviation(row, cause) for cause in found.values()]

    def _deviation(self, row: int, cause: Cause) -> Deviation:
        at = cause.feature
        column, observed = self.columns[at], float(self.values[row, at])
        if cause.symptom is Symptom.COPY:  # It blames no column.
            return Deviation("", 0.0, 0.0, 0.0, cause.symptom, text="copy")
        if not (self.numeric[at] and math.isfinite(observed - cause.expected)):
            return Deviation(column, 0.0, 0.0, 0.0, cause.symptom, text=self.cell(row, column))
        spread = cause.spread if math.isfinite(cause.spread) else 0.0
        if band := self.band:
            below, above = (abs(edge[row, at] - band.expected[row, at]) for edge in band[1:])
            reach = above if observed > cause.expected else below
            if not spread:
                spread = reach / _BAND_SPREADS if math.isfinite(reach) else 0.0
            elif 0 < below + above < math.inf:  # On a skewed scale it is wider to one side.
                spread *= max(2 * reach / (below + above), 1.0)
        spread = float(spread or max(abs(observed), 1.0) / _LARGEST_SIZE**2)
        return Deviation(column, observed, float(cause.expected), spread, cause.symptom, cause.span)
