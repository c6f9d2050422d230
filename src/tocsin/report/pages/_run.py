"""The report of `detect` and `score`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin.metrics.base import binomial_interval
from tocsin.model.summary import RunSummary, drift_lines, model_lines
from tocsin.report.charts import Rate, bars, curve_panels, promised_rates, rate_bars
from tocsin.report.layout import BLUE, GUIDE, RED, Card, Page, chart, facts
from tocsin.report.pages._fleet import fleet_panels, most_urgent_first, worth_drawing
from tocsin.report.pages._listings import alarm_table, event_table, new_normal_table
from tocsin.report.pages._recording import RATES, Recording
from tocsin.report.pages._timelines import Timelines
from tocsin.report.pages._verdict import Verdict

_MOST_BARS = 8


def run_page(run: Recording, summary: RunSummary) -> Page:
    verdict = Verdict(run, summary)
    ranked = most_urgent_first(run, verdict, summary)
    charts = Timelines(run, verdict, summary, worth_drawing(run, ranked))
    halves = [*_blame(run), *_false_alarms(run, verdict, summary)]
    drift = drift_lines(summary.drift) if summary.drift else ()
    listings = [
        *(event_table(run, verdict, charts) if len(run.events) else alarm_table(run, verdict)),
        *new_normal_table(run, summary.new_normals or [], charts),
    ]
    timelines = list(charts.panels())
    lead = timelines[:1] if run.in_time else []
    panels = [
        *fleet_panels(run, verdict, ranked, charts), *lead, *listings, *timelines[len(lead) :],
        *halves[:2],
        *curve_panels({"Score": run.curve}, "" if run.curve_is_whole else "From a random sample."),
        *halves[2:],
        *(run.members.panels() if run.members else ()),
        *run.readings.panels(),
        facts("model", "The model", [*model_lines(summary.model), *drift]),
    ]  # fmt: skip
    return Page(
        "Alarm report", verdict.headline, verdict.tone, list(verdict.found()),
        list(verdict.trust()), list(verdict.tiles()), panels, list(summary.notices),
    )  # fmt: skip


def _blame(run: Recording) -> Iterator[Card]:
    if run.blamed and len(run.readings.names) > 1:
        counts = pd.Series(dict(run.blamed.most_common(_MOST_BARS)))
        figure = bars(counts, [f"{count:,}" for count in counts], title="Alarmed rows")
        caption = "The column most out of line in each alarm. It may be a symptom, not the cause."
        yield Card("columns", "Where to look first", caption, figure)


def _false_alarms(run: Recording, verdict: Verdict, summary: RunSummary) -> Iterator[Card]:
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
    yield Card("false_alarms", "False alarms, promised and seen", caption, figure)
    if run.confusion[0].any() and run.within_rate[-1] and calibration.rate:
        yield _at_other_rates(run.within_rate / run.within_rate[-1])


def _at_other_rates(shares: np.ndarray) -> Card:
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
    return Card("other_rates", "Had you asked for another rate", caption, figure)
