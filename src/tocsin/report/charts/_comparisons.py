"""The small charts that several kinds of report share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from tocsin.model.summary import percent
from tocsin.report.layout import (
    BLUE,
    GREY,
    INK,
    Spec,
    chart,
    literal,
    named_rows,
    short_names,
    upright,
)

_MARGINS = 70  # In pixels.


class Rate(NamedTuple):
    name: str
    value: float
    interval: Sequence[float] | None = None
    colour: str = BLUE


def bars(
    values: pd.Series,
    texts: Sequence[str],
    *,
    colours: str | Sequence[str] = BLUE,
    guide: float | None = None,
    **x_axis: object,
) -> Figure:
    """A labelled bar for each of `values`, from the top down."""
    trace = {
        "type": "bar", "orientation": "h", "x": values.to_numpy(float), "y": np.arange(len(values)),
        "text": list(texts), "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip",
        "textfont": {"color": INK, "size": 12}, "constraintext": "none",
        "marker": {"color": colours}, "width": 0.62,
    }  # fmt: skip
    return chart(
        [trace], height=_height(len(values), 28), shapes=[] if guide is None else [upright(guide)],
        xaxis={"fixedrange": True, "rangemode": "tozero"} | x_axis,
        yaxis=named_rows(list(values.index)), margin={"r": 72},
    )  # fmt: skip


def rate_bars(rates: Sequence[Rate], promised: float | None) -> Figure:
    """Shares of rows that alarmed, with their 95% intervals, against a dashed promise."""
    names = [
        f"{name}: {'-' if np.isnan(rate.value) else percent(rate.value)}"
        for rate, name in zip(rates, short_names([rate.name for rate in rates], 25), strict=True)
    ]
    values = np.array([rate.value for rate in rates])
    low, high = np.array([rate.interval or (np.nan, np.nan) for rate in rates]).T
    figure = bars(
        pd.Series(values, names), [], colours=[rate.colour for rate in rates], guide=promised,
        tickformat=".3~%", range=[0, 1.05 * np.nanmax([*high, *values, promised or 0, 1e-4])],
    )  # fmt: skip
    whiskers = {"array": high - values, "arrayminus": values - low, "color": INK, "thickness": 1}
    figure.update_traces(error_x=whiskers | {"width": 3})
    return figure.update_layout(height=_height(len(rates), 40), margin_r=16)


def strips(samples: Mapping[str, pd.Series], title: str, chance: float | None = None) -> Figure:
    """For each name, a dot per value, with its index on hover, and a bar at their mean."""
    traces: list[Spec] = []
    for place, values in enumerate(samples.values()):
        traces.append({
            "x": values.to_numpy(float), "y": place + np.linspace(-0.2, 0.2, len(values) + 2)[1:-1],
            "text": [literal(name, 80) for name in values.index], "mode": "markers",
            "marker": {"color": BLUE, "size": 8 if len(values) < 50 else 5, "opacity": 0.55},
            "hovertemplate": "%{text}: %{x:.3f}<extra></extra>",
        })  # fmt: skip
    means = [values.mean() for values in samples.values()]
    traces.append({
        "x": means, "y": np.arange(len(means)), "mode": "markers",
        "marker": {"symbol": "line-ns", "size": 22, "line": {"color": INK, "width": 2.5}},
        "hovertemplate": "Mean: %{x:.3f}<extra></extra>",
    })  # fmt: skip
    return chart(
        traces, height=_height(len(samples), 40), showlegend=False, xaxis={"title": title},
        yaxis=named_rows(list(samples)) | {"showgrid": True},
        shapes=[] if chance is None or np.isnan(chance) else [upright(chance)],
    )  # fmt: skip


def against_chance(values: pd.Series, chance: pd.Series) -> Figure:
    """Figures between 0 and 1, each with a mark where random scores land."""
    figure = bars(values, [], range=[0, 1])
    figure.update_traces(name="Result", hoverinfo="x")
    places = np.arange(len(values))
    figure.add_scatter(
        x=chance.to_numpy(), y=places, name="Chance", mode="markers", cliponaxis=False,
        marker={"symbol": "diamond", "size": 9, "color": GREY, "line": {"color": INK, "width": 1}},
        hovertemplate="Chance: %{x:.3f}<extra></extra>",
    )  # fmt: skip
    return figure.update_layout(height=_height(len(values), 36), margin_r=16)


def _height(rows: int, each: int) -> int:
    return _MARGINS + each * max(rows, 2)
