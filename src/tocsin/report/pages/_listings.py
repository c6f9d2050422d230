"""The tables of a run: its events or alarms, and the changes that it took as normal."""

from collections.abc import Iterator

import numpy as np

from tocsin._feedback import counted
from tocsin.model.summary import NewNormal
from tocsin.report.charts import rarity
from tocsin.report.layout import MOST_TABLE_ROWS, Panel, Table, Zoom
from tocsin.report.pages._fleet import OVERVIEW, in_overview
from tocsin.report.pages._recording import Recording
from tocsin.report.pages._verdict import Verdict


def event_table(run: Recording, verdict: Verdict, charts: dict[str, str]) -> Iterator[Panel]:
    """`charts` names the timeline of each machine that has one."""
    top, axis = run.events.head(MOST_TABLE_ROWS), run.readings.axis
    columns = {"#": [str(place + 1) for place in top.index]}
    if run.model.by:
        columns["Machine"] = [run.machines[key].name for key in top["machine"]]
        charts = dict.fromkeys(in_overview(run, verdict), OVERVIEW) | charts
    for title, times in (("From", top["start"]), ("To", top["end"])):
        columns[title] = [axis.text(time) for time in times]
    columns["Rows"] = [f"{rows:,}" for rows in top["rows"]]
    columns["Why, at its peak"] = top["reason"].tolist()
    if run.confusion.any():
        columns["Labelled"] = ["yes" if own else "no" for own in verdict.is_labelled()[: len(top)]]
    columns["Rarity"] = list(map(rarity, top["p_value"]))
    zooms = [_zoom(run, charts, own.machine, own.start, own.end) for own in top.itertuples()]
    caption = _about_listing(len(top), len(run.events), "event", "--events")
    table = Table(columns, ("From", "To", "Rows", "Rarity"), zooms, prose=["Why, at its peak"])
    yield Panel("events", "Events, strongest first", caption, table=table, wide=True)


def alarm_table(run: Recording) -> Iterator[Panel]:
    if (top := run.top_alarms).empty:
        return
    columns = {"Row": [f"{row:,}" for row in top["row"]]}
    if run.model.by:
        columns["Machine"] = list(map(str, top["machine"]))
    columns["Why"] = top["reason"].tolist()
    columns["Score"] = [f"{score:,.4g}" for score in top["score"]]
    columns["Rarity"] = list(map(rarity, top["p_value"]))
    count = sum(machine.alarms for machine in run.machines.values())
    yield Panel(
        "alarms", "Alarms, strongest first", _about_listing(len(top), count, "alarm", "-o"),
        table=Table(columns, ("Score", "Rarity"), prose=["Why"]), wide=True,
    )  # fmt: skip


def new_normal_table(
    run: Recording, changes: list[NewNormal], charts: dict[str, str]
) -> Iterator[Panel]:
    if not changes:
        return
    shown = changes[:MOST_TABLE_ROWS]
    times = list(map(run.time_of, shown))
    columns = {"Taken at": list(map(run.readings.axis.text, times))}
    if run.model.by:
        columns["Machine"] = [str(own.machine) for own in shown]
    columns["Column"] = [own.column for own in shown]
    columns["Old level"] = [f"{own.old:,.6g}" for own in shown]
    columns["New level"] = [f"{own.new:,.6g}" for own in shown]
    zooms = [
        _zoom(run, charts, run.key_of(own), at, at) for own, at in zip(shown, times, strict=True)
    ]
    caption = "Each lasted so long that it stopped alarming. Check that none of them is a fault."
    if len(shown) < len(changes):
        caption += f" These are the first {len(shown):,} of {len(changes):,}."
    table = Table(columns, ("Old level", "New level"), zooms, prose=["Column"])
    yield Panel("new_normals", "Taken as the new normal", caption, table=table, wide=True)


def _zoom(
    run: Recording, charts: dict[str, str], key: str, start: float, end: float
) -> Zoom | None:
    """The stretch, with enough on each side to show what is usual."""
    if key not in charts or np.isnan(end - start):
        return None
    times = run.machines[key].times
    margin = max(end - start, 100 * np.ptp(times) / max(len(times), 2_000))
    ends = np.clip([start - margin, end + margin], times[0], times[-1])
    return Zoom(charts[key], *run.readings.axis.shown(ends).tolist())


def _about_listing(shown: int, count: int, noun: str, flag: str) -> str:
    part = f"The strongest {shown:,} of {counted(count, noun)}; {flag} writes them all. "
    return f"{part * (shown < count)}Rarity is how seldom a normal row scores as high."
