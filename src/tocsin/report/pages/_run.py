"""The report of `detect` and `score`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin.metrics.base import binomial_interval
from tocsin.model.summary import RunSummary, drift_lines, model_lines
from tocsin.report.charts import (
    MOST_LANES,
    MOST_SHADED,
    Lane,
    Rate,
    Scores,
    bars,
    curve_panels,
    promised_rates,
    rarity,
    rate_bars,
    timeline,
    timeline_caption,
    timeline_name,
)
from tocsin.report.layout import BLUE, GUIDE, RED, Page, Panel, Table, Zoom, chart, facts, shortened
from tocsin.report.pages._recording import (
    ALARM_SCORE,
    FIRST_COLUMN,
    MOST_LISTED,
    MOST_MACHINES_DRAWN,
    RATES,
    SCORE,
    Recording,
)
from tocsin.report.pages._verdict import Verdict

_MOST_BARS = 8


def run_page(run: Recording, summary: RunSummary) -> Page:
    verdict = Verdict(run, summary)
    busiest = sorted(run.machines, key=lambda key: -run.machines[key].alarms)
    charts = {key: timeline_name(place) for place, key in enumerate(busiest[:MOST_MACHINES_DRAWN])}
    thresholds = summary.thresholds or {"": run.model.calibration.threshold}
    halves = [*_blame(run), *_false_alarms(run, verdict, summary)]
    drift = drift_lines(summary.drift) if summary.drift else ()
    panels = [
        *(_timeline(run, key, name, thresholds.get(key)) for key, name in charts.items()),
        *(_events(run, verdict, charts) if len(run.events) else _alarms(run)),
        *_machines(run, busiest),
        *halves[:2],
        *curve_panels({"Score": run.curve}, "" if run.curve_is_whole else "From a random sample."),
        *halves[2:],
        *(run.members.panels() if run.members else ()),
        *run.readings.panels(),
        facts("model", "The model", [*model_lines(summary.model), *drift]),
    ]
    return Page(
        "Alarm report", verdict.headline, verdict.tone, list(verdict.found()),
        list(verdict.trust()), list(verdict.tiles()), panels, list(summary.notices),
    )  # fmt: skip


def _timeline(run: Recording, key: str, name: str, threshold: float | None) -> Panel:
    machine, readings = run.machines[key], run.readings
    all_events = run.events[run.events["machine"] == key]
    events = all_events.head(MOST_SHADED)
    spans = events[["start", "end"]].to_numpy()
    numeric = readings.numeric.tolist() if run.in_time else []
    listed = set(events["column"][events.index < MOST_LISTED])

    def interest(position: int) -> tuple[bool, int]:
        column = readings.names[position]
        return column not in listed, -run.blamed[column]

    lanes = [
        Lane(
            readings.names[position],
            machine.envelope.line(FIRST_COLUMN + position),
            spans[(events["column"] == readings.names[position]).to_numpy(bool)],
        )
        for position in sorted(sorted(numeric, key=interest)[:MOST_LANES])
    ]
    scores = Scores(
        machine.envelope.line(SCORE), machine.envelope.line(ALARM_SCORE), threshold,
        joined=run.in_time,
    )  # fmt: skip
    numbered = {place + 1: peak for place, peak in events["peak"].items() if place < MOST_LISTED}
    figure = timeline(
        readings.axis, lanes, scores, events=spans, labelled=machine.labelled, numbered=numbered
    )
    caption = "Red dots are alarms."
    if len(events):
        which = (
            "Events" if len(events) == len(all_events) else f"The {len(events)} strongest events"
        )
        caption = f"{which} are shaded, and numbered as in the table."
        caption += " The darker patch is the column most out of line." * (len(lanes) > 1)
    if len(lanes) < len(numeric):
        caption += f" Of {len(numeric):,} columns, {len(lanes)} are drawn, alarmed ones first."
    title = "What happened" if run.in_time else "Scores against the threshold"
    title += f": {shortened(machine.name, 80)}" if run.model.by else ""
    return Panel(name, title, f"{caption} {timeline_caption(machine.envelope)}", figure, wide=True)


def _events(run: Recording, verdict: Verdict, charts: dict[str, str]) -> Iterator[Panel]:
    top, axis = run.events.head(MOST_LISTED), run.readings.axis
    columns = {"#": [str(place + 1) for place in top.index]}
    if run.model.by:
        columns["Machine"] = [run.machines[key].name for key in top["machine"]]
    for title, times in (("From", top["start"]), ("To", top["end"])):
        columns[title] = [axis.text(time) for time in times]
    columns["Rows"] = [f"{rows:,}" for rows in top["rows"]]
    columns["Why, at its peak"] = top["reason"].tolist()
    if run.confusion.any():
        columns["Labelled"] = ["yes" if own else "no" for own in verdict.is_labelled()[: len(top)]]
    columns["Rarity"] = list(map(rarity, top["p_value"]))
    zooms = [_zoom(run, event, charts) for _, event in top.iterrows()]
    caption = _about_listing(len(top), len(run.events), "event")
    table = Table(columns, ("From", "To", "Rows", "Rarity"), zooms)
    yield Panel("events", "Events, strongest first", caption, table=table, wide=True)


def _zoom(run: Recording, event: pd.Series, charts: dict[str, str]) -> Zoom | None:
    """The event, with enough on each side to show what is usual."""
    if event["machine"] not in charts or np.isnan(length := event["end"] - event["start"]):
        return None
    times, _ = run.machines[event["machine"]].envelope.line(SCORE)
    margin = max(length, 100 * np.ptp(times) / max(len(times), 2_000))
    ends = np.clip([event["start"] - margin, event["end"] + margin], times[0], times[-1])
    return Zoom(charts[event["machine"]], *run.readings.axis.shown(ends).tolist())


def _alarms(run: Recording) -> Iterator[Panel]:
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
        "alarms", "Alarms, strongest first", _about_listing(len(top), count, "alarm"),
        table=Table(columns, ("Score", "Rarity")), wide=True,
    )  # fmt: skip


def _about_listing(shown: int, count: int, noun: str) -> str:
    part = f"The strongest {shown} of {counted(count, noun)}. " if shown < count else ""
    return f"{part}Rarity is how seldom a normal row scores as high."


def _machines(run: Recording, busiest: list[str]) -> Iterator[Panel]:
    if not run.model.by:
        return
    machines, events = [run.machines[key] for key in busiest], run.events["machine"].value_counts()
    columns = {
        "Machine": [machine.name for machine in machines],
        "Rows": [f"{machine.envelope.seen:,}" for machine in machines],
        "Alarms": [f"{machine.alarms:,}" for machine in machines],
    }
    if run.in_time:
        columns["Events"] = [f"{events.get(key, 0):,}" for key in busiest]
    caption = "Each has a model and a threshold of its own."
    if len(machines) > MOST_MACHINES_DRAWN:
        caption += f" The first {MOST_MACHINES_DRAWN} are drawn above."
    table = Table(columns, list(columns)[1:])
    yield Panel("machines", "Machines, most alarms first", caption, table=table, wide=True)


def _blame(run: Recording) -> Iterator[Panel]:
    if run.blamed and len(run.readings.names) > 1:
        counts = pd.Series(dict(run.blamed.most_common(_MOST_BARS)))
        figure = bars(counts, [f"{count:,}" for count in counts], title="Alarmed rows")
        caption = "The column most out of line in each alarm. It may be a symptom, not the cause."
        yield Panel("columns", "Where to look first", caption, figure)


def _false_alarms(run: Recording, verdict: Verdict, summary: RunSummary) -> Iterator[Panel]:
    calibration, scored = summary.model.calibration, summary.rows - summary.unscored
    if not scored:
        return
    if verdict.normal:
        name, count, rows = "Here, on normal rows", verdict.false, verdict.normal
        caption = "Whiskers are 95% intervals."
    else:
        name, count, rows = "Here, on all rows", summary.alarms, scored
        caption = "Whiskers are 95% intervals. With no labels, real anomalies count here too."
    caption += " In a series they are too short, as alarms come in runs." * run.in_time
    colour = RED if verdict.promise_tone == "bad" else BLUE
    seen = Rate(name, count / rows, binomial_interval(count, rows), colour)
    figure = rate_bars([*promised_rates(calibration), seen], calibration.rate)
    yield Panel("false_alarms", "False alarms, promised and seen", caption, figure)
    if run.confusion[0].any() and run.within_rate[-1] and calibration.rate:
        yield _at_other_rates(run.within_rate / run.within_rate[-1])


def _at_other_rates(shares: np.ndarray) -> Panel:
    axis = {"type": "log", "range": [-4.1, 0.1], "dtick": 1, "tickformat": ".2~%"}
    traces = [
        {"x": RATES[[0, -1]], "y": RATES[[0, -1]], "mode": "lines", "line": GUIDE},
        {
            "x": RATES[shares > 0], "y": shares[shares > 0], "line": {"color": BLUE},
            "hovertemplate": "Asked for %{x:.2%}, got %{y:.2%}<extra></extra>", "mode": "lines",
        },
    ]  # fmt: skip
    figure = chart(
        traces, showlegend=False, xaxis=axis | {"title": "False alarms asked for"},
        yaxis=axis | {"title": "Normal rows alarmed"},
    )  # fmt: skip
    caption = "On or below the dashed line, the promise would have held."
    return Panel("other_rates", "Had you asked for another rate", caption, figure)
