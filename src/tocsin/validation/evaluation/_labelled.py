"""A table or a series with its labels, in time order."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.io import ReadOptions
from tocsin.tables.parsing import in_time_order, named_like_label
from tocsin.tables.schema import Names, machine_rows, prepare
from tocsin.validation.evaluation._event_times import as_datetimes, label_events


@dataclass(frozen=True)
class ColumnOptions:
    """What the user has said of a file's columns, and of how to read it."""

    label: str | None = None
    anomaly_label: object = None
    time: str | bool = "auto"
    by: Names = None
    columns: Names = None
    ignore: Names = None
    reading: ReadOptions | None = None


@dataclass(frozen=True, eq=False)
class Labelled:
    """`table` holds the measurements alone, indexed by position in the file. Labels may be NaN.

    A detector learns from `train`, if there is one, and scores all of `table`. The rows before
    `first_judged` only give it history.
    """

    table: pd.DataFrame
    labels: Floats
    in_time: bool = True
    times: pd.Series | None = None
    train: "Labelled | None" = None
    first_judged: int = 0

    def take(self, rows: Any) -> "Labelled":
        times = None if self.times is None else self.times.iloc[rows]
        return Labelled(self.table.iloc[rows], self.labels[rows], self.in_time, times)

    def split_at(self, row: int, *, judge_training: bool = False) -> Self:
        if not 0 < row < len(self.labels):
            raise TocsinError(f"It has {len(self.labels):,} rows, but {row:,} are to train.")
        return replace(self, train=self.take(slice(row)), first_judged=0 if judge_training else row)

    def judged(self) -> Any:
        """An index of the rows to judge: those past the training rows that have a label."""
        unlabelled = np.isnan(self.labels[self.first_judged :])
        if unlabelled.all():
            raise TocsinError("No row has a label.")
        if not unlabelled.any():
            return slice(self.first_judged, None)
        notice(f"{counted(int(unlabelled.sum()), 'row')} with no label left out.")
        return self.first_judged + np.flatnonzero(~unlabelled)


def with_labels(
    frame: pd.DataFrame, options: ColumnOptions, events: Any = None, *, optional: bool = False
) -> Labelled:
    """Labels come from a column or from `events`. If they are `optional`, none means normal.

    With no clock, row order is time, unless `options.time` is False.
    """
    if len(frame) < 2:
        raise TocsinError(f"The data has {'one row' if len(frame) else 'no rows'}; it needs more.")
    if events is not None and options.label is not None:
        raise TocsinError("Give the labels as `label` or as `true_events`, not both.")
    label = options.label
    if label is None and events is None:
        label = _label_column(frame, optional)
    frame = frame.reset_index(drop=True)
    prepared = prepare(
        frame, label=label, anomaly_label=options.anomaly_label if label or not optional else None,
        time=options.time, by=options.by, columns=options.columns, ignore=options.ignore,
        within=True, wants_series=True,
    )  # fmt: skip
    times = None
    if prepared.clock is not None:
        times = pd.Series(prepared.clock, copy=False)
        if prepared.schema.dated:
            times = pd.Series(as_datetimes(prepared.clock), copy=False)
    labels = np.zeros(len(frame)) if prepared.labels is None else prepared.labels
    if events is not None:
        labels = label_events(events, times, len(frame), options.reading).astype(float)
    labelled = Labelled(frame[prepared.schema.names], labels, options.time is not False, times)
    by = prepared.schema.by
    if by is None and (prepared.clock is None or (np.diff(prepared.clock) > 0).all()):
        return labelled
    machines = list(machine_rows(frame, by).values())
    if prepared.clock is not None:
        machines = [rows[in_time_order(prepared.clock[rows])[0]] for rows in machines]
    return labelled.take(np.concatenate(machines))


def _label_column(frame: pd.DataFrame, optional: bool) -> str | None:
    named = [name for name in frame if named_like_label(frame[name])]
    if len(named) == 1:
        notice(f"{named[0]!r} holds the labels. `label` names another column.")
        return named[0]
    if optional and not named:
        return None
    raise TocsinError(f"Name the labels with `label`: one of {listing(named or frame.columns)}.")
