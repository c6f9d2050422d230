"""The report of `evaluate`: one detector's scores against labels, and against chance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin.metrics import RangeAreas
from tocsin.metrics.base import runs
from tocsin.model.summary import percent
from tocsin.report.charts import (
    MOST_SHADED,
    Axis,
    Curve,
    Scores,
    against_chance,
    curve_panels,
    spans_of,
    timeline,
    timeline_name,
)
from tocsin.report.layout import AMBER, BLUE, Card, Page, Table, Tile, Tone, chart
from tocsin.report.pages._recording import MOST_MACHINES_DRAWN
from tocsin.tables.parsing import filled_times, holds_times, read_clock
from tocsin.tables.schema import machine_rows
from tocsin.validation.base import LUCK
from tocsin.validation.evaluation import LOWER_IS_BETTER, Evaluation, figure_text

_RECALLS = np.linspace(0, 1, 101)


def evaluation_page(result: Evaluation) -> Page:
    curve = Curve.of(result.labels, result.scores, result.alarms)
    headline, tone = _headline(result)
    panels = [
        *_timelines(result), *_figures(result.table), *curve_panels({result.name: curve}),
        *_volume(result.vus),
    ]  # fmt: skip
    return Page(
        "Evaluation report", headline, tone, list(_found(result, curve)),
        [result.heading, *result.remarks], list(_tiles(result)), panels, result.notices,
    )  # fmt: skip


def _headline(result: Evaluation) -> tuple[str, Tone]:
    lead = result.table.iloc[0]
    if np.isnan(lead["value"]):
        return "These labels cannot judge the scores", "warn"
    if lead["value"] <= lead["chance_max"]:
        return "These scores find the anomalies no better than chance", "bad"
    if result.luck_p >= LUCK:
        return "These scores lead chance by no more than luck could explain", "warn"
    return "These scores find the anomalies better than chance", "warn" if result.tuned else "good"


def _found(result: Evaluation, curve: Curve) -> Iterator[str]:
    if not np.isnan((lead := result.table.iloc[0])["value"]):
        text = "{title} is {value:.2f}, where random scores get {chance:.2f} and perfect ones 1."
        yield text.format_map(lead)
    (clear, false), (missed, caught) = curve.confusion.tolist()
    if caught + missed:
        yield f"Of {counted(caught + missed, 'anomalous row')}, {caught:,} alarmed."
    if clear + false:
        share = percent(false / (clear + false))
        yield f"Of {counted(clear + false, 'normal row')}, {false:,} alarmed ({share})."
    if result._options.in_time and (events := len(runs(result.labels)[0])):
        hit = round(result["event_recall"] * events)
        yield f"Of {counted(events, 'labelled event')}, {hit:,} raised an alarm."


def _tiles(result: Evaluation) -> Iterator[Tile]:
    table = result.table
    wanted = [table.index[0], "auroc", "f1", "event_recall", "false_alarm_rate"]
    for metric, row in table.loc[
        [name for name in dict.fromkeys(wanted) if name in table.index]
    ].iterrows():
        chance = (
            "" if metric in LOWER_IS_BETTER else f"; chance {figure_text(metric, row['chance'])}"
        )
        yield Tile(figure_text(metric, row["value"]), row["title"] + chance)


def _timelines(result: Evaluation) -> Iterator[Card]:
    """One for each machine, those with the most anomalous rows first."""
    axis, times = Axis(), (result.rows + 1).astype(np.float64)
    if result.times is not None:
        axis = Axis(holds_times(result.times), str(result.times.name or "Time"))
        times = filled_times(read_clock(result.times))
    scores = np.where(np.isneginf(result.scores), np.nan, result.scores)
    scores = np.minimum(scores, np.max(scores, where=np.isfinite(scores), initial=0))
    in_time, machines = result._options.in_time, [np.arange(len(scores))]
    if result.machines is not None:
        machines = list(machine_rows(result.machines.to_frame("name"), "name").values())
    machines.sort(key=lambda rows: -result.labels[rows].sum())
    for place, rows in enumerate(machines[:MOST_MACHINES_DRAWN]):
        line = Scores(times[rows], scores[rows], result.alarms[rows], result.threshold, in_time)
        events = spans_of(line.times, line.alarms)
        figure = timeline(
            axis, [], line, events=events if in_time and len(events) <= MOST_SHADED else (),
            labelled=spans_of(line.times, result.labels[rows]),
        )  # fmt: skip
        title, caption = "Scores against the labels", "Red marks alarms, and amber the labels."
        if result.machines is not None:
            title += f": {result.machines.iloc[rows[0]]}"
        if not place and len(machines) > MOST_MACHINES_DRAWN:
            caption += f" Of {len(machines):,} machines, those with most anomalies are drawn."
        yield Card(timeline_name(place), title, caption, figure, wide=True)


def _figures(table: pd.DataFrame) -> Iterator[Card]:
    shares = table.drop(index=list(LOWER_IS_BETTER), errors="ignore").dropna(subset="value")
    if len(shares):
        shares = shares.set_index("title")
        caption = "Higher is better. Only the part of a bar beyond its diamond is earned."
        yield Card(
            "chance", "Against chance", caption, against_chance(shares["value"], shares["chance"])
        )
    columns = {"Measure": table["title"].tolist()}
    for title, name in (("Result", "value"), ("Chance", "chance")):
        columns[title] = list(map(figure_text, table.index, table[name]))
    if table["tuned"].any():
        columns[""] = ["tuned on the labels" if tuned else "" for tuned in table["tuned"]]
    yield Card("figures", "All figures", table=Table(columns, ("Result", "Chance", "")))


def _volume(vus: RangeAreas | None) -> Iterator[Card]:
    if vus is None or (surface := vus.surface) is None or not vus.window:
        return
    tolerance = {"title": "Tolerance around an event, in rows"}
    # The precision at the first threshold that reaches each recall, as average precision takes it.
    heights = [
        precision[
            np.searchsorted(np.maximum.accumulate(recall), _RECALLS).clip(max=len(recall) - 1)
        ]
        for recall, precision in zip(surface.tpr, surface.precision, strict=True)
    ]
    heatmap = {
        "type": "heatmap", "x": _RECALLS, "y": surface.buffers, "z": np.array(heights, np.float32),
        "zmin": 0, "zmax": 1, "colorscale": "Blues",
        "colorbar": {"title": "Precision", "tickformat": ".0%", "thickness": 12, "outlinewidth": 0},
        "hovertemplate": "Recall %{x:.0%}, tolerance %{y}: precision %{z:.0%}<extra></extra>",
    }  # fmt: skip
    yield Card(
        "vus_surface", "The VUS surface, from above",
        f"The bluer, the more alarms are real. The volume under it is VUS-PR, {vus.pr:.3f}.",
        chart([heatmap], xaxis={"title": "Recall", "tickformat": ".0%"}, yaxis=tolerance),
    )  # fmt: skip
    lines = [
        {"x": surface.buffers, "y": areas[surface.buffers], "name": name, "mode": "lines",
         "line": {"color": colour}}
        for name, areas, colour in (
            ("Range-AUC-PR", vus.pr_by_buffer, BLUE), ("Range-AUC-ROC", vus.roc_by_buffer, AMBER),
        )
    ]  # fmt: skip
    yield Card(
        "vus_areas", "How much the tolerance matters",
        "A rising line means that high scores fall near events, not inside them.",
        chart(lines, xaxis=tolerance, yaxis={"range": [0, 1.02], "hoverformat": ".3f"}),
    )  # fmt: skip
