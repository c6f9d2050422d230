"""For a backtest: the silences that a live watcher would have seen while it waited for rows.

No time passes in a replay, so they are found from the rows' times, once all have been read.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from tocsin._types import Floats
from tocsin.watch.monitor._roster import Roster
from tocsin.watch.monitor._round import Round
from tocsin.watch.monitor._silence import feed_patience, feed_silent, machine_silent
from tocsin.watch.store import Reading

_HOUR = 3_600.0
# Fewer rows than this after a gap may only have a mistyped time.
_FEWEST_LATER = 3


class PastSilences:
    def __init__(self) -> None:
        self._times: dict[int, array[float]] = {}

    def note(self, arrivals: Mapping[int, list[Reading]]) -> None:
        for id, readings in arrivals.items():
            self._times.setdefault(id, array("d")).extend(reading.time for reading in readings)

    def judge(self, work: Round, roster: Roster, allowed: float | None) -> None:
        """`allowed` is the user's setting. As with alarms, the history does not count."""
        sent, self._times = self._times, {}
        starts = [each.watched_from for each in roster if each.watched_from is not None]
        if not (starts and sent):
            return
        # A group is heard when any member is, and a member may leave.
        by_machine = defaultdict(list)
        for machine in roster:
            if machine.id in sent:
                by_machine[machine.group or machine.key].append(sent[machine.id])
        everyone = np.unique(np.concatenate(list(sent.values())))
        step, zoned = min(each.step or np.inf for each in roster), work.feed.zoned
        patience = feed_patience(work.feed, list(roster), allowed)
        for since, until in _gaps(everyone, min(starts), patience, None if zoned else step):
            work.ledger.was_absent(None, since, until, patience, feed_silent(patience))

        # While the whole feed is silent, no machine is to blame.
        waits = np.diff(everyone, prepend=everyone[0])
        reached = np.cumsum(np.where(waits > patience, 0.0, waits))
        for key, parts in by_machine.items():
            machine = roster.machines[key]
            times, patience = (
                np.unique(np.concatenate(parts)),
                allowed or machine.patience or np.inf,
            )
            start = machine.watched_from or min(starts)
            for since, until in _gaps(times, start, patience, None if zoned else machine.step):
                first, last = everyone.searchsorted([since, until])
                if reached[last - 1] - reached[first] > patience:
                    reason = machine_silent(machine, patience)
                    work.ledger.was_absent(machine, since, until, patience, reason)


def _gaps(
    times: Floats, start: float, patience: float, local_step: float | None
) -> Iterator[tuple[float, float]]:
    """`local_step` is given for times with no zone, which skip an hour when summer time begins."""
    lasts, nexts = times[:-_FEWEST_LATER], times[1 : 1 - _FEWEST_LATER]
    long = (nexts - lasts > patience) & (nexts >= start)
    if local_step:
        an_hour = np.abs(nexts - lasts - local_step - _HOUR) < local_step / 2
        long &= ~(an_hour & (lasts % (24 * _HOUR) < 3 * _HOUR))
    return zip(lasts[long].tolist(), nexts[long].tolist(), strict=True)
