"""The look that all charts share, and users' text made safe for them."""

from typing import Any

from plotly.graph_objects import Figure

from tocsin._names import short_names, shortened

Spec = dict[str, Any]

INK, MUTED, GRID = "#1b2733", "#5b6875", "#e9edf1"
BLUE, RED, GREEN, GREY, AMBER = "#1f5f99", "#d13b3b", "#1d8a58", "#9aa5b1", "#d98a1f"
PURPLE = "#8356a8"
DISTINCT = (BLUE, AMBER, GREEN, PURPLE, "#2aa3b5", "#b5527f", "#7a6a3a", INK)
GUIDE = {"color": MUTED, "width": 1.2, "dash": "dash"}

_LONGEST_ROW_NAME = 34
_AXIS = {
    "gridcolor": GRID,
    "zeroline": False,
    "automargin": True,
    "title": {"font": {"size": 12}, "standoff": 8},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": '"Segoe UI", "Helvetica Neue", Arial, sans-serif', "color": MUTED},
        "paper_bgcolor": "white",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 8, "r": 16, "t": 28, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
# Plotly reads tags, entities and %{fields} in a label, and a notebook reads $formulas$.
_ENTITIES = {ord(sign): f"&#{ord(sign)};" for sign in "&<>%$"}


def literal(text: object, most: int = 40) -> str:
    """Text that a chart shows as it is."""
    return shortened(text, most).translate(_ENTITIES)


def chart(traces: list[Spec], *, height: int = 320, **layout: Any) -> Figure:
    return Figure({"data": traces, "layout": {"template": _TEMPLATE, "height": height, **layout}})


def named_rows(names: list[str]) -> Spec:
    """A y axis for positions 0, 1, … from the top. Unlike categories, two may read alike."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name, 80) for name in short_names(names, _LONGEST_ROW_NAME)],
        "range": [len(names) - 0.5, -0.5],
        "tickfont": {"color": INK},
        "ticklabelstandoff": 8,
        "showgrid": False,
        "fixedrange": True,
    }


def upright(x: float) -> Spec:
    """A dashed guide over the full height of a chart."""
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": GUIDE}
