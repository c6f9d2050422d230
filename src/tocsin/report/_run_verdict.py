"""What a run of `detect` or `score` found, and how far to trust it, in plain words."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from tocsin._feedback import counted
from tocsin._types import Bools, Floats
from tocsin.metrics._points import binomial_interval
from tocsin.model._summary import Summary, percent
from tocsin.report._page import Tile, Tone, shortened
from tocsin.report._promise import promise_sentence, promised_rate, roughly
from tocsin.report._recording import Recording

# Chance is ruled out as the cause of something that it would bring about this seldom.
_UNLIKELY = 1e-3


class Verdict:
    def __init__(self, run: Recording, summary: Summary) -> None:
        self._run, self._summary = run, summary
        self._calibration = summary["model"]["calibration"]
        self._rate = promised_rate(self._calibration)
        self._alarms, self._scored = summary["alarms"], summary["rows"] - summary["unscored"]
        told = (summary.get("labels") or {}).get("confusion", run.confusion)
        (clear, self.false), (missed, self._caught) = np.asarray(told).tolist()
        self.normal, self._anomalous = clear + self.false, missed + self._caught

    @property
    def headline(self) -> str:
        rows = counted(self._summary["rows"], "row")
        if not self._scored:
            return f"Nothing could be scored in {rows}"
        if not self._alarms:
            return f"No alarm in {rows}"
        count = counted(self._alarms, "alarm")
        if self._run.in_time and len(self._run.events):
            count = counted(len(self._run.events), "event")
        if self._rate is None:
            return f"{count} in {rows}"
        if self._too_many:
            return f"{count} in {rows}: more than chance explains"
        if self._too_strong:
            return f"{count} in {rows}, and the strongest stands out"
        return f"{count} in {rows}: no more than chance explains"

    @property
    def tone(self) -> Tone:
        if not self._scored or (self._alarms and self._rate is None):
            return "warn"
        if self._alarms and (self._too_many or self._too_strong):
            return "bad"
        return "warn" if self._caught < self._anomalous / 2 else "good"

    @property
    def promise_tone(self) -> Tone:
        """Whether the rows labelled normal kept the promise, came near it, or broke it."""
        if self._rate is None or not self.normal:
            return "plain"
        least = binomial_interval(self.false, self.normal)[0]
        if least <= self._rate:
            return "good"
        return "warn" if least <= self._calibration["interval"][1] else "bad"

    def found(self) -> Iterator[str]:
        run = self._run
        if not self._scored:
            yield "No row had the values, or the known machine, that a score needs."
            return
        share = f" ({percent(self._alarms / self._scored)})" if self._alarms else ""
        text = f"{counted(self._alarms, 'row')}{share} raised an alarm."
        if self._rate is not None:
            text += f" Normal running alone would give about {roughly(self._rate * self._scored)}."
        yield text
        if self._alarms:
            top = run.top_alarms.iloc[0]
            where = run.readings.axis.text(top["time"])
            where += f" on {shortened(top['machine'], 60)}" if run.model["by"] else ""
            reason = shortened(top["reason"].partition("; ")[0], 200)
            yield f"The strongest was at {where}" + (f": {reason}." if reason else ".")
        if run.in_time and self._alarms and not len(run.events):
            yield "No run of alarms lasted long enough to count as an event."
        if faults := self._faults():
            yield (
                f"Of {counted(faults[1], 'labelled fault')}, {faults[0]:,} raised an event. "
                f"{counted(faults[2], 'event')} had no label."
            )
        elif self._anomalous:
            yield f"Of {counted(self._anomalous, 'row')} labelled anomalous, {self._caught:,} alarmed."

    def trust(self) -> Iterator[str]:
        yield promise_sentence(self._calibration)
        if self.normal:
            judgement = {
                "good": ": the promise held",
                "warn": ": above the promise, but within its uncertainty",
                "bad": ": more than promised",
                "plain": "",
            }[self.promise_tone]
            yield (
                f"Here {self.false:,} of {counted(self.normal, 'row')} labelled normal alarmed "
                f"({percent(self.false / self.normal)}){judgement}."
            )
        elif not self._anomalous:
            yield "With no labels, this page cannot say which alarms are real, or what was missed."
        partial, unscored = self._summary["partial"], self._summary["unscored"]
        if unscored:
            yield f"{counted(unscored, 'row')} could not be scored, and so could not alarm."
        if partial > self._scored / 10:
            yield f"{counted(partial, 'row')} had missing values or too little history behind them."

    def tiles(self) -> Iterator[Tile]:
        run = self._run
        yield Tile(f"{self._scored:,}", "rows scored")
        yield Tile(f"{self._alarms:,}", "rows alarmed")
        if run.in_time:
            yield Tile(f"{len(run.events):,}", "events, or runs of alarms")
        if faults := self._faults():
            tone: Tone = "good" if faults[0] == faults[1] else "warn"
            yield Tile(f"{faults[0]:,} of {faults[1]:,}", "labelled faults caught", tone)
        elif self._anomalous:
            yield Tile(f"{self._caught:,} of {self._anomalous:,}", "anomalous rows caught")
        if self._rate is not None:
            yield Tile(percent(self._rate), "false alarms promised")
        if self.normal:
            yield Tile(percent(self.false / self.normal), "false alarms seen", self.promise_tone)

    def is_labelled(self) -> Bools:
        """For each event, whether it touches a stretch that is labelled anomalous."""
        events = self._run.events
        touching = np.zeros(len(events), dtype=bool)
        for key, at in events.groupby("machine").indices.items():
            spans = events[["start", "end"]].to_numpy()[at]
            touching[at] = _touches(spans, self._run.machines[key].labelled)
        return touching

    def _faults(self) -> tuple[int, int, int] | None:
        """The labelled stretches caught, how many there are, and the events that touch none."""
        events, caught, count = self._run.events, 0, 0
        spans, rows = events[["start", "end"]].to_numpy(), events.groupby("machine").indices
        for key, machine in self._run.machines.items():
            caught += int(_touches(machine.labelled, spans[rows.get(key, [])]).sum())
            count += len(machine.labelled)
        return (caught, count, int((~self.is_labelled()).sum())) if count else None

    @property
    def _too_many(self) -> bool:
        return bdtrc(self._alarms - 1, self._scored, self._calibration["interval"][1]) < _UNLIKELY

    @property
    def _too_strong(self) -> bool:
        return self._run.top_alarms["p_value"].iloc[0] * self._scored < _UNLIKELY


def _touches(spans: Floats, others: Floats) -> Bools:
    """For each span, whether it overlaps any of the others."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1], side="right")
    return begun > np.searchsorted(np.sort(others[:, 1]), spans[:, 0], side="left")
