"""The table of a run's events: its incidents, with their times as the data wrote them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tocsin._feedback import listing
from tocsin._types import Bools, Ints
from tocsin.errors import TocsinError
from tocsin.model.summary import ModelSummary
from tocsin.runtime._incidents import AlarmRun, Alarms, IncidentState, IncidentTracker
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import (
    Duration,
    Span,
    Wanted,
    filled_times,
    find_columns,
    match_columns,
    read_clock,
)
from tocsin.tables.schema import By, as_by, by_columns, machine_rows

_COLUMNS = ["start", "end", "rows", "alarms", "peak", "score", "p_value", "reason"]


def events(
    result: pd.DataFrame,
    data: Any = None,
    *,
    min_duration: Duration = 1,
    quiet_period: Duration = 0,
) -> pd.DataFrame:
    """One row per event: its `start`, `end` and `peak`, and the peak's score and reason.

    An event is a run of alarms, and lasts for as long as rows are "changed".

    Given the `data` behind the `result`, times come from its clock and machines are kept apart.
    Otherwise they are the result's index. A duration is a count of rows, or a time such as "10min".

    Parameters:
        min_duration: Shorter events are left out.
        quiet_period: Alarms with no more than this between them are one event.
    """
    model = result.attrs.get("summary", {}).get("model", result.attrs)
    time, by, step = (model.get(name) for name in ("time", "by", "step_seconds"))
    steps = model.get("fleet", {}).get("step_seconds")
    reading = ReadOptions(wanted=Wanted(features=()))
    frame = pd.DataFrame(index=result.index) if data is None else read_table(data, reading)
    if len(frame) != len(result):
        raise TocsinError(f"The data has {len(frame):,} rows, but the result {len(result):,}.")
    if by and data is None:
        raise TocsinError(f"Pass the data too: its machines are in {listing(by_columns(by))}.")
    log = EventLog(time, by, step, min_duration, quiet_period, steps)
    log.add(frame, result, result.index)
    return log.events()


class _Event(NamedTuple):
    incident: AlarmRun
    machine: list[Any]
    start: Any
    end: Any
    peak: Any
    column: int


class EventLog:
    """Takes a run chunk by chunk. `time` and `by` are columns, and `step` is in seconds.

    `steps` has each machine's own, where they differ.
    """

    def __init__(
        self,
        time: str | None,
        by: By,
        step: float | None,
        min_duration: Duration = 1,
        quiet_period: Duration = 0,
        steps: Mapping[str, float | None] | None = None,
    ) -> None:
        self._time, self._by, self._step, self._steps = time, by_columns(by), step, steps or {}
        self._shortest = self._measured("`min_duration`", min_duration)
        self._quiet = self._measured("`quiet_period`", quiet_period)
        self._states: dict[str, IncidentState] = {}
        self._changed: dict[str, bool] = {}
        self._events: dict[tuple[str, int], _Event] = {}

    @classmethod
    def of(cls, model: ModelSummary, min_duration: Duration, quiet_period: Duration) -> Self:
        steps = model.fleet.step_seconds if model.fleet else None
        return cls(model.time, model.by, model.step_seconds, min_duration, quiet_period, steps)

    def add(
        self,
        frame: pd.DataFrame,
        result: pd.DataFrame,
        row_names: pd.Index,
        blamed: Ints | None = None,
    ) -> None:
        """`blamed` has the position of the column behind each row's alarm."""
        time = self._time and match_columns(list(frame), [self._time])[0]
        by = find_columns(frame, self._by)
        stamps = frame[time].array if time else row_names.to_flat_index().array
        clock, reasons = read_clock(frame[time]) if time else None, result["reason"].array
        alarms, scores, p_values = (result[own].to_numpy() for own in ("alarm", "score", "p_value"))
        for key, rows in machine_rows(frame, as_by(by)).items():
            state, step = self._states.get(key, IncidentState()), self._steps.get(key, self._step)
            seconds = (state.rows + np.arange(len(rows), dtype=np.float64)) * (step or 1.0)
            if clock is not None:
                own = filled_times(clock[rows])
                rows, seconds = rows[np.argsort(own, kind="stable")], np.sort(own)
            reason = reasons.take(rows).__getitem__
            away = self._away(key, result["status"].iloc[rows]) if "status" in result else None
            changed, self._states[key] = IncidentTracker(self._quiet, step).advance(
                key,
                state,
                Alarms(seconds, alarms[rows], scores[rows], p_values[rows], reason, away),
            )
            machine = [frame[name].iloc[rows[0]] for name in by]
            for incident in changed:
                event = self._events.get((key, incident.first_row))
                marks = {
                    "start": incident.first_row,
                    "end": incident.last_row,
                    "peak": incident.peak_row,
                }
                here = {
                    mark: rows[at - state.rows] for mark, at in marks.items() if at >= state.rows
                }
                known: dict[str, Any] = {mark: stamps[row] for mark, row in here.items()}
                if "peak" in here:
                    known["column"] = -1 if blamed is None else blamed[here["peak"]]
                self._events[key, incident.first_row] = (
                    event._replace(incident=incident, **known)
                    if event
                    else _Event(incident, machine, **known)
                )

    def _away(self, key: str, status: pd.Series) -> Bools:
        """The rows that are changed. One that could not be scored does not end a change."""
        marks = np.where(status == "unscored", np.nan, status == "changed")
        away = pd.Series(np.append(self._changed.get(key, False), marks)).ffill().to_numpy() == 1
        self._changed[key] = bool(away[-1])
        return away[1:]

    def events(self, *, with_column: bool = False) -> pd.DataFrame:
        names = [f"input_{name}" if name in _COLUMNS else name for name in self._by]
        ordered = sorted(self._events.items(), key=lambda item: (item[1].incident.start, item[0]))
        table = [
            (
                *machine, start, end, own.last_row - own.first_row + 1, own.alarms,
                peak, own.score, own.p_value, own.reason, *[column] * with_column,
            )
            for (key, _), (own, machine, start, end, peak, column) in ordered
            if self._lasts(own, self._steps.get(key, self._step))
        ]  # fmt: skip
        return pd.DataFrame(table, columns=[*names, *_COLUMNS, *["blamed"] * with_column])

    def _lasts(self, incident: AlarmRun, step: float | None) -> bool:
        if self._shortest.timed:
            return incident.end - incident.start + (step or 0) >= self._shortest.length
        return incident.last_row - incident.first_row + 1 >= self._shortest.length

    def _measured(self, name: str, duration: Duration) -> Span:
        if (span := Span.parse(duration, name)).timed and self._step is None:
            raise TocsinError(f"{name} is a time, but the model has no clock of dates. Give rows.")
        return span
