"""Lanes of readings and scores over one zoomable time axis, with events shaded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from plotly.graph_objects import Figure

from tocsin._types import Floats
from tocsin.report.charts._reduction import Envelope
from tocsin.report.charts._stack import Axis, Line, Stack
from tocsin.report.layout import AMBER, BLUE, MUTED, RED, Spec, literal

MOST_LANES = 8
# More shaded events than this tint the whole chart, and hide the ones that matter.
MOST_SHADED = 60

_LANE, _SCORE_LANE, _STRIP = 64, 120, 12  # In pixels.
_FAINT, _MIDDLING, _STRONG = (f"rgba(209,59,59,{opacity})" for opacity in (0.09, 0.17, 0.26))


def _no_spans() -> Floats:
    return np.empty((0, 2))


@dataclass(frozen=True)
class Lane:
    """A column's readings, the events blamed on it, and the lows and highs expected of it."""

    name: str
    line: Line
    blamed: Floats = field(default_factory=_no_spans)
    band: Floats | None = None
    limits: tuple[float | None, ...] = ()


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
    changes: Iterable[tuple[float, str]] = (),
) -> Figure:
    """`events` and `labelled` hold a start and an end per row. The others mark times."""
    stack = Stack(axis)
    if labelled is not None and len(labelled):
        y = stack.lane("Labelled anomalous", _STRIP, visible=False)
        stack.shade(labelled, y, AMBER)
        stack.traces.append({"x": axis.shown(labelled[:1, 0]), "y": [None], "yaxis": y})
    height = _LANE * (1 if len(lanes) > 3 else 2 if len(lanes) > 1 else 3)
    for lane in lanes:
        y = stack.lane(literal(lane.name, 80), height, nticks=4, tickformat=",.6~g")
        if len(lanes) > 1:
            stack.shade(lane.blamed, y, _STRONG)
        stack.line(lane.line, y, BLUE, hovertemplate="%{y:,.7~g}<extra></extra>")
        if lane.band is not None:
            stack.band(lane.line, lane.band, y)
        for limit in _limits_in_view(lane):
            stack.level(limit, y)
    if scores is not None:
        _add_scores(stack, scores, _SCORE_LANE * (1 if lanes else 2))
    if events is not None:
        stack.shade(events, None, _FAINT if len(lanes) > 1 else _MIDDLING)
    for number, time in (numbered or {}).items():
        stack.number(number, time)
    for time, text in changes:
        stack.mark(time, text)
    return stack.figure()


def timeline_name(place: int) -> str:
    return f"timeline_{place + 1}" if place else "timeline"


def timeline_caption(envelope: Envelope, lanes: Sequence[Lane] = ()) -> str:
    banded = any(lane.band is not None and not np.isnan(lane.band).all() for lane in lanes)
    band = "The green band is the range that was expected. " * banded
    band += "A red dashed line on a column is its limit. " * any(map(_limits_in_view, lanes))
    thinned = "Rows are thinned to the highest and lowest of each short stretch. "
    return f"{band}{'' if envelope.is_whole else thinned}Drag to zoom; double-click to go back."


def _limits_in_view(lane: Lane) -> list[float]:
    """Those that the readings reach. Drawing a distant one would flatten them."""
    values, limits = lane.line[1], (limit for limit in lane.limits if limit is not None)
    return [limit for limit in limits if (values <= limit).any() and (values >= limit).any()]


def _add_scores(stack: Stack, scores: Scores, height: int) -> None:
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
        stack.level(float(scale(np.array(scores.threshold))), y)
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
