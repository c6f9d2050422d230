"""Merge alarms into events, which are what an operator answers."""

from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.parsing import match_columns, read_clock
from tocsin.tables.schema import machine_rows

Duration = int | str | timedelta

_COLUMNS = ["start", "end", "rows", "alarms", "peak", "score", "p_value", "reason"]
# In steps. Neighbouring rows with a longer silence between them are not one event.
_OUTAGE = 10


def events(
    result: pd.DataFrame,
    data: Any = None,
    *,
    min_duration: Duration = 1,
    quiet_period: Duration = 0,
) -> pd.DataFrame:
    """One row per event: its `start`, `end` and `peak`, and the peak's score and reason.

    Given the `data` behind the `result`, times come from its clock and machines are kept apart.
    Otherwise they are the result's index. A duration is a count of rows, or a time such as "10min".

    Parameters:
        min_duration: Shorter events are left out.
        quiet_period: Alarms with no more than this between them are one event.
    """
    model = result.attrs.get("summary", {}).get("model", {})
    frame = pd.DataFrame(index=result.index) if data is None else read_table(data)
    if len(frame) != len(result):
        raise TocsinError(f"The data has {len(frame):,} rows, but the result {len(result):,}.")
    if model.get("by") and data is None:
        raise TocsinError(f"Pass the data too: its column {model['by']!r} tells machines apart.")
    log = EventLog(model, min_duration, quiet_period)
    log.add(frame, result, result.index)
    return log.events()


class EventLog:
    """Keeps only the runs of alarms from each chunk, and merges them at the end."""

    def __init__(
        self, model: dict[str, Any], min_duration: Duration, quiet_period: Duration
    ) -> None:
        self._time, self._by = model.get("time"), model.get("by")
        self._step = model.get("step_seconds")
        self._shortest = self._measured("--min-duration", min_duration)
        self._quiet = self._measured("--quiet-period", quiet_period)
        self._runs: list[pd.DataFrame] = []
        self._rows_seen: dict[str, int] = {}

    def add(self, frame: pd.DataFrame, result: pd.DataFrame, row_names: pd.Index) -> None:
        time, by = (
            name and match_columns(list(frame), [name])[0] for name in (self._time, self._by)
        )
        stamps = frame[time].array if time else row_names.to_flat_index().array
        clock = read_clock(frame[time]) if time else None
        for machine, rows in machine_rows(frame, by).items():
            seen = self._rows_seen.get(machine, 0)
            self._rows_seen[machine] = seen + len(rows)
            positions = seen + np.arange(len(rows))
            seconds: Floats = positions * (self._step or 1.0)
            if clock is not None:
                own = pd.Series(clock[rows]).ffill().bfill().to_numpy()
                rows, seconds = rows[np.argsort(own, kind="stable")], np.sort(own)
            alarmed = result["alarm"].to_numpy()[rows]
            rows, positions, seconds = rows[alarmed], positions[alarmed], seconds[alarmed]
            alarms = result.iloc[rows][["score", "p_value", "reason"]].reset_index(drop=True)
            alarms.attrs = {}
            alarms = alarms.assign(
                machine=machine, name=frame[by].array[rows] if by else "", alarms=1,
                start=stamps[rows], end=stamps[rows], peak=stamps[rows],
                first_rows=positions, last_rows=positions,
                first_seconds=seconds, last_seconds=seconds,
            )  # fmt: skip
            if len(alarms):
                self._runs.append(self._merged(alarms))

    def events(self) -> pd.DataFrame:
        names = [f"input_{self._by}" if self._by in _COLUMNS else self._by] if self._by else []
        if not self._runs:
            return pd.DataFrame(columns=[*names, *_COLUMNS])
        runs = pd.concat(self._runs, ignore_index=True).sort_values(["machine", "first_rows"])
        merged = self._merged(runs.reset_index(drop=True))
        unit, least = self._shortest
        merged = merged[merged[f"last_{unit}"] - merged[f"first_{unit}"] + self._one(unit) >= least]
        merged = merged.assign(rows=merged["last_rows"] - merged["first_rows"] + 1)
        merged = merged.sort_values("first_seconds", kind="stable", ignore_index=True)
        return merged[["name"] * len(names) + _COLUMNS].set_axis([*names, *_COLUMNS], axis=1)

    def _merged(self, runs: pd.DataFrame) -> pd.DataFrame:
        unit, quiet = self._quiet
        between = runs[f"first_{unit}"] - runs[f"last_{unit}"].shift() - self._one(unit)
        apart = (between > quiet) & (runs["first_rows"] - runs["last_rows"].shift() > 1)
        if self._step:
            silence = runs["first_seconds"] - runs["last_seconds"].shift()
            apart |= silence > _OUTAGE * self._step + quiet * (self._step if unit == "rows" else 1)
        groups = runs.groupby((apart | (runs["machine"] != runs["machine"].shift())).cumsum())
        merged = runs.loc[groups["score"].idxmax()].reset_index(drop=True)
        for column in ("start", "first_rows", "first_seconds"):
            merged[column] = groups[column].head(1).array
        for column in ("end", "last_rows", "last_seconds"):
            merged[column] = groups[column].tail(1).array
        return merged.assign(alarms=groups["alarms"].sum().array)

    def _one(self, unit: str) -> float:
        """How long one row lasts."""
        return 1 if unit == "rows" else self._step or 0

    def _measured(self, flag: str, duration: Duration) -> tuple[str, float]:
        if str(duration).isdecimal():
            return "rows", int(str(duration))
        try:
            seconds = pd.Timedelta(duration).total_seconds()
        except ValueError:
            seconds = np.nan
        if not seconds >= 1e-3:
            raise TocsinError(f"{flag} takes a count of rows, or a time like 10min: {duration!r}.")
        if self._step is None:
            raise TocsinError(f"{flag} is a time, but the model has no clock of dates. Give rows.")
        return "seconds", seconds
