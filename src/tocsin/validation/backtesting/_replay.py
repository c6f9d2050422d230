"""Fit on the start of each machine's record, and replay the rest under several budgets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from tocsin._feedback import collect_notices, listing, notice, progress
from tocsin._types import Floats, Ints
from tocsin.calibration import INCIDENT_ROWS
from tocsin.errors import TocsinError
from tocsin.metrics.base import runs
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, score_batch
from tocsin.model.summary import Promise, has_failed, percent
from tocsin.model.training import incidents_per_second
from tocsin.runtime import Alarms, IncidentState, IncidentTracker
from tocsin.tables.parsing import Duration, Span, filled_times
from tocsin.tables.schema import Prepared, machine_names, machine_rows
from tocsin.validation.backtesting._result import MARGIN, Backtest

# Fits on some rows, for a budget or else as the user set the model.
Fit = Callable[[Ints, str | None], Fitted]

_DAY, _WEEK = 86_400, 604_800
# Unless budgets are given, the first four of these that leave enough rows for each incident.
_BUDGETS = ("1/day", "2/week", "1/week", "1/month", "4/year", "1/year")
_MOST_BUDGETS, _LEAST_ROWS_APART = 4, 24


@dataclass(frozen=True)
class _Machine:
    """`history` and `replayed` are positions in the whole table. `step` is in seconds."""

    name: str
    history: Ints
    replayed: Ints
    times: Floats
    step: float
    labels: Floats

    @property
    def events(self) -> tuple[Ints, Ints]:
        """The starts and stops of the labelled stretches, each widened by the margin."""
        return runs(maximum_filter1d(self.labels == 1, 2 * MARGIN + 1))

    def judge(self, scored: Scored, promise: Promise) -> tuple[dict[str, Any], pd.DataFrame]:
        """The counts of one replay, and its incidents."""
        at = self.replayed
        rows = Alarms(
            self.times, scored.alarms[at], scored.scores[at], scored.p_values[at], lambda _: ""
        )
        tracker = IncidentTracker(Span(INCIDENT_ROWS - 1), self.step)
        incidents, _ = tracker.advance(self.name, IncidentState(), rows)
        event_of = np.full(len(self.replayed), -1)
        for number, (start, stop) in enumerate(zip(*self.events, strict=True)):
            event_of[start:stop] = number
        begun_in = event_of[[incident.first_row for incident in incidents]]
        normal = (event_of < 0) & ~np.isnan(self.labels)
        false = normal[[incident.first_row for incident in incidents]]
        false_rows = int(rows.alarmed[normal].sum())
        counts = {
            "machine": self.name,
            "weeks": len(self.replayed) * self.step / _WEEK,
            "normal_weeks": normal.sum() * self.step / _WEEK,
            "normal_rows": int(normal.sum()),
            "false_rows": false_rows,
            "incidents": len(incidents),
            "false_incidents": int(false.sum()),
            "events": int(event_of.max() + 1),
            "found": len(np.unique(begun_in[begun_in >= 0])),
            "flooded": has_failed(promise.rate, false_rows, int(normal.sum())),
        }
        start, end = _dates([[incident.start, incident.end] for incident in incidents])
        return counts, pd.DataFrame(
            {"machine": self.name, "start": start, "end": end, "at_event": begun_in >= 0}
        )


@dataclass(frozen=True)
class Replay:
    """A series in time order, split into what is learned from and what is replayed."""

    prepared: Prepared
    machines: dict[str, _Machine]
    budgets: list[str]

    @classmethod
    def asked(
        cls,
        prepared: Prepared,
        wanted: bool | None,
        budgets: str | Sequence[str] | None,
        history: Duration | None,
    ) -> Self | None:
        """Unless the user asks for one, there is a replay only of a day or more of dated rows."""
        if wanted is False:
            if budgets or history:
                raise TocsinError("`budgets` and `history` are for the backtest, which is off.")
            return None
        wanted = bool(wanted or budgets or history)
        if not prepared.schema.dated or prepared.clock is None:
            if wanted:
                raise TocsinError("A backtest needs a column of dates. Name it with `time`.")
            return None
        machines = dict(_split(prepared, history))
        if not wanted and all(np.ptp(machine.times) < _DAY for machine in machines.values()):
            return None
        if not machines:
            raise TocsinError("No rows are left to replay. Give more, or a shorter `history`.")
        if budgets:
            given = [budgets] if isinstance(budgets, str) else budgets
            return cls(prepared, machines, sorted(given, key=_per_week, reverse=True))
        most = _WEEK / max(machine.step for machine in machines.values()) / _LEAST_ROWS_APART
        fitting = [text for text in _BUDGETS if _per_week(text) <= most]
        return cls(prepared, machines, fitting[:_MOST_BUDGETS])

    def run(self, detector: str, fit: Fit, own_budget: str | None) -> Backtest:
        """The model as it is set comes first. Each budget is a fit of its own, as if deployed."""
        history = np.sort(np.concatenate([machine.history for machine in self.machines.values()]))
        others = {_per_week(text): text for text in self.budgets}
        others.pop(_per_week(own_budget) if own_budget else np.nan, None)
        budgets = [own_budget, *others.values()]
        counts: list[dict[str, Any]] = []
        incidents, refused = [], defaultdict(list)
        with progress("Replaying", len(budgets)) as advance:
            for budget in budgets:
                try:
                    with collect_notices(mute=True):  # The folds have given these notices.
                        model = fit(history, budget)
                        batch = Batch.of(model.schema, self.prepared.frame)
                        scored, _ = score_batch(model, batch, {}, Explain.NOTHING)
                except TocsinError as error:
                    if not counts:
                        raise TocsinError(
                            f"The backtest could not fit {detector}. {error}"
                        ) from None
                    refused[str(error)].append(budget)
                    continue
                setting = budget or _rate_name(model.summary.calibration.rate)
                adapt = model.adapts
                allowed = _per_week(budget) if budget else np.nan
                for key in self._fitted_machines(model):
                    promise = model.summary.each_machine[key].calibration
                    row, found = self.machines[key].judge(scored, promise)
                    counts.append({"setting": setting, "allowed_per_week": allowed, **row})
                    incidents.append(found.assign(setting=setting))
                advance(1)
        for reason, left_out in refused.items():
            notice(f"The backtest leaves out {listing(left_out)}. {reason}")
        return Backtest(
            detector, adapt, self.prepared.labels is not None, len(history), pd.DataFrame(counts),
            pd.concat(incidents, ignore_index=True), *self._stretches(),
        )  # fmt: skip

    def _fitted_machines(self, model: Fitted) -> list[str]:
        if unfit := [
            machine.name for key, machine in self.machines.items() if key not in model.scorers
        ]:
            notice(f"The backtest leaves out {listing(unfit)}: too little history to fit on.")
        if len(unfit) == len(self.machines):
            raise TocsinError("The backtest has no machine with both a model and rows to replay.")
        return [key for key in self.machines if key in model.scorers]

    def _stretches(self) -> Iterator[pd.DataFrame]:
        """Two tables of each machine's times: what was replayed, and its labelled events."""
        replayed = [
            (machine.name, machine.times[0], machine.times[-1])
            for machine in self.machines.values()
        ]
        events = [
            (machine.name, machine.times[start], machine.times[stop - 1])
            for machine in self.machines.values()
            for start, stop in zip(*runs(machine.labels == 1), strict=True)
        ]
        for spans in (replayed, events):
            start, end = _dates([span[1:] for span in spans])
            yield pd.DataFrame({"machine": [span[0] for span in spans], "start": start, "end": end})


def _split(prepared: Prepared, history: Duration | None) -> Iterator[tuple[str, _Machine]]:
    """The history is the first half of each machine's rows, unless its length is given."""
    assert prepared.clock is not None
    by = prepared.schema.by
    span = None if history is None else Span.parse(history, "`history`", zero=False)
    names = machine_names(prepared.frame, by)
    labels = np.zeros(len(prepared.frame)) if prepared.labels is None else prepared.labels
    for key, rows in machine_rows(prepared.frame, by).items():
        times = filled_times(prepared.clock[rows])
        cut = len(rows) // 2 if span is None else int(span.length)
        if span and span.timed:
            cut = int(np.searchsorted(times, times[0] + span.length))
        waits = np.diff(times)
        if cut < len(rows) and (waits > 0).any():
            step, later = float(np.median(waits[waits > 0])), rows[cut:]
            yield key, _Machine(names[key], rows[:cut], later, times[cut:], step, labels[later])
        elif by:
            notice(f"The backtest leaves out {listing([names[key]])}: it has no rows to replay.")


def _per_week(budget: str) -> float:
    return incidents_per_second(budget) * _WEEK


def _dates(spans: Sequence[Sequence[float]]) -> Iterator[pd.DatetimeIndex]:
    return (pd.to_datetime(times, unit="s") for times in np.reshape(spans, (-1, 2)).T)


def _rate_name(rate: float | None) -> str:
    return "own threshold" if rate is None else f"{percent(rate)} of rows"
