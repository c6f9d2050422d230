"""The one chart of readings: lanes over a zoomable time axis, for reports and the console."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from tocsin._types import Bools, Floats
from tocsin.metrics.base import runs
from tocsin.report.charts._axis import Axis
from tocsin.report.charts._reduction import Envelope
from tocsin.report.charts._scales import ScoreScale, usual_range
from tocsin.report.charts._stack import Stack
from tocsin.report.layout import AMBER, BLUE, MUTED, PURPLE, RED, Spec, literal, short_names

MOST_LANES = 8
# More shaded events than this tint the whole chart, and hide the ones that matter.
MOST_SHADED = 60

_MOST_POINTS = 16_384
_THINNED_BUCKETS = 2_048
_LONGEST_NAME = 48  # As much as a phone shows.
_LANE, _SCORE_LANE, _STRIP = 64, 120, 12  # In pixels.
_FAINT, _MIDDLING, _STRONG = (f"rgba(209,59,59,{opacity})" for opacity in (0.09, 0.17, 0.26))
_SET_ASIDE = "rgba(91,104,117,0.2)"
_ALARM: Spec = {"mode": "markers", "marker": {"color": RED, "size": 5}, "cliponaxis": False}
_HOVER = "%{y:,.7~g}<extra></extra>"


@dataclass(frozen=True)
class Lane:
    """One column's readings, in time order.

    `band` stacks the lows and the highs that were expected. `alarms` get a red dot, and `blamed`
    has the start and end of each event that names this column.
    """

    name: str
    times: Floats
    values: Floats
    band: Floats | None = None
    alarms: Bools | None = None
    limits: tuple[float | None, ...] = ()
    blamed: ArrayLike = ()
    heading_for: float | None = None  # A limit that is shown though no reading has reached it.


@dataclass(frozen=True)
class Scores:
    """The lowest lane. The rows of a table are not `joined` by a line.

    An adapting threshold moves, so `threshold_name` says which of its values is drawn.
    """

    times: Floats
    values: Floats
    alarms: Bools
    threshold: float | None
    joined: bool = True
    threshold_name: str = "threshold"


def spans_of(times: Floats, flags: Bools) -> Floats:
    """The first and the last time of each run of flagged rows."""
    starts, stops = runs(flags)
    return np.column_stack([times[starts], times[stops - 1]])


def timeline(
    axis: Axis,
    lanes: Sequence[Lane],
    scores: Scores | None = None,
    *,
    events: ArrayLike = (),
    changed: ArrayLike = (),
    set_aside: ArrayLike = (),
    labelled: ArrayLike = (),
    numbered: Mapping[int, float] | None = None,
    marks: Iterable[tuple[float, str]] = (),
) -> Figure:
    """Draw lanes of any length. Each kind of period is a list of starts and ends.

    `events` are shaded red and `set_aside` grey. `changed` and `labelled` get a strip each.
    `numbered` times get their number, and `marks` a dashed upright with a text on hover.
    """
    stack = Stack(axis)
    stack.strip("Labelled anomalous", _STRIP, labelled, AMBER)
    stack.strip("Changed, but no longer alarming", _STRIP, changed, PURPLE)
    height = _LANE * (1 if len(lanes) > 3 else 2 if len(lanes) > 1 else 3)
    names = short_names([lane.name for lane in lanes], _LONGEST_NAME)
    for lane, name in zip(lanes, names, strict=True):
        y = _add_readings(stack, _thinned(lane), name, height)
        if len(lanes) > 1:
            stack.shade(lane.blamed, y, _STRONG)
    if scores is not None:
        _add_scores(stack, scores, _SCORE_LANE * (1 if lanes else 2))
    stack.shade(set_aside, None, _SET_ASIDE)
    stack.shade(events, None, _FAINT if len(lanes) > 1 else _MIDDLING)
    for number, time in (numbered or {}).items():
        stack.number(number, time)
    for time, text in marks:
        stack.mark(time, text)
    return stack.figure()


def timeline_name(place: int) -> str:
    return f"timeline_{place + 1}" if place else "timeline"


def timeline_caption(lanes: Sequence[Lane] = (), *, thinned: bool = False) -> str:
    """The key to a chart of these lanes. They may have been `thinned` on their way here."""
    sentences = []
    if any(lane.band is not None and not np.isnan(lane.band).all() for lane in lanes):
        sentences.append(
            "Inside the green band, one reading alone does not alarm, but a shift that lasts or a "
            "stuck value can. The ± in a reason is one spread, so the band is several times wider."
        )
    if any(_off_scale(lane.values).any() for lane in lanes):
        sentences.append("A triangle stands for a value that is off the scale.")
    if thinned or any(len(lane.times) > _MOST_POINTS for lane in lanes):
        sentences.append("Rows are thinned to the highest and lowest of each short stretch.")
    return " ".join(sentences)


def _thinned(lane: Lane) -> Lane:
    if len(lane.times) <= _MOST_POINTS:
        return lane
    alarmed = np.where(False if lane.alarms is None else lane.alarms, lane.values, np.nan)
    envelope = Envelope(2, _THINNED_BUCKETS)
    band = None if lane.band is None else np.stack([lane.band] * 2, axis=2)
    envelope.add(lane.times, np.column_stack([lane.values, alarmed]), band)
    times, values, band, alarms = envelope.with_alarms(0, 1)
    return replace(lane, times=times, values=values, band=band, alarms=alarms)


def _off_scale(values: Floats) -> Bools:
    low, high = usual_range(values)
    return (values < low) | (values > high)


def _add_readings(stack: Stack, lane: Lane, name: str, height: int) -> str:
    times, values = lane.times, lane.values
    least, most = usual_range(values)
    # An open side, or a very wide band, must not flatten the readings either.
    margin = (most - least or abs(most) or 1) / 2
    band = None if lane.band is None else lane.band.clip(least - margin, most + margin)
    edges = [least, most] if band is None else [least, most, *band[:, ~np.isnan(values)].ravel()]
    edges += [] if lane.heading_for is None else [lane.heading_for]
    low, high = np.fmin.reduce(edges), np.fmax.reduce(edges)
    padding = (high - low) / 8 or margin
    low, high, off_scale = low - padding, high + padding, _off_scale(values)
    fixed = {"range": [low, high]} if off_scale.any() or lane.heading_for is not None else {}
    y = stack.lane(
        literal(name, 200), height, nticks=4 + height // 100, tickformat=",.6~g", **fixed
    )
    stack.line(times, values, y, BLUE, hovertemplate=_HOVER, name=literal(name, 200))
    if band is not None:
        stack.band(times, np.where(np.isnan(values), np.nan, band), y)
    if lane.alarms is not None and (dots := lane.alarms & ~off_scale).any():
        stack.line(times[dots], values[dots], y, RED, name="Alarm", hoverinfo="skip", **_ALARM)
    for side, edge, beyond in (("up", high, values > most), ("down", low, values < least)):
        if beyond.any():
            stack.pointers(times[beyond], values[beyond], y, edge, side)
            farthest = values[beyond].max() if side == "up" else values[beyond].min()
            stack.remark(f"{side} to {farthest:,.6g}")
    limits = [limit for limit in lane.limits if limit is not None and np.isfinite(limit)]
    reached = [at for at in limits if (values <= at).any() and (values >= at).any()]
    if shown := [at for at in limits if at in reached or at == lane.heading_for]:
        for limit in shown:
            if low <= limit <= high:
                stack.level(limit, y)
        stack.remark(" and ".join(f"limit {limit:,.10g}" for limit in shown))
    return y


def _add_scores(stack: Stack, scores: Scores, height: int) -> None:
    lane = _thinned(Lane("", scores.times, scores.values, alarms=scores.alarms))
    scale = ScoreScale.for_scores(lane.values, scores.threshold)
    y = stack.lane("Score" + (", compressed" if scale.unit else ""), height, **scale.ticks())
    dots = {"mode": "markers", "marker": {"color": MUTED, "size": 3, "opacity": 0.6}}
    for name, rows, look in (
        ("Score", slice(None), {} if scores.joined else dots),
        ("Alarm", lane.alarms, _ALARM),
    ):
        times, values = lane.times[rows], lane.values[rows]
        hover = f"{name} %{{customdata:.4~g}}<extra></extra>"
        stack.line(times, scale(values), y, MUTED, values, name=name, hovertemplate=hover, **look)
    if scores.threshold is not None and np.isfinite(scores.threshold):
        stack.level(float(scale(np.array(scores.threshold))), y)
        stack.remark(f"{scores.threshold_name} {scores.threshold:.4g}")
