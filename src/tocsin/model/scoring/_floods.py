"""Tell when a model floods, which is to alarm far too often for a long time, and since when.

The onset is the maximum-likelihood change point of the alarm rate. It always lies on the lower
convex hull of the running count of alarms, so only that hull is kept, as in FOCuS (Romano et al.
2023). The hull is small, and the hulls of consecutive chunks join into that of the whole.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import rel_entr

from tocsin._types import Bools
from tocsin.calibration import DEFAULT_RATE
from tocsin.model.summary import Flood, MachineSummary, TopAlarm, flood_share

_Point = TypeVar("_Point", bound=tuple)

# A flood with gaps takes more alarms, since a few separate faults look like one.
_LEAST_ALARMS, _LEAST_SCATTERED_ALARMS = 30, 100
# Anything shorter is taken for an open fault. Rows stand in for time where there are no dates.
_LEAST_SECONDS, _LEAST_UNDATED_ROWS = 86_400, 500
# A quiet stretch is a pause if it would have held this many alarms, at the flood's own rate.
_PAUSE = 12


class _Onset(NamedTuple):
    """An alarm that follows a quiet row, with the counts of the rows and alarms before it."""

    rows: int
    alarms: int
    alarm: TopAlarm


@dataclass(frozen=True)
class AlarmCount:
    """One machine's rows and alarms so far, with the alarms at which a flood may have begun.

    `confirmed` counts the alarms on rows that are labelled anomalous.
    """

    rows: int = 0
    alarms: int = 0
    hull: tuple[_Onset, ...] = ()
    confirmed: int = 0

    @classmethod
    def of(cls, alarms: Bools, described: Callable[[int], TopAlarm], confirmed: int) -> Self:
        """`described` gives the alarm at a position."""
        at = np.flatnonzero(alarms)
        before = np.flatnonzero(np.diff(at, prepend=-2) > 1)
        points = _lower_hull(list(zip(at[before].tolist(), before.tolist(), strict=True)))
        hull = tuple(_Onset(row, count, described(row)) for row, count in points)
        return cls(len(alarms), len(at), hull, confirmed)

    def then(self, later: Self, file: str | None = None) -> Self:
        """With the rows that follow, which may be those of another `file`."""
        moved = [
            _Onset(self.rows + rows, self.alarms + alarms, replace(alarm, file=file))
            for rows, alarms, alarm in later.hull
        ]
        hull = _lower_hull([*self.hull, *moved])
        confirmed = self.confirmed + later.confirmed
        return type(self)(self.rows + later.rows, self.alarms + later.alarms, hull, confirmed)

    def flood(self, machine: MachineSummary, latest: Bools) -> Flood | None:
        """The flood that is still going on, if any. `latest` are the alarms of the last rows."""
        if not self.hull or self.confirmed > self.alarms / 2:
            return None
        promise, step = machine.calibration, machine.step_seconds
        rate = promise.false_alarm_rate or DEFAULT_RATE
        rows = np.array([self.rows - onset.rows for onset in self.hull])
        alarms = np.array([self.alarms - onset.alarms for onset in self.hull])
        shares = np.maximum(alarms / rows, rate)
        at = int(np.argmax(rows * (rel_entr(shares, rate) + rel_entr(1 - shares, 1 - rate))))
        lasts = rows[at] >= (_LEAST_SECONDS / step if step else _LEAST_UNDATED_ROWS)
        last_quarter = latest[-int(rows[at] // 4 + 1) :]
        dense = min(shares[at], last_quarter.mean()) > flood_share(promise.rate)
        least = _LEAST_ALARMS if shares[at] > 0.5 else _LEAST_SCATTERED_ALARMS
        if not (lasts and dense and alarms[at] >= least):
            return None
        if _has_let_up(latest[-int(rows[at]) :], shares[at]):
            return None
        return Flood(self.hull[at].alarm, int(rows[at]), float(shares[at]))


def _has_let_up(alarms: Bools, share: float) -> bool:
    """Whether the alarms have paused by now, or for most of the time, as between faults."""
    quiet = np.diff(np.flatnonzero(alarms), prepend=-1, append=len(alarms)) - 1
    pauses = quiet * (quiet > _PAUSE / share)
    return bool(pauses[-1] or pauses.sum() > len(alarms) / 2)


def _lower_hull(points: list[_Point]) -> tuple[_Point, ...]:
    """Andrew's monotone chain, on the first two fields of points that are sorted by the first."""
    hull: list[_Point] = []
    for point in points:
        while len(hull) > 1:
            (x0, y0, *_), (x1, y1, *_) = hull[-2:]
            if (y1 - y0) * (point[0] - x0) < (point[1] - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append(point)
    return tuple(hull)
