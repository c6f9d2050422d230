"""The report of `detect` and `score`."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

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
    rate_bars,
    timeline,
    timeline_caption,
    timeline_name,
)
from tocsin.report.layout import (
    BLUE,
    GUIDE,
    MOST_TABLE_ROWS,
    RED,
    Page,
    Panel,
    chart,
    facts,
    shortened,
)
from tocsin.report.pages._fleet import fleet_panels, most_urgent_first
from tocsin.report.pages._listings import alarm_table, event_table, new_normal_table
from tocsin.report.pages._recording import (
    ALARM_SCORE,
    FIRST_COLUMN,
    MOST_MACHINES_DRAWN,
    MOST_NUMBERED,
    RATES,
    SCORE,
    Recording,
)
from tocsin.report.pages._verdict import Verdict

Mark = tuple[float, str]

_MOST_BARS = 8


def run_page(run: Recording, summary: RunSummary) -> Page:
    verdict = Verdict(run, summary)
    ranked = most_urgent_first(run, verdict)
    charts = {key: timeline_name(place) for place, key in enumerate(ranked[:MOST_MACHINES_DRAWN])}
    thresholds = summary.thresholds or {"": run.model.calibration.threshold}
    halves = [*_blame(run), *_false_alarms(run, verdict, summary)]
    drift = drift_lines(summary.drift) if summary.drift else ()
    listings = [
        *new_normal_table(run, summary.new_normals or [], charts),
        *(event_table(run, verdict, charts) if len(run.events) else alarm_table(run)),
    ]
    changes = _changes(run, verdict, summary)
    panels = [
        *fleet_panels(run, verdict, summary, ranked, charts),
        *(listings if run.model.by else ()),
        *(
            _timeline(run, key, name, thresholds.get(key), changes[key])
            for key, name in charts.items()
        ),
        *(() if run.model.by else listings),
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


def _changes(run: Recording, verdict: Verdict, summary: RunSummary) -> dict[str, list[Mark]]:
    """By machine, the moments to mark: where a flood began, or a new normal was taken."""
    marks = defaultdict(list)
    for key, flood in verdict.floods.items():
        marks[key].append((run.time_of(flood.onset), "The alarms began here"))
    for change in (summary.new_normals or [])[:MOST_TABLE_ROWS]:
        marks[run.key_of(change)].append((run.time_of(change), f"New normal: {change}"))
    return marks


def _timeline(
    run: Recording, key: str, name: str, threshold: float | None, changes: list[Mark]
) -> Panel:
    machine, readings = run.machines[key], run.readings
    all_events = run.events[run.events["machine"] == key]
    events = all_events.head(MOST_SHADED)
    spans = events[["start", "end"]].to_numpy()
    numeric = readings.numeric.tolist() if run.in_time else []
    listed = set(events["column"][events.index < MOST_NUMBERED])

    def interest(position: int) -> tuple[bool, int]:
        column = readings.names[position]
        return column not in listed, -run.blamed[column]

    lanes = [
        Lane(
            readings.names[position],
            *machine.envelope.line(FIRST_COLUMN + position),
            machine.envelope.band(FIRST_COLUMN + position),
            limits=(run.model.limits_by_column or {}).get(readings.names[position], ()),
            blamed=spans[(events["column"] == readings.names[position]).to_numpy(bool)],
        )
        for position in sorted(sorted(numeric, key=interest)[:MOST_LANES])
    ]
    times, values, _, alarms = machine.envelope.with_alarms(SCORE, ALARM_SCORE)
    scores = Scores(times, values, alarms, threshold, joined=run.in_time)
    numbered = {place + 1: peak for place, peak in events["peak"].items() if place < MOST_NUMBERED}
    figure = timeline(
        readings.axis,
        lanes,
        scores,
        events=spans,
        labelled=machine.labelled,
        numbered=numbered,
        marks=changes[:MOST_SHADED],
    )
    caption = "Red dots are alarms."
    if len(events):
        which = (
            "Events" if len(events) == len(all_events) else f"The {len(events)} strongest events"
        )
        caption = f"{which} are shaded; numbers are as in the table."
        caption += " The darker patch is the column most out of line." * (len(lanes) > 1)
    if changes:
        what = "a change became the new normal" if run.model.adapt else "the flood began"
        caption += f" A dashed upright marks where {what}."
    if len(lanes) < len(numeric):
        caption += f" Of {len(numeric):,} columns, {len(lanes)} are drawn, alarmed ones first."
    title = "What happened" if run.in_time else "Scores against the threshold"
    title += f": {shortened(machine.name, 80)}" if run.model.by else ""
    return Panel(
        name,
        title,
        f"{caption} {timeline_caption(lanes, thinned=not machine.envelope.is_whole)}",
        figure,
        wide=True,
    )


def _blame(run: Recording) -> Iterator[Panel]:
    if run.blamed and len(run.readings.names) > 1:
        counts = pd.Series(dict(run.blamed.most_common(_MOST_BARS)))
        figure = bars(counts, [f"{count:,}" for count in counts], title="Alarmed rows")
        caption = "The column most out of line in each alarm. It may be a symptom, not the cause."
        yield Panel("columns", "Where to look first", caption, figure)


def _false_alarms(run: Recording, verdict: Verdict, summary: RunSummary) -> Iterator[Panel]:
    calibration, scored = summary.model.calibration, summary.scored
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
    figure = rate_bars([*promised_rates(summary.model), seen], calibration.rate)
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
