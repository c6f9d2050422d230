"""Labels from a list of events, each with a start and an end."""

from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing, notice
from tocsin._types import Bools, Floats
from tocsin.errors import TocsinError
from tocsin.metrics.base import widened
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import as_numbers, holds_dates, holds_times, read_clock

_STARTS = ("start", "begin", "from")
_ENDS = ("end", "stop", "to", "until")


def label_events(
    events: Any, times: pd.Series | None, n_rows: int, options: ReadOptions | None = None
) -> Bools:
    """Mark the rows from each start to its end, both included.

    Without `times`, starts and ends are positions, counted from 0.
    """
    if isinstance(events, list | tuple):
        if any(np.shape(event) != (2,) for event in events):
            raise TocsinError("Each event must be a pair: its start and its end.")
        events = pd.DataFrame(list(events), columns=["start", "end"])
    # The events are another file, so the data's separator, header row and sheet do not apply.
    options = options and ReadOptions(options.encoding, None, options.decimal, options.day_first)
    bounds = _start_and_end(read_table(events, options))
    if bounds[0].empty:
        return np.zeros(n_rows, bool)
    dated = times is not None and times.dtype.kind == "M"
    if holds_dates(bounds[0]) and not dated:
        raise TocsinError("The events are dates, but the data has none. Name them with `time`.")
    if positions := times is None or (dated and not holds_times(bounds[0])):
        notice("The events' starts and ends are read as row positions, from 0, both included.")
        times, dated = pd.Series(np.arange(n_rows)), False

    first, last = (
        as_datetimes(read_clock(one, epoch=True)) if dated else as_numbers(one) for one in bounds
    )
    if (wrong := ~(first <= last)).any():
        at = int(wrong.argmax())
        raise TocsinError(
            f"Event {at + 1:,} needs a start, and an end that is no earlier; "
            f"it has {listing(one.iloc[at] for one in bounds)}."
        )
    if positions and (wrong := (first % 1 != 0) | (first < 0) | (first >= n_rows)).any():
        raise TocsinError(
            f"Event {wrong.argmax() + 1:,} starts at {first[wrong][0]:.12g}, which is neither a "
            f"date nor a row from 0 to {n_rows - 1:,}. If it is a time, name the clock with `time`."
        )
    order = np.argsort(times.to_numpy(), kind="stable")
    clock = times.to_numpy()[order]
    starts, stops = np.searchsorted(clock, first), np.searchsorted(clock, last, "right")
    if (empty := starts == stops).any():
        notice(
            f"No row falls in {counted(int(empty.sum()), 'event')} of {len(empty):,}, "
            f"such as the one that starts at {bounds[0].iloc[empty.argmax()]}."
        )
    labels = np.empty(n_rows, bool)
    labels[order] = widened(starts, stops, 0, n_rows)
    return labels


def as_datetimes(seconds: Floats) -> np.ndarray:
    return (seconds * 1e6).round().astype("datetime64[us]")


def _start_and_end(table: pd.DataFrame) -> list[pd.Series]:
    """The columns named like a start and an end, or else the only two."""
    words = {column: set(str(column).lower().replace("_", " ").split()) for column in table}
    named = [[one for one in table if words[one] & set(names)] for names in (_STARTS, _ENDS)]
    if all(len(found) == 1 for found in named):
        return [table[found[0]] for found in named]
    if table.shape[1] != 2:
        raise TocsinError(
            f"The events need a 'start' and an 'end' column; there are {listing(table.columns)}."
        )
    return [table.iloc[:, 0], table.iloc[:, 1]]
