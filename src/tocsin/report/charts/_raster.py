"""Many machines or runs at a glance: a row for each, with its events along one time axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from tocsin.report.charts._axis import Axis
from tocsin.report.charts._stack import merged
from tocsin.report.layout import AMBER, GRID, PURPLE, RED, Spec, chart, named_rows, short_names

MOST_RASTER_ROWS = 50

_ROW, _MARGINS = 26, 90  # In pixels.
_MOST_SPANS = 300
_FAINT = "#dc9a9a"


class RasterRow(NamedTuple):
    """Each field but `name` holds a start and an end per row."""

    name: str
    watched: ArrayLike = ()
    events: ArrayLike = ()
    labelled: ArrayLike = ()
    changed: ArrayLike = ()
    faint: ArrayLike = ()


def raster(axis: Axis, rows: Sequence[RasterRow], noun: str = "Event") -> Figure:
    traces = [
        _strokes(axis, [row.watched for row in rows], "Scored", GRID, 18, 0),
        _strokes(axis, [row.labelled for row in rows], "Labelled anomalous", AMBER, 6, 0.23),
        _strokes(axis, [row.changed for row in rows], "Changed", PURPLE, 5, -0.13),
        _strokes(axis, [row.faint for row in rows], f"Faint {noun.lower()}", _FAINT, 8, -0.13),
        _strokes(axis, [row.events for row in rows], noun, RED, 11, -0.13),
    ]
    return chart(
        [trace for trace in traces if len(trace["x"])], height=_MARGINS + _ROW * len(rows),
        xaxis=axis.spec(), yaxis=named_rows(short_names((row.name for row in rows), 22)),
        legend={"traceorder": "reversed", "itemclick": False, "itemdoubleclick": False},
    )  # fmt: skip


def _strokes(
    axis: Axis, periods: list[ArrayLike], name: str, colour: str, width: int, offset: float
) -> Spec:
    """A stroke for each span, with a tick at each end so that the shortest can still be seen."""
    spans = [merged(row, _MOST_SPANS) for row in periods]
    places = np.repeat(np.arange(len(spans)) + offset, [len(row) for row in spans])
    look = {"color": colour, "width": width}
    return {
        "name": name, "x": axis.shown(np.vstack(spans)[:, [0, 1, 1]].ravel()),
        "y": (places[:, None] + [0, 0, np.nan]).ravel(), "mode": "lines+markers", "line": look,
        "marker": {"symbol": "line-ns", "size": width / 1.4, "line": look | {"width": 2}},
        "hovertemplate": f"{name}: %{{x}}<extra></extra>",
    }  # fmt: skip
