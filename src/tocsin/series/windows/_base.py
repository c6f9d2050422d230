"""What every window detector shares: the window's length, gaps, and the way back to rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tocsin._checks import require_count
from tocsin._feedback import listing, notice
from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Rows, SeriesDetector, Tags
from tocsin.errors import TocsinError
from tocsin.kernels import blocks, means_ahead
from tocsin.series.base import bridged, find_period, learnable, whole_windows

_APERIODIC_WINDOW = 32
_SHORTEST_CHOSEN = 16
_LONGEST_CHOSEN = 1024
_LEAST_WINDOWS = 8
_WINDOW_PER_GAP = 16
_WINDOWS_AT_ONCE = 2**14


class FilledSensor(NamedTuple):
    """One standardised column with its gaps filled, and where a window worth judging ends."""

    series: Floats
    usable: Bools


class WindowDetector(SeriesDetector):
    """Scores windows, and hands those scores to rows.

    After `fit`, a row gets the score of the window that ends at it, so no later row matters. In
    `detect` it gets the mean of all the windows over it. Short gaps are bridged by straight lines.
    A sensor gives no evidence while its window reaches past the start or over a longer gap.

    Parameters shared by every window detector:
        window: Its length in rows. "auto" is the period, if the data has one.

    Attributes:
        window_: The length in use.
        period_: The period that "auto" found, or None.
    """

    window: int | str

    tags = Tags(series=True, explains=True, found_at_fit=("window",))

    def _choose_window(self, rows: Rows) -> None:
        self.scaling_, self.period_, length = rows.scaling(), None, len(rows.values)
        if self.window != "auto":
            require_count("window", self.window, least=2)
            self.window_ = int(self.window)
            if self.window_ > max(2, length // 2):
                raise TocsinError(
                    f"A window of {self.window_:,} needs at least {2 * self.window_:,} rows; "
                    f"the series has {length:,}."
                )
            return
        period = self.period_ = find_period(learnable(rows))
        wanted = _APERIODIC_WINDOW if period is None else period * -(-_SHORTEST_CHOSEN // period)
        self.window_ = max(2, min(wanted, _LONGEST_CHOSEN, length // _LEAST_WINDOWS))
        found = f"The series repeats every {period:,} rows" if period else "No period was found"
        notice(f"{found}. Windows hold {self.window_:,} rows; set window to change that.")

    def _notice_unwatched(self, blind: list[bool], rows: Rows) -> None:
        names = rows.names or range(rows.width)
        if unwatched := [name for name, unseen in zip(names, blind, strict=True) if unseen]:
            notice(
                f"{type(self).__name__} cannot watch {listing(unwatched)}: too few windows of "
                f"{self.window_:,} rows are free of gaps. Set a shorter window."
            )

    def _sensors(self, rows: Rows) -> list[FilledSensor]:
        levels = self.scaling_.apply(rows.values, missing=np.nan)
        return [_sensor(column, self.window_, self._longest_bridge) for column in levels.T.copy()]

    def _at_rows(self, rows: Rows, of_windows: Callable[[Ints], Floats]) -> Floats:
        """Turn figures for windows, given their ends, into ones for rows. NaN is no evidence."""
        assert rows.steps is not None
        ends = rows.steps
        if rows.within:
            length, starts = len(rows.values), np.unique(ends)
            closed = np.bincount(starts + self.window_, minlength=length)[:length]
            ends = np.flatnonzero(np.cumsum(np.bincount(starts, minlength=length) - closed))
        found = np.concatenate([of_windows(ends[b]) for b in blocks(len(ends), _WINDOWS_AT_ONCE)])
        if rows.within:
            return means_ahead(found, np.searchsorted(ends, rows.steps), self.window_)
        return found

    @property
    def _longest_bridge(self) -> int:
        return max(1, self.window_ // _WINDOW_PER_GAP)

    @property
    def history(self) -> int:
        return self.window_ - 1 + self._longest_bridge

    @property
    def warm_up(self) -> int:
        return self.window_ - 1


def training_shift(rows: Rows) -> int | None:
    """What turns a position in `rows` into one in the training record. None for new rows."""
    assert rows.steps is not None
    return None if rows.ids is None else int(rows.ids[0] - rows.steps[0])


def _sensor(column: Floats, window: int, longest_bridge: int) -> FilledSensor:
    known, usable = ~np.isnan(column), np.zeros(len(column), dtype=bool)
    if not known.any():
        return FilledSensor(np.zeros(len(column)), usable)
    covered = known
    if not known.all():
        gap = np.cumsum(known)
        covered = known | ((np.bincount(gap)[gap] <= longest_bridge + 1) & (gap > 0))
    # A window cannot end in a gap, since filling the gap would read a later row.
    usable[window - 1 :] = whole_windows(covered, window) & known[window - 1 :]
    return FilledSensor(bridged(column, known), usable)
