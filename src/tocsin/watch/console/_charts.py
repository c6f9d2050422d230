"""Which readings a page draws."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from plotly.graph_objects import Figure

from tocsin.report.charts import MOST_LANES, Axis, Lane, Scores, timeline, timeline_caption
from tocsin.watch.console._readings import Recording
from tocsin.watch.store import CONTEXT_STEPS, Feed, Incident, Machine, Store

_LATEST_STEPS = 600


@dataclass(frozen=True)
class Chart:
    """`columns` counts those that it could have drawn."""

    figure: Figure
    caption: str
    columns: int


def machine_chart(
    store: Store, feed: Feed, machine: Machine, incidents: list[Incident], page: int
) -> Chart | None:
    """Its latest readings. `incidents` are its own, with the newest first."""
    if not machine.recent:
        return None
    start = min(machine.recent) - _LATEST_STEPS * (machine.step or 60)
    recording = Recording.read(store, feed, machine, start, max(machine.recent))
    shown = [incident for incident in incidents if incident.is_open or incident.last >= start]
    return _of_one(feed, recording, shown, page)


def incident_chart(store: Store, incident: Incident, members: list[Incident]) -> Chart | None:
    shown = max(members, key=lambda member: member.score or 0, default=incident)
    if (machine := store.machine(shown.machine_id)) is None:
        return None
    feed, context = store.feeds()[machine.monitor], CONTEXT_STEPS * (machine.step or 60)
    recording = Recording.read(store, feed, machine, shown.start - context, shown.last + context)
    return _of_one(feed, recording, [shown], 1)


def _of_one(feed: Feed, recording: Recording, incidents: list[Incident], page: int) -> Chart | None:
    columns = recording.columns(name for incident in incidents for name in incident.columns)
    drawn = columns[(page - 1) * MOST_LANES : page * MOST_LANES]
    if not drawn and not recording.score_lane():
        return None
    lanes = [recording.lane(name, name, incidents) for name in drawn]
    events = [recording.span(incident) for incident in incidents if incident.kind != "forecast"]
    return _chart(feed, lanes, recording.score_lane(), events, len(columns))


def _chart(
    feed: Feed,
    lanes: list[Lane],
    scores: Scores | None,
    events: Iterable[tuple[float, float]],
    columns: int,
) -> Chart:
    axis = Axis(dated=True, zoned=feed.zoned)
    figure = timeline(axis, lanes, scores, events=np.array(list(events)))
    figure.update_layout(uirevision="kept")  # A zoom outlasts the page's refresh.
    return Chart(figure, timeline_caption(lanes), columns)
