"""What a run of `detect` or `score` found, and how far to trust it, in plain words."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import betainc

from tocsin._feedback import counted, listing
from tocsin._types import Bools, Floats
from tocsin.calibration import Drift
from tocsin.metrics.base import binomial_interval
from tocsin.model.summary import (
    RunSummary,
    TopAlarm,
    drift_advice,
    flood_advice,
    flood_text,
    has_failed,
    percent,
    roughly,
    row_text,
)
from tocsin.report.charts import promise_sentence
from tocsin.report.layout import Tile, Tone, shortened
from tocsin.report.pages._recording import MachineRows, Recording, seconds_of
from tocsin.report.pages._strongest import AlarmedRow

# Chance is ruled out as the cause of something that it would bring about this seldom.
_UNLIKELY = 1e-3
_SURPRISING = 0.05
# False alarms in a series come in runs, so this many rows count as one piece of evidence.
_BURST = 4
_MOST_NAMED = 3


class Verdict:
    def __init__(self, run: Recording, summary: RunSummary) -> None:
        self._run, self._summary = run, summary
        self._calibration = summary.model.calibration
        self._drift = summary.drift or Drift.unknown(0)
        self._alarms, self._scored = summary.alarms, summary.scored
        told = summary.labels.confusion if summary.labels else run.confusion
        (clear, self.false), (missed, self._caught) = np.asarray(told).tolist()
        self.normal, self._anomalous = clear + self.false, missed + self._caught
        self._rate, self._highest_rate = self._promised_rates()
        machines = run.machines.items()
        self.failed = [
            key
            for key, machine in machines
            if has_failed(machine.promise.rate, machine.false_alarms, machine.normal)
        ]
        self._failed_overall = has_failed(self._rate, self.false, self.normal)
        floods = {run.key_of(flood.onset): flood for flood in summary.floods or ()}
        # Labels that were given only to the report may show that a flood is a fault.
        self.floods = {
            key: flood for key, flood in floods.items()
            if (machine := run.machines.get(key)) and machine.confirmed <= machine.alarms / 2
        }  # fmt: skip
        self.silent = {run.key_of(silent): silent for silent in summary.silent or ()}
        self.id_column = next((top.id_column for top in summary.top_alarms), None)

    def id_of(self, row: AlarmedRow) -> str:
        cell = row.cells.get(self.id_column or "")
        return (cell and cell.text) or ""

    def place_of(self, row: AlarmedRow) -> str:
        """What finds a row in its file."""
        has_clock = self._run.model.time in row.cells
        time = self._run.readings.axis.text(row.time) if has_clock else None
        return row_text(TopAlarm(
            row=row.row, time=time, score=row.score, p_value=row.p_value, reason=row.reason,
            file=row.file, line=row.line, id_column=self.id_column, id=self.id_of(row),
        ))  # fmt: skip

    def silence_of(self, key: str) -> str:
        if (last := self.silent[key].last) is None:
            return "sent nothing"
        return f"sent nothing after {self._run.readings.axis.text(seconds_of(last))}"

    def is_far_out(self, p_value: float | Floats) -> Bools:
        """Whether no normal row would score as high, in all the rows of the run."""
        return np.less(p_value * self._scored, _UNLIKELY)

    def alarms_too_often(self, key: str) -> bool:
        """Whether chance would seldom give any machine of the fleet as many."""
        machine = self._run.machines[key]
        chance = self._chance_of(machine.alarms, machine.scored, machine.promise.highest_rate)
        return chance * len(self._run.machines) < _UNLIKELY

    def _promised_rates(self) -> tuple[float | None, float]:
        """The rate and the top of its interval, over the machines' rows."""
        machines = self._run.machines.values()
        if self._calibration.rate is None or not any(machine.scored for machine in machines):
            return self._calibration.rate, self._calibration.highest_rate
        rates = [(machine.promise.rate or 0, machine.promise.highest_rate) for machine in machines]
        rate, highest = np.average(rates, axis=0, weights=[machine.scored for machine in machines])
        return float(rate), float(highest)

    @property
    def headline(self) -> str:
        rows, machines = counted(self._summary.rows, "row"), self._run.machines.values()
        if not self._scored:
            return f"Nothing could be scored in {rows}"
        if not self._alarms:
            return f"No alarm in {rows}{self._but}"
        if trouble := self._trouble:
            return trouble
        if self._run.model.by and (broken := sum(one.past_limit > 0 for one in machines)):
            return f"A limit was broken on {broken:,} of {self._fleet}"
        count = counted(self._alarms, "alarm")
        if self._run.in_time and len(self._run.events):
            count = counted(len(self._run.events), "event")
        ending, tone = self._standing
        return f"{count} in {rows}{ending}{self._but if tone != 'bad' else ''}"

    @property
    def _fleet(self) -> str:
        count = len(self._run.machines.keys() | self.silent)
        return counted(count, "machine") if self._run.model.by else ""

    @property
    def _but(self) -> str:
        """What is wrong though it raises no alarm, as the end of the headline."""
        if self.silent:
            return f", but {counted(len(self.silent), 'machine')} fell silent"
        return ", but a change has not gone back" if self._still_changed else ""

    @property
    def _still_changed(self) -> list[MachineRows]:
        return [machine for machine in self._run.machines.values() if machine.changed.is_open]

    @property
    def _trouble(self) -> str:
        """A headline for alarms so many that counting them as findings would mislead."""
        fleet = self._fleet
        if fleet and self.failed:
            return (
                f"The model failed on {len(self.failed):,} of {fleet}, with too many false alarms"
            )
        if self._failed_overall:
            return f"The model failed: {percent(self.false / self.normal)} of normal rows alarmed"
        if any(machine.past_limit for machine in self._run.machines.values()):
            return ""
        if fleet and self.floods:
            return f"Alarms have not let up on {len(self.floods):,} of {fleet}"
        for flood in self.floods.values():
            since = self._run.readings.axis.text(self._run.time_of(flood.onset))
            return f"{percent(flood.alarm_rate)} of rows have alarmed since {since}"
        return ""

    @property
    def tone(self) -> Tone:
        if self._trouble or self.floods or any(silent.last for silent in self.silent.values()):
            return "bad"
        if self._alarms and self._standing[1] != "good":
            return self._standing[1]
        blind = self._summary.unscored >= self._scored / 10
        drifted = self._drift.verdict in ("stale", "broken")
        return "warn" if blind or drifted or self._anomalous or self._but else "good"

    @property
    def _standing(self) -> tuple[str, Tone]:
        """Whether the alarms call for action, as the end of the headline and a tone."""
        if count := sum(machine.past_limit for machine in self._run.machines.values()):
            return f": a limit was broken in {counted(count, 'row')}", "bad"
        if self._rate is None:
            return "", "warn"
        if self._chance_of(self._alarms, self._scored, self._highest_rate) < _UNLIKELY:
            return ": more than false alarms can explain", "bad"
        if self.is_far_out(self._run.strongest.rows[0].p_value):
            return ": at least one is far outside normal running", "bad"
        if self._caught:
            return f": {self._caught:,} of the alarms fell on labelled anomalies", "warn"
        if self._chance_of(self._alarms, self._scored, self._rate) < _SURPRISING:
            return ": more than expected, but they could be false alarms", "warn"
        return ": no more than normal running gives", "good"

    @property
    def promise_tone(self) -> Tone:
        """Whether the rows labelled normal kept the promise, came near it, or broke it."""
        if self._rate is None or not self.normal:
            return "plain"
        least = binomial_interval(self.false, self.normal)[0]
        if least <= self._rate:
            return "good"
        return "warn" if least <= self._highest_rate else "bad"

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
            top = run.strongest.rows[0]
            where, reason = self.place_of(top), shortened(top.reason, 300)
            where += f", on {shortened(run.machines[top.machine].name, 80)}" if run.model.by else ""
            yield f"The strongest was at {where}" + (f": {reason}." if reason else ".")
        for flood in list(self.floods.values())[:_MOST_NAMED]:
            since = run.readings.axis.text(run.time_of(flood.onset))
            since += f" on {flood.onset.machine}" if run.model.by else ""
            yield f"{shortened(flood_text(flood, since), 300)}."
        if self.floods:
            yield f"{flood_advice(run.model)}."
        yield from self._about_the_quiet()
        if self._drift.verdict == "broken" and self.tone != "bad":
            yield f"Something broke in the latest rows: {self._drift.findings[0]}."
        if run.in_time and self._alarms and not len(run.events):
            yield "No run of alarms lasted long enough to count as an event."
        if changes := self._summary.new_normals:
            yield f"It took {counted(len(changes), 'lasting change')} as the new normal."
        yield from self._about_faults()

    def _about_the_quiet(self) -> Iterator[str]:
        """Trouble that raises no alarm."""
        for key, silent in list(self.silent.items())[:_MOST_NAMED]:
            yield f"{shortened(silent.machine, 80)} {self.silence_of(key)}."
        if (more := len(self.silent) - _MOST_NAMED) > 0:
            yield f"{counted(more, 'more machine')} fell silent."
        if changed := self._still_changed:
            names = listing((machine.name for machine in changed), _MOST_NAMED)
            since = self._run.readings.axis.text(min(one.changed.spans[-1, 0] for one in changed))
            where = f" on {names}" if self._run.model.by else f", as they have been since {since}"
            yield f"The last rows no longer alarm, but are still away from the old level{where}."

    def _about_faults(self) -> Iterator[str]:
        if self._judges_nothing:
            if self._anomalous:
                yield "Amid so many false alarms, an alarm on a labelled fault shows nothing."
        elif faults := self._faults():
            yield (
                f"It caught {faults[0]:,} of {counted(faults[1], 'labelled fault')}, and raised "
                f"{counted(faults[2], 'event')} where none is labelled."
                + " No fault counts as caught on a machine where it failed."
                * bool(self.failed)
            )
        elif self._anomalous:
            anomalous = counted(self._anomalous, "row")
            yield f"Of {anomalous} labelled anomalous, {self._caught:,} alarmed."

    def trust(self) -> Iterator[str]:
        yield promise_sentence(self._run.model)
        if self.normal:
            yield from self._about_false_alarms()
        elif not self._anomalous:
            yield "With no labels, this page cannot say which alarms are real, or what was missed."
        if self._drift.verdict == "stale":
            yield f"The latest rows have drifted from the history. {drift_advice(self._drift)}."
        partial, unscored = self._summary.partial, self._summary.unscored
        if unscored:
            yield f"{counted(unscored, 'row')} could not be scored, and so could not alarm."
        if partial > self._scored / 10:
            lack = "missing values" + ", or too little history" * self._run.in_time
            yield f"{counted(partial, 'row')} had {lack}."

    def tiles(self) -> Iterator[Tile]:
        run = self._run
        yield Tile.of(self._scored, "row", "scored")
        yield Tile.of(self._alarms, "row", "alarmed")
        if run.in_time:
            yield Tile.of(len(run.events), "event")
        if self._anomalous and not self._judges_nothing:
            yield self._caught_tile()
        if self._rate is not None:
            yield Tile(percent(self._rate), "false alarms asked for")
        if self.normal:
            yield Tile(percent(self.false / self.normal), "false alarms seen", self.promise_tone)

    def _caught_tile(self) -> Tile:
        if not (faults := self._faults()):
            return Tile(f"{self._caught:,} of {self._anomalous:,}", "anomalous rows caught")
        tone: Tone = "good" if faults[0] == faults[1] else "warn"
        return Tile(f"{faults[0]:,} of {faults[1]:,}", "labelled faults caught", tone)

    @property
    def _judges_nothing(self) -> bool:
        """Whether it failed everywhere, so that the labels cannot show what it catches."""
        if self.failed:
            return len(self.failed) == len(self._run.machines)
        return self._failed_overall

    @cached_property
    def caught(self) -> dict[str, int]:
        """For each machine, how many of its labelled stretches an event touches."""
        events = self._run.events
        spans, rows = events[["start", "end"]].to_numpy(), events.groupby("machine").indices
        return {
            key: int(_touches(machine.labelled.spans, spans[rows.get(key, [])]).sum())
            for key, machine in self._run.machines.items()
            if key not in self.failed
        }

    def is_labelled(self) -> Bools:
        """For each event, whether it touches a stretch that is labelled anomalous."""
        events = self._run.events
        touching = np.zeros(len(events), dtype=bool)
        for key, at in events.groupby("machine").indices.items():
            spans = events[["start", "end"]].to_numpy()[at]
            touching[at] = _touches(spans, self._run.machines[key].labelled.spans)
        return touching

    def _faults(self) -> tuple[int, int, int] | None:
        """The labelled stretches caught, how many there are, and the events that touch none."""
        caught = sum(self.caught.values())
        count = sum(len(machine.labelled) for machine in self._run.machines.values())
        return (caught, count, int((~self.is_labelled()).sum())) if count else None

    def _chance_of(self, alarms: int, rows: int, rate: float) -> float:
        """Of so many alarms or more, in normal running."""
        burst = _BURST if self._run.in_time else 1
        return float(betainc(alarms / burst, (rows - alarms) / burst + 1, rate)) if alarms else 1.0

    def _about_false_alarms(self) -> Iterator[str]:
        judgement = {
            "good": ", in line with the promise",
            "warn": ", above the promise but within its uncertainty",
            "bad": ", more than promised",
            "plain": "",
        }[self.promise_tone]
        yield (
            f"Here {self.false:,} of {counted(self.normal, 'row')} labelled normal alarmed "
            f"({percent(self.false / self.normal)}){judgement}."
        )
        if self._run.model.by and self.failed:
            machines = [self._run.machines[key] for key in self.failed]
            text = f"It failed on {listing((machine.name for machine in machines), _MOST_NAMED)}."
            if others := self.normal - sum(machine.normal for machine in machines):
                false = self.false - sum(machine.false_alarms for machine in machines)
                text += f" On the others, {percent(false / others)} of normal rows alarmed."
            yield text


def _touches(spans: Floats, others: Floats) -> Bools:
    """For each span, whether it overlaps any of the others."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1], side="right")
    return begun > np.searchsorted(np.sort(others[:, 1]), spans[:, 0], side="left")
