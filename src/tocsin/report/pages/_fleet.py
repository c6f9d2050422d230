"""The overview that opens the report of a fleet."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from tocsin.model.summary import RunSummary, percent
from tocsin.report.charts import MOST_RASTER_ROWS, RasterRow, raster
from tocsin.report.layout import Card, Table, Tone
from tocsin.report.pages._recording import MOST_MACHINES_DRAWN, Recording
from tocsin.report.pages._timelines import Timelines
from tocsin.report.pages._verdict import Verdict

# Of each kind of serious trouble, so many machines come before any more of another kind.
_LEADING = 2


class _Urgency(IntEnum):
    PAST_LIMIT = auto()
    FAR_OUT = auto()
    SILENT = auto()
    FLOODED = auto()
    DOUBTFUL = auto()
    QUIET = auto()


class Standing(NamedTuple):
    """How one machine is doing."""

    key: str
    name: str
    urgency: _Urgency
    text: str

    @property
    def tone(self) -> Tone:
        if self.urgency < _Urgency.DOUBTFUL:
            return "bad"
        return "warn" if self.urgency is _Urgency.DOUBTFUL else "plain"


def most_urgent_first(run: Recording, verdict: Verdict, summary: RunSummary) -> list[Standing]:
    """By the kind of trouble, and then by the strongest alarm. Never by the count of alarms."""
    names = {key: silent.machine for key, silent in verdict.silent.items()}
    names |= {key: machine.name for key, machine in run.machines.items()}
    strengths = {key: row.strength for key, row in run.strongest.by_machine.items()}
    by_kind: dict[_Urgency, list[Standing]] = {urgency: [] for urgency in _Urgency}
    for key in sorted(names, key=lambda key: strengths.get(key, (True, 1.0, 0.0))):
        urgency, text = _state(run, verdict, summary, key)
        by_kind[urgency].append(Standing(key, names[key], urgency, text))
    serious = [by_kind[urgency] for urgency in _Urgency if urgency < _Urgency.DOUBTFUL]
    return [
        *(standing for kind in serious for standing in kind[:_LEADING]),
        *(standing for kind in serious for standing in kind[_LEADING:]),
        *by_kind[_Urgency.DOUBTFUL],
        *by_kind[_Urgency.QUIET],
    ]


def worth_drawing(run: Recording, ranked: list[Standing]) -> list[str]:
    """In a large fleet, no quiet machine is drawn beside those in trouble."""
    sent = [standing for standing in ranked if standing.key in run.machines]
    troubled = [standing for standing in sent if standing.urgency < _Urgency.QUIET]
    drawn = troubled if troubled and len(sent) > MOST_MACHINES_DRAWN else sent
    return [standing.key for standing in drawn[:MOST_MACHINES_DRAWN]]


def _state(run: Recording, verdict: Verdict, summary: RunSummary, key: str) -> tuple[_Urgency, str]:
    """The most urgent thing that is true of a machine, with all of them in words."""
    states = sorted(_troubles(run, verdict, key))
    if key in run.machines and not states:
        drifts = summary.drift.machines if summary.drift else None
        if (drift := (drifts or {}).get(run.machines[key].name)) and drift.findings:
            return _Urgency.DOUBTFUL, f"{drift.verdict.title()}: {drift.findings[0]}"
    if states:
        return states[0][0], ". ".join(text for _, text in states)
    alarmed = key in run.strongest.by_machine
    return _Urgency.QUIET, "Chance could explain its alarms" if alarmed else ""


def _troubles(run: Recording, verdict: Verdict, key: str) -> Iterator[tuple[_Urgency, str]]:
    if key in verdict.silent:
        yield _Urgency.SILENT, f"Silent: {verdict.silence_of(key)}"
    if (machine := run.machines.get(key)) is None:
        return
    axis, worst = run.readings.axis, run.strongest.by_machine.get(key)
    if not machine.scored:
        yield _Urgency.DOUBTFUL, "Not scored"
    if worst and (machine.past_limit or verdict.is_far_out(worst.p_value)):
        urgency = _Urgency.PAST_LIMIT if machine.past_limit else _Urgency.FAR_OUT
        yield urgency, f"At {verdict.place_of(worst)}: {worst.reason}"
    elif verdict.alarms_too_often(key):
        yield _Urgency.DOUBTFUL, "More alarms than chance explains"
    if flood := verdict.floods.get(key):
        yield _Urgency.FLOODED, f"Flooded since {axis.text(run.time_of(flood.onset))}"
    elif key in verdict.failed:
        share = percent(machine.false_alarms / machine.normal)
        yield _Urgency.FLOODED, f"Failed: {share} of normal rows alarmed"
    if machine.changed.is_open:
        since = axis.text(machine.changed.spans[-1, 0])
        yield _Urgency.DOUBTFUL, f"Changed by {since}, and not back"


def fleet_panels(
    run: Recording, verdict: Verdict, ranked: list[Standing], charts: Timelines
) -> Iterator[Card]:
    if not run.model.by:
        return
    yield _machines(run, verdict, ranked, charts)
    if run.in_time and any(len(machine.times) for machine in run.machines.values()):
        yield _overview(run, verdict, ranked)


def _machines(run: Recording, verdict: Verdict, ranked: list[Standing], charts: Timelines) -> Card:
    machines = [run.machines.get(standing.key) for standing in ranked]
    columns = {
        "Rows": [f"{one.envelope.seen if one else 0:,}" for one in machines],
        "Alarmed": [
            percent(one.alarms / one.scored) if one and one.scored else "-" for one in machines
        ],
    }
    if run.in_time:
        events = run.events["machine"].value_counts()
        columns["Events"] = [f"{events.get(standing.key, 0):,}" for standing in ranked]
    if any(machine.labelled for machine in run.machines.values()):
        columns["Faults caught"] = [
            f"{verdict.caught[standing.key]:,} of {len(machine.labelled):,}"
            if machine and machine.labelled and standing.key in verdict.caught
            else "-"
            for standing, machine in zip(ranked, machines, strict=True)
        ]
    table = Table(
        {"Machine": [one.name for one in ranked], "State": [one.text for one in ranked]} | columns,
        list(columns), [charts.whole(one.key) for one in ranked], [one.tone for one in ranked],
        ["State"], unfolded=10,
    )  # fmt: skip
    caption = "Each has a model and a threshold of its own."
    if len(run.machines) > len(charts.machines):
        caption += " The most urgent are drawn below."
    return Card("machines", "Machines, most urgent first", caption, table=table, wide=True)


def _overview(run: Recording, verdict: Verdict, ranked: list[Standing]) -> Card:
    spans, events = run.events[["start", "end"]].to_numpy(), run.events.groupby("machine").indices
    is_serious = verdict.is_far_out(run.events["p_value"].to_numpy(float))
    is_serious |= run.events["past_limit"].to_numpy(bool)
    rows = []
    for key, name, urgency, _ in ranked[:MOST_RASTER_ROWS]:
        if (machine := run.machines.get(key)) and len(machine.times):
            at = np.array(events.get(key, []), dtype=int)
            strong = is_serious[at] | (urgency is _Urgency.FLOODED)
            rows.append(RasterRow(
                name, machine.times[None, [0, -1]], spans[at[strong]], machine.labelled.spans,
                machine.changed.spans, faint=spans[at[~strong]],
            ))  # fmt: skip
        else:
            rows.append(RasterRow(name))
    caption = "Events that line up across machines may share a cause."
    if len(rows) < len(ranked):
        caption += f" These are the {len(rows)} most urgent of {len(ranked):,}."
    return Card("overview", "The fleet", caption, raster(run.readings.axis, rows), wide=True)
