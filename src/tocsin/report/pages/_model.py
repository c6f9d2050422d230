"""The report of `fit`: what a model learned from, and what it promises."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing
from tocsin.calibration import Ranks
from tocsin.model.scoring import Fitted
from tocsin.model.summary import ModelSummary, Promise, false_alarms_a_day, model_lines, percent
from tocsin.report.charts import (
    MOST_LANES,
    Envelope,
    Lane,
    Members,
    Readings,
    promise_sentence,
    promised_rates,
    rate_bars,
    timeline,
    timeline_caption,
    timeline_name,
)
from tocsin.report.layout import (
    BLUE,
    RED,
    Page,
    Panel,
    Table,
    Tile,
    chart,
    facts,
    shortened,
    upright,
)
from tocsin.report.pages._recording import MOST_MACHINES_DRAWN, buckets
from tocsin.tables.schema import machine_rows

# A promise is in doubt if the true rate could well be this many times higher.
_LOOSE = 3


def model_page(model: Fitted, data: pd.DataFrame | None) -> Page:
    summary = model.summary
    calibration, rows = summary.calibration, summary.rows
    rate, doubts = calibration.rate, list(_doubts(calibration))
    history, columns = _about_data(model, data) if data is not None else ([], [])
    panels = [*history, *_threshold(model), *_promise(calibration), *_machines(summary), *columns]
    headline = f"Learned from {counted(rows.used, 'row')}"
    headline += f", and set for {percent(rate)} false alarms" if rate else ", with no promised rate"
    trust = [
        promise_sentence(calibration),
        *doubts,
        "A fit does not show that faults would be caught. Validate with labels for that.",
    ]
    return Page(
        "Model report", headline, "warn" if doubts or not rate else "good", list(_learned(summary)),
        trust, list(_tiles(summary)), [*panels, facts("model", "The model", model_lines(summary))],
        list(summary.notices),
    )  # fmt: skip


def _learned(summary: ModelSummary) -> Iterator[str]:
    rows, columns = summary.rows, summary.columns
    order = "as a series in time" if summary.kind == "series" else "each row on its own"
    what = f"{counted(len(columns), 'column')}, {order}"
    yield f"{summary.detector} learned {what}: {listing(columns, 6)}."
    if selection := summary.selection:
        yield "Those were chosen by {direction} selection on {criterion}.".format_map(selection)
    if summary.by:
        yield f"Each of {counted(summary.n_machines, 'machine')} has a model of its own."
    text = f"It used {rows.used:,} of {counted(rows.read, 'row')}"
    if rows.labelled_anomalous:
        text += f"; {rows.labelled_anomalous:,} were labelled anomalous"
    if rows.incomplete:
        text += f"; {rows.incomplete:,} with missing values were {rows.missing}"
    yield f"{text}."
    if often := false_alarms_a_day(summary):
        yield f"In normal running, expect {often}."


def _doubts(calibration: Promise) -> Iterator[str]:
    if (rate := calibration.rate) is None:
        return
    if calibration.highest_rate > _LOOSE * rate:
        yield (
            f"Only {counted(calibration.rows, 'row')} set the threshold, which is few for so "
            "low a rate. A longer history would firm it up."
        )
    if (later := calibration.later_rate or 0) > calibration.highest_rate:
        yield f"Late in the history, {percent(later)} of rows alarmed. The process may be drifting."


def _tiles(summary: ModelSummary) -> Iterator[Tile]:
    calibration = summary.calibration
    yield Tile(f"{summary.rows.used:,}", "rows learned from")
    yield Tile(f"{len(summary.columns):,}", "columns watched")
    yield Tile(f"{calibration.rows:,}", "rows behind the threshold")
    if rate := calibration.rate:
        yield Tile(percent(rate), "false alarms promised")
    if calibration.later_rate is not None:
        yield Tile(percent(calibration.later_rate), "measured late in the history")


def _about_data(model: Fitted, data: pd.DataFrame) -> tuple[list[Panel], list[Panel]]:
    """The panels of the history, and those of its columns."""
    summary, readings = model.summary, Readings(model.summary)
    with collect_notices(mute=True):
        frame = model.schema.bind(data)
        times, values = readings.add(frame)
    if members := Members.of(model):
        members.add(frame)
    columns = [*(members.panels() if members else ()), *readings.panels()]
    numeric, by = readings.numeric, summary.by
    if summary.kind != "series" or not len(numeric):
        return [], columns
    machines = list(machine_rows(frame, by).values())[:MOST_MACHINES_DRAWN]
    drawn, history = numeric[:MOST_LANES], []
    for place, rows in enumerate(machines):
        rows = rows[np.argsort(times[rows], kind="stable")]
        envelope = Envelope(len(drawn), buckets(len(drawn), len(machines)))
        envelope.add(times[rows], values[np.ix_(rows, drawn)])
        lanes = [Lane(readings.names[own], envelope.line(at)) for at, own in enumerate(drawn)]
        title = "The history" + (f": {shortened(frame[by].iloc[rows[0]], 80)}" if by else "")
        caption = "Any fault in here that has no label was learned as normal. "
        if len(drawn) < len(numeric):
            caption += f"These are the first {len(drawn)} of {len(numeric):,} columns. "
        caption += timeline_caption(envelope)
        figure = timeline(readings.axis, lanes)
        history.append(Panel(timeline_name(place), title, caption, figure, wide=True))
    return history, columns


def _threshold(model: Fitted) -> Iterator[Panel]:
    if len(model.scorers) > 1:
        return
    calibration = model.only.detector.calibration_
    if not isinstance(calibration.law, Ranks):
        return
    scores, threshold = calibration.law.ordered, calibration.threshold
    # One wild score must not squeeze all the others into a single bar.
    reach = threshold + 2 * abs(threshold - np.median(scores))
    counts, edges = np.histogram(np.minimum(scores, reach), bins=50)
    middles = (edges[:-1] + edges[1:]) / 2
    trace = {
        "type": "bar", "x": middles, "y": counts,
        "marker": {"color": np.where(middles > threshold, RED, BLUE).tolist()},
        "hovertemplate": "%{y:,} near %{x:.3g}<extra></extra>",
    }  # fmt: skip
    figure = chart(
        [trace], height=240, bargap=0.1, shapes=[upright(threshold)], xaxis={"title": "Score"},
        yaxis={"title": "Rows", "type": "log", "dtick": 1},
    )  # fmt: skip
    caption = "The scores that set it. Right of the dashed line, a row alarms."
    caption += " The last bar holds all higher scores." * bool(scores[-1] > reach)
    yield Panel("threshold", "Scores against the threshold", caption, figure)


def _promise(calibration: Promise) -> Iterator[Panel]:
    if rate := calibration.rate:
        caption = "The whisker holds this model's true rate 19 times in 20."
        figure = rate_bars(list(promised_rates(calibration)), rate)
        yield Panel("false_alarms", "False alarms to expect", caption, figure)


def _machines(summary: ModelSummary) -> Iterator[Panel]:
    if machines := summary.machines:
        columns = {
            "Machine": list(map(summary.machine_name, machines)),
            "Rows used": [f"{own.rows.used:,}" for own in machines.values()],
            "Threshold": [f"{own.calibration.threshold:.4g}" for own in machines.values()],
            "Promise": [own.calibration.promise for own in machines.values()],
        }
        caption = "The rest of this page speaks for the one with fewest rows behind its threshold."
        yield Panel(
            "machines", "Machines", caption, table=Table(columns, list(columns)[1:]), wide=True
        )
