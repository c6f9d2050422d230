"""The charts of a run's readings, and which of them shows a given event."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tocsin.model.summary import RunSummary
from tocsin.report.charts import (
    MOST_LANES,
    MOST_SHADED,
    Lane,
    Scores,
    timeline,
    timeline_caption,
    timeline_name,
)
from tocsin.report.layout import MOST_TABLE_ROWS, Card, Zoom, short_names
from tocsin.report.pages._recording import (
    ALARM_SCORE,
    FIRST_COLUMN,
    MOST_CHARTS,
    MOST_NUMBERED,
    SCORE,
    Recording,
)
from tocsin.report.pages._verdict import Verdict


class _Chart(NamedTuple):
    name: str
    machine: str
    columns: list[str]


class Timelines:
    """Draws these `machines`, each with the columns of its strongest events."""

    def __init__(
        self, run: Recording, verdict: Verdict, summary: RunSummary, machines: list[str]
    ) -> None:
        self._run, self._marks = run, _marks(run, verdict, summary)
        self._thresholds = summary.thresholds or {"": run.model.calibration.threshold}
        numeric = run.readings.numeric.tolist() if run.in_time else []
        self._numeric = [run.readings.names[at] for at in numeric]
        self.machines = machines
        pairs = [(key, columns) for key in self.machines for columns in self._columns(key, summary)]
        self._charts = [_Chart(timeline_name(place), *pair) for place, pair in enumerate(pairs)]

    def panels(self) -> Iterator[Card]:
        names = short_names((self._run.machines[chart.machine].name for chart in self._charts), 80)
        return map(self._panel, self._charts, names)

    def whole(self, key: str) -> Zoom | None:
        return self.zoom(key, None, -np.inf, np.inf)

    def zoom(self, key: str, column: str | None, start: float, end: float) -> Zoom | None:
        """The stretch, with enough on each side to show what is usual. None if it is not drawn."""
        names = [
            chart.name
            for chart in self._charts
            if chart.machine == key and (column in chart.columns or column not in self._numeric)
        ]
        if not names or np.isnan(end - start) or not len(times := self._run.machines[key].times):
            return None
        margin = max(end - start, 100 * np.ptp(times) / max(len(times), 2_000))
        ends = np.clip([start - margin, end + margin], times[0], times[-1])
        return Zoom(names[0], *self._run.readings.axis.shown(ends).tolist())

    def _columns(self, key: str, summary: RunSummary) -> list[list[str]]:
        """The lanes of each of a machine's charts."""
        run, places = self._run, {name: at for at, name in enumerate(self._numeric)}
        events = run.events["column"][run.events["machine"] == key]
        changes = (one.column for one in summary.new_normals or () if run.key_of(one) == key)
        blamed = list(dict.fromkeys(name for name in (*events, *changes) if name in places))
        others = sorted(places.keys() - blamed, key=lambda name: (-run.blamed[name], places[name]))
        most = MOST_LANES * (1 if run.model.n_machines > 1 else MOST_CHARTS)
        drawn = (blamed + others)[: min(most, max(MOST_LANES, len(blamed)))]
        starts = range(0, max(1, len(drawn)), MOST_LANES)
        return [sorted(drawn[at : at + MOST_LANES], key=places.__getitem__) for at in starts]

    def _panel(self, chart: _Chart, name: str) -> Card:
        run, machine = self._run, self._run.machines[chart.machine]
        events = run.events[run.events["machine"] == chart.machine]
        elsewhere = events["column"].isin(self._numeric) & ~events["column"].isin(chart.columns)
        events = events if run.model.by else events[~elsewhere]
        shaded = events.head(MOST_SHADED)
        spans, lanes = shaded[["start", "end"]].to_numpy(), []
        for column in chart.columns:
            at = FIRST_COLUMN + run.readings.names.index(column)
            lanes.append(Lane(
                column, *machine.envelope.line(at), machine.envelope.band(at),
                limits=(run.model.limits_by_column or {}).get(column, ()),
                blamed=spans[(shaded["column"] == column).to_numpy(bool)],
            ))  # fmt: skip
        times, values, _, alarms = machine.envelope.with_alarms(SCORE, ALARM_SCORE)
        threshold, marks = self._thresholds.get(chart.machine), self._marks[chart.machine]
        drawn = "threshold when fitted" if run.model.adapt else "threshold"
        figure = timeline(
            run.readings.axis, lanes, Scores(times, values, alarms, threshold, run.in_time, drawn),
            events=spans, changed=machine.changed.spans, labelled=machine.labelled.spans,
            numbered={at + 1: peak for at, peak in shaded["peak"].items() if at < MOST_NUMBERED},
            marks=marks[:MOST_SHADED], set_aside=machine.excluded.spans,
        )  # fmt: skip
        caption = ["Red dots are alarms."]
        if len(events):
            which = f"The {len(shaded)} strongest events" if len(shaded) < len(events) else "Events"
            caption = [f"{which} are shaded; numbers are as in the table."]
            caption += ["The darker patch is the column most out of line."] * (len(lanes) > 1)
        if machine.changed:
            caption.append("During a change, the band spans both the old level and the new.")
        if machine.excluded:
            caption.append("Grey periods are excluded.")
        if marks:
            what = "a change became the new normal" if run.model.adapt else "the flood began"
            caption.append(f"A dashed upright marks where {what}.")
        if len(lanes) < len(self._numeric):
            caption.append(f"This chart has {len(lanes)} of {len(self._numeric):,} columns.")
        caption.append(timeline_caption(lanes, thinned=not machine.envelope.is_whole))
        title = "What happened" if run.in_time else "Scores against the threshold"
        if run.model.by:
            title += f": {name}"
        title = title if run.model.by or chart == self._charts[0] else "More columns that alarmed"
        caption = caption if chart == self._charts[0] else []
        return Card(chart.name, title, " ".join(caption), figure, wide=True)


def _marks(
    run: Recording, verdict: Verdict, summary: RunSummary
) -> dict[str, list[tuple[float, str]]]:
    """By machine, the moments to mark: where a flood began, or a new normal was taken."""
    marks = defaultdict(list)
    for key, flood in verdict.floods.items():
        marks[key].append((run.time_of(flood.onset), "The alarms began here"))
    for change in (summary.new_normals or [])[:MOST_TABLE_ROWS]:
        marks[run.key_of(change)].append((run.time_of(change), f"New normal: {change}"))
    return marks
