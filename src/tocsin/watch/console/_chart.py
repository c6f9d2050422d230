"""A machine's readings with their expected band, and its score below them."""

import json

import numpy as np
import pandas as pd

from tocsin._types import Bools, Floats
from tocsin.report.layout import BLUE, GUIDE, INK, MUTED, RED, Spec, chart, literal
from tocsin.tables.parsing import parse_numbers
from tocsin.watch.store import Feed, Incident, Machine, Reading, iso_time

_MOST_POINTS = 2_000
_ROW_PIXELS = 170
_BAND_COLOUR = "rgba(31, 95, 153, 0.14)"


def readings_chart(
    feed: Feed,
    machine: Machine,
    readings: list[Reading],
    columns: list[str],
    incidents: list[Incident],
) -> tuple[str, int]:
    """The figure as Plotly's JSON, and its height. `incidents` are shaded."""
    readings = _thinned(readings)
    times = [iso_time(reading.time, zoned=False) for reading in readings]
    alarms = np.array([reading.alarm for reading in readings], dtype=bool)
    cells = pd.DataFrame([json.loads(reading.cells) for reading in readings], dtype=object)
    cells = cells.reindex(columns=range(len(feed.columns))).set_axis(feed.columns, axis=1)
    banded = dict(zip(machine.band, _bands(readings, len(machine.band)).T, strict=True))
    panels: list[tuple[str, list[Spec]]] = []
    for name in columns:
        values = parse_numbers(cells[name].astype(object))[0] if name in cells else np.array([])
        if np.isfinite(values).any():
            expected, low, high = banded.get(name, np.full((3, len(times)), np.nan))
            marked = alarms & ~((low <= values) & (values <= high))
            line = _line(times, values, marked)
            panels.append((name, _band(times, expected, low, high) + line))
    scores = np.array([reading.score for reading in readings], dtype=float)
    if np.isfinite(scores).any():
        edge = {"x": [times[0], times[-1]], "y": [machine.threshold] * 2, "mode": "lines"}
        guide = edge | {"line": GUIDE, "name": "threshold", "hoverinfo": "skip"}
        panels.append(("score", [*_line(times, scores, alarms), guide]))
    return _stacked(panels, [_shade(incident, machine) for incident in incidents], times)


def _thinned(readings: list[Reading]) -> list[Reading]:
    """Of each stretch the row with the highest score, so that no alarm is thinned away."""
    stride = -(-len(readings) // _MOST_POINTS)
    stretches = (readings[at : at + stride] for at in range(0, len(readings), stride))
    return [max(own, key=lambda row: (row.alarm, row.score or 0)) for own in stretches]


def _bands(readings: list[Reading], width: int) -> Floats:
    bands = np.full((len(readings), 3, width), np.nan)
    for band, reading in zip(bands, readings, strict=True):
        if reading.band and len(reading.band) == band.nbytes:
            band[:] = np.frombuffer(reading.band, "<f8").reshape(band.shape)
    return bands


def _band(times: list[str], expected: Floats, low: Floats, high: Floats) -> list[Spec]:
    if not (known := np.isfinite(expected)).any():
        return []
    shown = {"x": np.array(times)[known].tolist(), "mode": "lines"}
    edge = shown | {"line": {"width": 0, "color": BLUE}}
    fill = {"fill": "tonexty", "fillcolor": _BAND_COLOUR}
    return [
        edge | {"y": low[known], "name": "low", "showlegend": False},
        edge | fill | {"y": high[known], "name": "expected band"},
        shown | {"y": expected[known], "name": "expected", "line": {"color": BLUE, "width": 1}},
    ]


def _line(times: list[str], values: Floats, alarms: Bools) -> list[Spec]:
    line = {"x": times, "y": values, "mode": "lines", "line": {"color": INK, "width": 1.3}}
    marks = {"x": np.array(times)[alarms].tolist(), "y": values[alarms], "mode": "markers"}
    return [
        line | {"name": "observed"},
        marks | {"name": "alarm", "marker": {"color": RED, "size": 5}, "hoverinfo": "skip"},
    ]


def _shade(incident: Incident, machine: Machine) -> Spec:
    half = (machine.step or 0) / 2
    x0, x1 = (iso_time(time, False) for time in (incident.start - half, incident.last + half))
    look = {"fillcolor": RED, "opacity": 0.08, "line": {"width": 0}, "layer": "below"}
    return {"type": "rect", "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1} | look


def _stacked(
    panels: list[tuple[str, list[Spec]]], shapes: list[Spec], times: list[str]
) -> tuple[str, int]:
    traces, titles, axes, in_legend = [], [], {}, set()
    for at, (name, own) in enumerate(panels, 1):
        top = 1 - (at - 0.86) / len(panels)
        axes[f"yaxis{at}"] = {"domain": [max(0, 1 - at / len(panels)), top], "fixedrange": True}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "yanchor": "bottom"}
        font = {"color": MUTED if name == "score" else INK, "size": 13}
        titles.append(place | {"text": literal(name), "showarrow": False, "font": font})
        for trace in own:
            legend = {"showlegend": trace["name"] not in in_legend, "legendgroup": trace["name"]}
            traces.append(legend | trace | {"type": "scatter", "yaxis": f"y{at}"})
            in_legend.add(trace["name"])
    height = 90 + _ROW_PIXELS * len(panels)
    xaxis = {"anchor": f"y{len(panels) or 1}", "type": "date", "range": [times[0], times[-1]]}
    figure = chart(
        traces, height=height, xaxis=xaxis, shapes=shapes, annotations=titles, hovermode="x",
        legend={"traceorder": "normal"}, **axes,
    )  # fmt: skip
    return figure.to_json(), height
