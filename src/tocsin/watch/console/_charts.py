"""Which readings a page draws."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from tocsin.report.charts import MOST_LANES, Axis, Lane, Scores, timeline, timeline_caption
from tocsin.tables.parsing import match_columns
from tocsin.watch.console._readings import MachineReadings
from tocsin.watch.incidents import WorkPlan
from tocsin.watch.settings import MonitorSettings
from tocsin.watch.store import CONTEXT_STEPS, Feed, Incident, Machine, Store

_LATEST_STEPS = 600
_USUAL_STEP = 60
# A group's chart is about who moved first, so it stays near the start.
_STEPS_BEFORE, _STEPS_AFTER = 60, 120


@dataclass(frozen=True)
class Chart:
    """`columns` counts those that it could have drawn."""

    figure: Figure
    caption: str
    columns: int


def schedule_of(store: Store, feed: Feed, monitors: Mapping[str, MonitorSettings]) -> WorkPlan:
    keywords = monitors[feed.monitor].keywords if feed.monitor in monitors else {}
    return WorkPlan(store.planned(), feed, keywords.get("timezone"))


class Charts:
    """`monitors` are the settings, which have the limits and the time zones."""

    def __init__(self, store: Store, monitors: Mapping[str, MonitorSettings]) -> None:
        self._store, self._monitors, self._feeds = store, monitors, store.feeds()

    def of_machine(self, machine: Machine, incidents: list[Incident], page: int) -> Chart | None:
        """Its latest readings. `incidents` are its own, with the newest first."""
        if not machine.recent:
            return None
        start = min(machine.recent) - _LATEST_STEPS * (machine.step or _USUAL_STEP)
        shown = [incident for incident in incidents if incident.is_open or incident.last >= start]
        return self._of_one(self._recording(machine, start, max(machine.recent)), shown, page)

    def of_incident(self, incident: Incident) -> Chart | None:
        if incident.parts:
            suspects = enumerate(incident.suspects[:MOST_LANES], 1)
            places = [(f"{at}. ", each.machine_id, each.column) for at, each in suspects]
            return self.side_by_side(incident, places)
        if (machine := self._store.machine(incident.machine_id)) is None:
            return None
        step = machine.step or _USUAL_STEP
        before = _LATEST_STEPS if incident.kind == "forecast" else CONTEXT_STEPS
        stretch = incident.start - before * step, incident.last + CONTEXT_STEPS * step
        return self._of_one(self._recording(machine, *stretch), [incident], 1)

    def side_by_side(
        self, incident: Incident, places: Iterable[tuple[str, int | None, str | None]]
    ) -> Chart | None:
        """A lane for each prefix, machine and column, around the start of the incident."""
        lanes, recordings = [], []
        step = incident.step or _USUAL_STEP
        start = incident.start - _STEPS_BEFORE * step
        end = incident.start + _STEPS_AFTER * step
        for prefix, machine_id, column in places:
            if (machine := self._store.machine(machine_id)) is None:
                continue
            margin = 10 * max((machine.step or 0) - step, 0)  # A slower feed needs a few rows too.
            recording = self._recording(machine, start - margin, end + margin)
            if columns := recording.columns([column or ""]):
                incidents = self._store.incidents_of(machine.id)
                title = f"{prefix}{machine.name or machine.monitor}: {columns[0]}"
                title += f" ({machine.monitor})" if len(self._feeds) > 1 and machine.name else ""
                lanes.append(self._lane(recording, columns[0], title, incidents))
                recordings.append(recording)
        if not lanes:
            return None
        return self._chart(recordings, lanes, None, marks=[(incident.start, "The start")])

    def _recording(self, machine: Machine, start: float, end: float) -> MachineReadings:
        return MachineReadings.read(self._store, self._feeds[machine.monitor], machine, start, end)

    def _of_one(
        self, recording: MachineReadings, incidents: list[Incident], page: int
    ) -> Chart | None:
        columns = recording.columns(name for incident in incidents for name in incident.columns)
        drawn = columns[(page - 1) * MOST_LANES : page * MOST_LANES]
        if not drawn and not recording.score_lane():
            return None
        lanes = [self._lane(recording, name, name, incidents) for name in drawn]
        chart = self._chart(
            [recording], lanes, recording.score_lane(), changed=recording.changed(incidents),
            events=[recording.span(incident) for incident in incidents],
        )  # fmt: skip
        return replace(chart, columns=len(columns))

    def _lane(
        self, recording: MachineReadings, column: str, title: str, incidents: list[Incident]
    ) -> Lane:
        settings = self._monitors.get(recording.machine.monitor)
        limits = (settings.keywords.get("limits") if settings else None) or {}
        lane = recording.lane(column, title, incidents)
        (key,) = match_columns(list(limits), [column])
        lane = replace(lane, limits=tuple(limits.get(key, ())))
        finite = [limit for limit in lane.limits if limit is not None and np.isfinite(limit)]
        if finite and any(e.kind == "forecast" and column in e.columns for e in incidents):
            latest = lane.values[np.isfinite(lane.values)][-1:].sum()
            return replace(lane, heading_for=min(finite, key=lambda limit: abs(limit - latest)))
        return lane

    def _chart(
        self,
        recordings: list[MachineReadings],
        lanes: list[Lane],
        scores: Scores | None,
        events: ArrayLike = (),
        changed: ArrayLike = (),
        marks: Iterable[tuple[float, str]] = (),
    ) -> Chart:
        start = min(recording.times[0] for recording in recordings)
        end = max(recording.times[-1] for recording in recordings)
        planned = {
            period
            for machine in (recording.machine for recording in recordings)
            for schedule in [schedule_of(self._store, self._feeds[machine.monitor], self._monitors)]
            for period in schedule.periods(machine, start, end)
        }
        notes = [(max(period.start, start), period.note) for period in planned if period.note]
        figure = timeline(
            Axis(dated=True, zoned=self._feeds[recordings[0].machine.monitor].zoned),
            lanes,
            scores,
            events=events,
            changed=changed,
            set_aside=[(period.start, period.end) for period in planned],
            marks=[*marks, *sorted(notes)[-MOST_LANES:]],
        )
        figure.update_layout(uirevision="kept")  # A zoom outlasts the page's refresh.
        caption = timeline_caption(lanes) + (" Grey is planned work." if planned else "")
        return Chart(figure, caption, len(lanes))
