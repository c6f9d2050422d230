"""Lanes stacked over one zoomable time axis."""

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from tocsin._types import Floats
from tocsin.report.charts._axis import Axis
from tocsin.report.layout import GUIDE, INK, RED, Spec, chart, literal

_MOST_SPANS = 2_000
_HEADING, _MARGINS = 22, 70  # In pixels.
_LANE_AXIS: Spec = {"fixedrange": True, "tickfont": {"size": 10}, "ticklabelstandoff": 3}
_BAND = "rgba(29,138,88,0.22)"


class Stack:
    """Gathers lanes from the top down."""

    def __init__(self, axis: Axis) -> None:
        self._axis = axis
        self._lanes: list[tuple[int, Spec]] = []
        self._notes: list[Spec] = []
        self._bands: list[Spec] = []
        self._headings: list[str] = []
        self._traces: list[Spec] = []
        self._shapes: list[Spec] = []

    def lane(self, heading: str, height: int, **y_axis: object) -> str:
        """Returns the name of the new lane's y axis."""
        self._headings.append(f"<b>{heading}</b>")
        self._lanes.append((height, y_axis))
        return f"y{len(self._lanes) + 1}"

    def remark(self, text: str) -> None:
        """Add a note in red to the heading of the latest lane."""
        self._headings[-1] += f'   <span style="color:{RED}">{text}</span>'

    def strip(self, heading: str, height: int, spans: ArrayLike, colour: str) -> None:
        """A thin lane that shows only periods. It is left out if there are none."""
        if len(spans := merged(spans, _MOST_SPANS)):
            y = self.lane(heading, height, visible=False)
            self.shade(spans, y, colour)
            self._traces.append({"x": self._axis.shown(spans[:1, 0]), "y": [None], "yaxis": y})

    def line(
        self,
        times: Floats,
        values: Floats,
        y: str,
        colour: str,
        hover_values: Floats | None = None,
        **look: object,
    ) -> None:
        """`hover_values` has the values to show on hover, if they are not those drawn."""
        breaks = [] if "marker" in look else _outages(times)
        trace = {
            "x": self._axis.shown(np.insert(times, breaks, times[breaks])),
            "y": np.insert(values, breaks, np.nan),
            "customdata": None if hover_values is None else np.insert(hover_values, breaks, np.nan),
        }
        # Plotly's line simplification could drop a peak.
        style = {"mode": "lines", "line": {"color": colour, "width": 1, "simplify": False}}
        self._traces.append(trace | style | {"yaxis": y} | look)

    def pointers(self, times: Floats, values: Floats, y: str, edge: float, side: str) -> None:
        """Triangles at the upper or lower `edge` of a lane, for values that lie beyond it."""
        self.line(
            times, np.full(len(times), edge), y, RED, values, name="Off the scale", mode="markers",
            marker={"symbol": f"triangle-{side}", "color": RED, "size": 8}, cliponaxis=False,
            hovertemplate="%{customdata:,.7~g}<extra></extra>",
        )  # fmt: skip

    def band(self, times: Floats, band: Floats, y: str) -> None:
        """Fill the range that was expected, and leave a hole where none was."""
        if not (known := ~(np.isnan(band[0]) | np.isnan(band[1]))).any():
            return
        low, high = band
        cuts = np.union1d(np.flatnonzero(np.diff(known)) + 1, _outages(times)).astype(int)
        stretches = [rows for rows in np.split(np.arange(len(times)), cuts) if known[rows[0]]]
        # Each outline runs out along the top and back along the bottom. NaN closes it.
        around = np.concatenate([np.r_[rows, rows[::-1], rows[0]] for rows in stretches])
        edges = np.concatenate([np.r_[high[rows], low[rows[::-1]], np.nan] for rows in stretches])
        self._bands.append({
            "name": "Expected", "x": self._axis.shown(times[around]), "y": edges, "yaxis": y,
            "mode": "none", "fill": "toself", "fillcolor": _BAND, "hoverinfo": "skip",
        })  # fmt: skip

    def level(self, value: float, y: str) -> None:
        """A red dashed line across one lane."""
        across = {"xref": "paper", "x0": 0, "x1": 1, "yref": y, "y0": value, "y1": value}
        self._shapes.append({"type": "line", "line": GUIDE | {"color": RED}, **across})

    def mark(self, time: float, text: str) -> None:
        """A dashed line through all lanes, with a text on hover."""
        x = self._axis.shown(np.array([time])).item()
        across = {"x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
        self._shapes.append({"type": "line", "line": GUIDE | {"color": INK}, **across})
        self._notes.append({
            "text": "◆", "hovertext": literal(text, 200), "x": x, "yref": "paper", "y": 0,
            "showarrow": False, "font": {"color": INK, "size": 14},
        })  # fmt: skip

    def shade(self, spans: ArrayLike, y: str | None, colour: str) -> None:
        """One outline for all spans, which stays quick where a shape for each would not."""
        if not len(spans := merged(spans, _MOST_SPANS)):
            return
        edges = [str(edge).replace("T", "_") for edge in self._axis.shown(spans.ravel())]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        self._shapes.append({
            "type": "path",
            "path": "".join(f"M{start},0V1H{end}V0Z" for start, end in pairs),
            "yref": f"{y} domain" if y else "paper",
            "fillcolor": colour,
            "line": {"color": colour, "width": 2},
            "layer": "below",
        })  # fmt: skip

    def number(self, number: int, time: float) -> None:
        if np.isfinite(time):
            self._notes.append({
                "text": f"<b>{number}</b>", "x": self._axis.shown(np.array([time])).item(),
                "yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False,
                "font": {"color": "white", "size": 11}, "bgcolor": RED, "bordercolor": "white",
                "width": 14,
            })  # fmt: skip

    def figure(self) -> Figure:
        total = sum(height + _HEADING for height, _ in self._lanes)
        top, axes, headings = total, {}, []
        for place, (height, y_axis) in enumerate(self._lanes):
            top -= _HEADING
            headings.append({
                "text": self._headings[place], "xref": "paper", "x": 0, "xanchor": "left",
                "yref": "paper", "y": top / total, "yanchor": "bottom", "showarrow": False,
                "font": {"color": INK, "size": 12},
            })  # fmt: skip
            domain = {"domain": [(top - height) / total, top / total]}
            axes[f"yaxis{place + 2}"] = _LANE_AXIS | domain | y_axis
            top -= height
        x_axis = self._axis.spec() | {"anchor": "free", "position": 0, "range": self._extent()}
        # An empty plot behind all lanes, so that a drag between two of them zooms as well.
        axes["yaxis"] = {"visible": False, "fixedrange": True}
        backdrop = {"x": self._traces[0]["x"][:1] if self._traces else [], "y": [None]}
        return chart(
            [*self._traces, *self._bands, backdrop],
            height=total + _MARGINS, xaxis=x_axis, **axes,
            shapes=self._shapes, annotations=headings + self._notes[::-1],
            margin={"l": 50, "t": 24, "b": _MARGINS - 24}, showlegend=False, hovermode="x",
        )  # fmt: skip

    def _extent(self) -> list | None:
        """Fixed, so that markers and numbers near an end add no empty time."""
        ends = [
            trace["x"][at].item() for trace in self._traces if len(trace["x"]) for at in (0, -1)
        ]
        return [min(ends), max(ends)] if len(set(ends)) > 1 else None


def _outages(times: Floats) -> list[int]:
    """Where a line must break, so that it does not bridge a gap in the readings."""
    waits = np.diff(times)
    usual = np.quantile(waits[waits > 0], 0.9) if (waits > 0).any() else np.inf
    return (np.flatnonzero(waits > 10 * usual) + 1).tolist()


def merged(spans: ArrayLike, most: int) -> Floats:
    """In order, and if there are many, joined across the gaps that are too narrow to see."""
    spans = np.asarray(spans, dtype=float).reshape(-1, 2)
    spans = spans[~np.isnan(spans).any(axis=1)]
    spans = spans[np.argsort(spans[:, 0])]
    if len(spans) <= most:
        return spans
    ends = np.maximum.accumulate(spans[:, 1])
    cuts = np.flatnonzero(spans[1:, 0] - ends[:-1] > np.ptp(spans) / most)
    return np.column_stack([spans[np.r_[0, cuts + 1], 0], ends[np.r_[cuts, -1]]])
