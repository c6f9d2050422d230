"""The report of `fit`: what a model learned from, and what it promises."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing
from tocsin._types import Floats
from tocsin.calibration import Ranks
from tocsin.model.scoring import Fitted
from tocsin.model.summary import (
    ModelSummary,
    Stretch,
    budget_text,
    false_alarms_a_day,
    model_lines,
    percent,
    roughly,
)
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
    Card,
    Page,
    Tile,
    chart,
    facts,
    upright,
)
from tocsin.report.pages._model_tables import machine_table, sensor_table, set_aside_table
from tocsin.report.pages._recording import MOST_MACHINES_DRAWN, buckets, expected_band
from tocsin.tables.schema import machine_of, machine_rows

# A promise is in doubt if the true rate could well be this many times higher.
_LOOSE = 3


def model_page(model: Fitted, data: pd.DataFrame | None) -> Page:
    summary = model.summary
    calibration, rows = summary.calibration, summary.rows
    rate, caveats = calibration.rate, list(_caveats(summary))
    history, columns = _about_data(model, data) if data is not None else ([], [])
    panels = [
        *machine_table(summary), *history, *set_aside_table(summary), *sensor_table(summary),
        *_threshold(model), *_promise(summary), *columns,
    ]  # fmt: skip
    headline = f"Learned from {counted(rows.used, 'row')}"
    if budget := calibration.false_incidents_per_week:
        headline += f", and set for {roughly(budget)} false incident{'s' * (budget != 1)} a week"
        headline += " on each machine" * bool(summary.fleet)
    else:
        headline += (
            f", and set for {percent(rate)} false alarms" if rate else ", with no promised rate"
        )
    trust = [
        promise_sentence(summary),
        *caveats,
        "A fit does not show that faults would be caught. Validate with labels for that.",
    ]
    panels.append(facts("model", "The model", model_lines(summary)))
    return Page(
        "Model report", headline, "warn" if caveats or not rate else "good",
        list(_learned(summary)), trust, list(_tiles(summary)), panels, list(summary.notices),
    )  # fmt: skip


def _learned(summary: ModelSummary) -> Iterator[str]:
    rows, columns = summary.rows, summary.columns
    order = "as a series in time" if summary.kind == "series" else "each row on its own"
    what = f"{counted(len(columns), 'column')}, {order}"
    yield f"{summary.detector} learned {what}: {listing(columns, 6)}."
    if selection := summary.selection:
        yield f"Those were chosen by {selection.direction} selection on {selection.criterion}."
    if summary.by:
        yield f"Each of {counted(summary.n_machines, 'machine')} has a model of its own."
    text = f"It used {rows.used:,} of {counted(rows.read, 'row')}"
    if rows.labelled_anomalous:
        text += f"; {rows.labelled_anomalous:,} were labelled anomalous"
    if rows.incomplete:
        text += f"; {rows.incomplete:,} with missing values were {rows.missing}"
    yield f"{text}."
    if count := sum(len(_set_aside(summary, key)) for key in summary.each_machine):
        yield f"It set aside {counted(count, 'period')} of the history as faulty."
    if summary.adapt:
        yield "It goes on learning as it scores, and takes a lasting change as the new normal."
    if not budget_text(summary) and (often := false_alarms_a_day(summary)):
        yield f"In normal running, expect {often}."


def _caveats(summary: ModelSummary) -> Iterator[str]:
    if summary.calibration.rate is None:
        return
    promises = [machine.calibration for machine in summary.each_machine.values()]

    def where(count: int) -> str:
        return f"On {count:,} of the machines" if summary.fleet else "Here"

    if loose := sum(promise.highest_rate > _LOOSE * (promise.rate or 0) for promise in promises):
        yield (
            f"{where(loose)}, few rows set the threshold for so low a rate. A longer history "
            "would firm it up."
        )
    if later := [
        promise.later_rate or 0
        for promise in promises
        if (promise.later_rate or 0) > promise.highest_rate
    ]:
        share = "up to " * (len(later) > 1) + percent(max(later))
        yield (
            f"{where(len(later))}, {share} of rows alarmed late in the history. The process may "
            "be drifting."
        )


def _tiles(summary: ModelSummary) -> Iterator[Tile]:
    calibration = summary.calibration
    yield Tile(f"{summary.rows.used:,}", "rows learned from")
    yield Tile.of(len(summary.columns), "column", "watched")
    if summary.fleet:
        yield Tile(f"{summary.n_machines:,}", "machines")
    else:
        yield Tile(f"{calibration.rows:,}", "rows behind the threshold")
    if budget := (summary.fleet or calibration).false_incidents_per_week:
        yield Tile(roughly(budget), "false incidents a week" + " in all" * bool(summary.fleet))
    elif rate := calibration.rate:
        yield Tile(percent(rate), "false alarms asked for")
        if summary.fleet and (per_day := summary.fleet.false_alarms_per_day):
            yield Tile(roughly(per_day), "falsely alarmed rows a day in all")
        elif not summary.fleet and calibration.later_rate is not None:
            yield Tile(percent(calibration.later_rate), "measured late in the history")


def _about_data(model: Fitted, data: pd.DataFrame) -> tuple[list[Card], list[Card]]:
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
    rows_of = machine_rows(frame, by)
    keys = sorted(rows_of, key=lambda key: not _set_aside(summary, key))[:MOST_MACHINES_DRAWN]
    history, limits = [], summary.limits_by_column or {}
    for place, key in enumerate(keys):
        rows = rows_of[key][np.argsort(times[rows_of[key]], kind="stable")]
        stretches = _set_aside(summary, key)
        named = [readings.names[at] in {one.column for one in stretches} for at in numeric]
        drawn = np.sort(numeric[np.argsort(np.logical_not(named), kind="stable")[:MOST_LANES]])
        envelope = Envelope(len(drawn), buckets(len(drawn), len(keys)))
        band = expected_band(model, frame.iloc[rows])
        envelope.add(
            times[rows], values[np.ix_(rows, drawn)], band if band is None else band[..., drawn]
        )
        lanes = [
            Lane(name, *envelope.line(at), band=envelope.band(at), limits=limits.get(name, ()))
            for at, name in enumerate(readings.names[position] for position in drawn)
        ]
        title = "The history" + (f": {machine_of(frame, by).iloc[rows[0]]}" if by else "")
        caption = "Any fault in here that has no label was learned as normal. "
        if stretches:
            caption = "The grey stretches looked like faults, and were set aside. "
        if len(drawn) < len(numeric):
            caption += f"This chart has {len(drawn)} of {len(numeric):,} columns. "
        caption += timeline_caption(lanes, thinned=not envelope.is_whole)
        spans = [_span(stretch, times[rows]) for stretch in stretches]
        figure = timeline(readings.axis, lanes, set_aside=spans)
        history.append(Card(timeline_name(place), title, caption, figure, wide=True))
    return history, columns


def _set_aside(summary: ModelSummary, key: str) -> list[Stretch]:
    machine = summary.each_machine.get(key)
    return (machine and machine.set_aside) or []


def _span(stretch: Stretch, times: Floats) -> Floats:
    """`times` are those of its machine's rows, in order."""
    return times.take([stretch.first_row - 1, stretch.last_row - 1], mode="clip")


def _threshold(model: Fitted) -> Iterator[Card]:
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
    yield Card("threshold", "Scores against the threshold", caption, figure)


def _promise(summary: ModelSummary) -> Iterator[Card]:
    if (rate := summary.calibration.rate) and not summary.fleet:
        caption = "The whisker holds this model's true rate 19 times in 20."
        figure = rate_bars(list(promised_rates(summary)), rate)
        yield Card("false_alarms", "False alarms to expect", caption, figure)
