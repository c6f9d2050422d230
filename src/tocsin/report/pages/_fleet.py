"""The overview that opens the report of a fleet."""

from collections.abc import Iterator

import numpy as np

from tocsin.model.summary import RunSummary, percent
from tocsin.report.charts import MOST_RASTER_ROWS, RasterRow, raster
from tocsin.report.layout import Panel, Table, Tone, Zoom
from tocsin.report.pages._recording import MachineRows, Recording
from tocsin.report.pages._verdict import Verdict

OVERVIEW = "overview"


def most_urgent_first(run: Recording, verdict: Verdict) -> list[str]:
    """The machines' keys: those that flooded or failed, and then by their share of alarms."""

    def urgency(key: str) -> tuple[bool, float]:
        return key in verdict.floods or key in verdict.failed, _share(run.machines[key])

    return sorted(run.machines, key=urgency, reverse=True)


def in_overview(run: Recording, verdict: Verdict) -> list[str]:
    ranked = most_urgent_first(run, verdict) if run.in_time else []
    return [key for key in ranked if len(run.machines[key].times)][:MOST_RASTER_ROWS]


def fleet_panels(
    run: Recording, verdict: Verdict, summary: RunSummary, ranked: list[str], charts: dict[str, str]
) -> Iterator[Panel]:
    if not run.model.by:
        return
    if shown := in_overview(run, verdict):
        yield _overview(run, shown)
    machines, events = [run.machines[key] for key in ranked], run.events["machine"].value_counts()
    columns = {
        "Machine": [machine.name for machine in machines],
        "Rows": [f"{machine.envelope.seen:,}" for machine in machines],
        "Alarmed": [percent(_share(machine)) for machine in machines],
    }
    if run.in_time:
        columns["Events"] = [f"{events.get(key, 0):,}" for key in ranked]
    if any(len(machine.labelled) for machine in machines):
        columns["Faults caught"] = [
            f"{verdict.caught[key]:,} of {len(own.labelled):,}"
            if key in verdict.caught and len(own.labelled)
            else "-"
            for key, own in zip(ranked, machines, strict=True)
        ]
    states = [_state(run, verdict, summary, key) for key in ranked]
    table = Table(
        columns | {"State": [text for text, _ in states]}, list(columns)[1:],
        [_whole_chart(run, key, charts) for key in ranked], [tone for _, tone in states], ["State"],
    )  # fmt: skip
    caption = "Each has a model and a threshold of its own."
    if len(machines) > len(charts):
        caption += f" The first {len(charts)} are drawn in full below."
    yield Panel("machines", "Machines, most urgent first", caption, table=table, wide=True)


def _overview(run: Recording, keys: list[str]) -> Panel:
    spans, events = run.events[["start", "end"]].to_numpy(), run.events.groupby("machine").indices
    rows = [
        RasterRow(own.name, own.times[None, [0, -1]], spans[events.get(key, [])], own.labelled)
        for key in keys
        for own in [run.machines[key]]
    ]
    caption = "Events that line up across machines may share a cause."
    if len(keys) < len(run.machines):
        caption += f" These are the {len(keys)} most urgent of {len(run.machines):,}."
    return Panel(OVERVIEW, "The fleet", caption, raster(run.readings.axis, rows), wide=True)


def _state(run: Recording, verdict: Verdict, summary: RunSummary, key: str) -> tuple[str, Tone]:
    machine = run.machines[key]
    drift = (summary.drift.machines or {}).get(machine.name) if summary.drift else None
    if not machine.scored:
        return "Not scored", "warn"
    if flood := verdict.floods.get(key):
        return f"Flooded since {run.readings.axis.text(run.time_of(flood.onset))}", "bad"
    if key in verdict.failed:
        return (
            f"Failed: {percent(machine.false_alarms / machine.normal)} of normal rows alarmed",
            "bad",
        )
    if drift and drift.findings:
        return f"{drift.verdict.title()}: {drift.findings[0]}", "warn"
    return "", "plain"


def _whole_chart(run: Recording, key: str, charts: dict[str, str]) -> Zoom | None:
    if key not in charts or not len(times := run.machines[key].times):
        return None
    return Zoom(charts[key], *run.readings.axis.shown(np.take(times, [0, -1])).tolist())


def _share(machine: MachineRows) -> float:
    return machine.alarms / max(machine.scored, 1)
