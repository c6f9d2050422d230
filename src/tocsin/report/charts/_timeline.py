"""Lanes of readings and scores over one zoomable time axis, with events shaded."""

from dataclasses import dataclass, field

import numpy as np
from plotly.graph_objects import Figure

from tocsin._types import Floats
from tocsin.report.charts._reduction import Envelope
from tocsin.report.layout import BLUE, GREEN, GUIDE, INK, MUTED, RED, Spec, chart, literal

Line = tuple[Floats, Floats]

MOST_LANES = 8
# More shaded events than this tint the whole chart, and hide the ones that matter.
MOST_SHADED = 60

_MOST_SPANS = 2_000
_LANE, _SCORE_LANE, _STRIP, _HEADING, _MARGINS = 56, 120, 12, 22, 70  # In pixels.
_LANE_AXIS: Spec = {"fixedrange": True, "tickfont": {"size": 10}, "ticklabelstandoff": 3}
_FAINT, _MIDDLING, _STRONG = (f"rgba(209,59,59,{opacity})" for opacity in (0.09, 0.17, 0.26))


def _no_spans() -> Floats:
    return np.empty((0, 2))


@dataclass(frozen=True)
class Axis:
    """If `dated`, times are seconds since 1970. Otherwise they are plain numbers."""

    dated: bool = False
    title: str = "Row"

    def shown(self, times: Floats) -> np.ndarray:
        if not self.dated:
            return times
        # As text: Plotly would shift a number into the reader's own time zone.
        stamps = np.round(times * 1e3).astype("datetime64[ms]")
        return np.datetime_as_string(stamps, unit="ms" if (times % 1).any() else "s")

    def text(self, time: float) -> str:
        if np.isnan(time):
            return "no time"
        if not self.dated:
            return f"{self.title.replace('Row', 'row')} {time:,.12g}"
        stamp = str(self.shown(np.array([time]))[0])
        return stamp.removesuffix(":00").replace("T", " ")


@dataclass(frozen=True)
class Lane:
    """A column's readings, and the spans of the events that are put down to it."""

    name: str
    line: Line
    blamed: Floats = field(default_factory=_no_spans)


@dataclass(frozen=True)
class Scores:
    line: Line
    alarms: Line
    threshold: float | None
    joined: bool = True


def timeline(
    axis: Axis,
    lanes: list[Lane],
    scores: Scores | None = None,
    *,
    events: Floats | None = None,
    labelled: Floats | None = None,
    numbered: dict[int, float] | None = None,
) -> Figure:
    """`events` and `labelled` hold a start and an end per row. `numbered` marks times."""
    stack = _Stack(axis)
    if labelled is not None and len(labelled):
        y = stack.lane("Labelled anomalous", _STRIP, visible=False)
        stack.shade(labelled, y, GREEN)
        stack.traces.append({"x": axis.shown(labelled[:1, 0]), "y": [None], "yaxis": y})
    height = _LANE * (1 if len(lanes) > 3 else 2 if len(lanes) > 1 else 3)
    for lane in lanes:
        y = stack.lane(literal(lane.name, 80), height, nticks=4, tickformat=",.6~g")
        if len(lanes) > 1:
            stack.shade(lane.blamed, y, _STRONG)
        stack.line(lane.line, y, BLUE, hovertemplate="%{y:,.7~g}<extra></extra>")
    if scores is not None:
        _add_scores(stack, scores, _SCORE_LANE * (1 if lanes else 2))
    if events is not None:
        stack.shade(events, None, _FAINT if len(lanes) > 1 else _MIDDLING)
    for number, time in (numbered or {}).items():
        stack.number(number, time)
    return stack.figure()


def timeline_name(place: int) -> str:
    return f"timeline_{place + 1}" if place else "timeline"


def timeline_caption(envelope: Envelope) -> str:
    thinned = (
        "Rows are thinned to the highest and lowest of each short stretch, so no peak is lost. "
    )
    return f"{'' if envelope.is_whole else thinned}Drag to zoom; double-click to go back."


def _add_scores(stack: "_Stack", scores: Scores, height: int) -> None:
    scale = _Scale.for_scores(scores.line[1], scores.threshold)
    heading = "Score" + (", on a compressed scale" if scale.unit else "")
    y = stack.lane(heading, height, **scale.ticks())
    dots = {"mode": "markers", "marker": {"color": MUTED, "size": 3, "opacity": 0.6}}
    alarms = {"mode": "markers", "marker": {"color": RED, "size": 5}, "cliponaxis": False}
    raised = ~np.isnan(scores.alarms[1])
    for name, (times, values), look in (
        ("Score", scores.line, {} if scores.joined else dots),
        ("Alarm", (scores.alarms[0][raised], scores.alarms[1][raised]), alarms),
    ):
        hover = f"{name} %{{customdata:.4~g}}<extra></extra>"
        stack.line((times, scale(values)), y, MUTED, values, name=name, hovertemplate=hover, **look)
    if scores.threshold is not None and np.isfinite(scores.threshold):
        level = float(scale(np.array(scores.threshold)))
        across = {"xref": "paper", "x0": 0, "x1": 1, "yref": y, "y0": level, "y1": level}
        stack.shapes.append({"type": "line", "line": GUIDE | {"color": RED}, **across})
        key = f"dashed line: threshold {scores.threshold:.4g}"
        stack.headings[-1] += f'   <span style="color:{RED}">{key}</span>'


@dataclass(frozen=True)
class _Scale:
    """Linear, or given a `unit` an asinh scale, so that one peak does not flatten the rest."""

    centre: float = 0.0
    unit: float = 0.0
    ends: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def for_scores(cls, scores: Floats, threshold: float | None) -> "_Scale":
        known = scores[np.isfinite(scores)]
        if not len(known):
            return cls()
        low = float(np.quantile(known, 0.1))
        level = np.median(known) if threshold is None else threshold
        unit = abs(level - low)
        if not 0 < unit < (known.max() - level) / 5:
            return cls()
        return cls(min(low, level), unit / 2, (min(known.min(), level), known.max()))

    def __call__(self, scores: Floats) -> Floats:
        return np.arcsinh((scores - self.centre) / self.unit) if self.unit else scores

    def ticks(self) -> Spec:
        if not self.unit:
            return {"nticks": 5}
        low, high = self(np.array(self.ends))
        offsets = self.unit * np.sinh(np.linspace(low, high, 5))
        digits = -np.floor(np.log10(np.maximum(np.abs(offsets), self.unit))).astype(int)
        values = [round(self.centre + at, n) + 0.0 for at, n in zip(offsets, digits, strict=True)]
        return {"tickvals": self(np.array(values)), "ticktext": [f"{v:,.6g}" for v in values]}


class _Stack:
    """Gathers lanes from the top down."""

    def __init__(self, axis: Axis) -> None:
        self._axis = axis
        self._lanes: list[tuple[int, Spec]] = []
        self._numbers: list[Spec] = []
        self.headings: list[str] = []
        self.traces: list[Spec] = []
        self.shapes: list[Spec] = []

    def lane(self, heading: str, height: int, **y_axis: object) -> str:
        """Returns the name of the new lane's y axis."""
        self.headings.append(f"<b>{heading}</b>")
        self._lanes.append((height, y_axis))
        return f"y{len(self._lanes) + 1}"

    def line(
        self, line: Line, y: str, colour: str, hover_values: Floats | None = None, **look: object
    ) -> None:
        """`hover_values` has the values to show on hover, if they are not those drawn."""
        times, values = line
        breaks = [] if "marker" in look else _outages(times)
        trace = {
            "x": self._axis.shown(np.insert(times, breaks, times[breaks])),
            "y": np.insert(values, breaks, np.nan),
            "customdata": None if hover_values is None else np.insert(hover_values, breaks, np.nan),
        }
        # Plotly's line simplification could drop a peak.
        style = {"mode": "lines", "line": {"color": colour, "width": 1, "simplify": False}}
        self.traces.append(trace | style | {"yaxis": y} | look)

    def shade(self, spans: Floats, y: str | None, colour: str) -> None:
        """One outline for all spans, which stays quick where a shape for each would not."""
        if not len(spans := _merged(spans)):
            return
        edges = [str(edge).replace("T", "_") for edge in self._axis.shown(spans.ravel())]
        pairs = zip(edges[::2], edges[1::2], strict=True)
        self.shapes.append({
            "type": "path",
            "path": "".join(f"M{start},0V1H{end}V0Z" for start, end in pairs),
            "yref": f"{y} domain" if y else "paper",
            "fillcolor": colour,
            "line": {"color": colour, "width": 2},
            "layer": "below",
        })  # fmt: skip

    def number(self, number: int, time: float) -> None:
        if np.isfinite(time):
            self._numbers.append({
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
                "text": self.headings[place], "xref": "paper", "x": 0, "xanchor": "left",
                "yref": "paper", "y": top / total, "yanchor": "bottom", "showarrow": False,
                "font": {"color": INK, "size": 12},
            })  # fmt: skip
            domain = {"domain": [(top - height) / total, top / total]}
            axes[f"yaxis{place + 2}"] = _LANE_AXIS | domain | y_axis
            top -= height
        x_axis = {
            "type": "date" if self._axis.dated else "linear",
            "title": None if self._axis.dated else literal(self._axis.title),
            "hoverformat": "%Y-%m-%d %H:%M:%S" if self._axis.dated else ",.12~g",
            "anchor": "free", "position": 0, "showgrid": False, "ticks": "outside",
            "showline": True, "linecolor": MUTED, "tickcolor": MUTED, "exponentformat": "none",
            "separatethousands": True, "range": self._extent(),
        }  # fmt: skip
        # An empty plot behind all lanes, so that a drag between two of them zooms as well.
        axes["yaxis"] = {"visible": False, "fixedrange": True}
        backdrop = {"x": self.traces[0]["x"][:1], "y": [None]}
        return chart(
            [*self.traces, backdrop], plot_bgcolor="rgba(0,0,0,0)",
            height=total + _MARGINS, xaxis=x_axis, **axes,
            shapes=self.shapes, annotations=headings + self._numbers[::-1],
            margin={"l": 50, "t": 24, "b": _MARGINS - 24}, showlegend=False, hovermode="x",
        )  # fmt: skip

    def _extent(self) -> list | None:
        """Fixed, so that markers and numbers near an end add no empty time."""
        ends = [trace["x"][at].item() for trace in self.traces if len(trace["x"]) for at in (0, -1)]
        return [min(ends), max(ends)] if len(set(ends)) > 1 else None


def _outages(times: Floats) -> list[int]:
    """Where a line must break, so that it does not bridge a gap in the readings."""
    waits = np.diff(times)
    usual = np.quantile(waits[waits > 0], 0.9) if (waits > 0).any() else np.inf
    return (np.flatnonzero(waits > 10 * usual) + 1).tolist()


def _merged(spans: Floats) -> Floats:
    """In order, and if there are many, joined across the gaps that are too narrow to see."""
    spans = spans[~np.isnan(spans).any(axis=1)]
    spans = spans[np.argsort(spans[:, 0])]
    if len(spans) <= _MOST_SPANS:
        return spans
    ends = np.maximum.accumulate(spans[:, 1])
    cuts = np.flatnonzero(spans[1:, 0] - ends[:-1] > np.ptp(spans) / _MOST_SPANS)
    return np.column_stack([spans[np.r_[0, cuts + 1], 0], ends[np.r_[cuts, -1]]])
