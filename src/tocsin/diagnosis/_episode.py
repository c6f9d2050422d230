"""The rows' times, and the stretch of them that is to be explained."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, notice
from tocsin._types import Bools, Floats
from tocsin.errors import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.parsing import AmbiguousSpelling, Clock, holds_times, read_clock
from tocsin.tables.volumes import true_times, wall_times, written_zone

DAY = 86_400.0
# The start may be given this many seconds late.
LATE_START = 120.0


@dataclass(frozen=True)
class Episode:
    """Each row's time, or NaN. The rows from `start` to `end` are compared with those before.

    If `dated`, times are seconds since 1970, and are shown in `zone` if there is one.
    """

    times: Floats
    start: float
    end: float
    dated: bool
    zone: str | None

    @classmethod
    def of(cls, column: pd.Series, start: object, end: object) -> Self:
        dated = holds_times(column)
        clock = Clock.read(column, epoch=dated)
        if (undated := int(np.isnan(clock.times).sum())) == len(column):
            raise TocsinError(f"Column {str(column.name)!r} holds no readable time.")
        if undated:
            notice(f"{counted(undated, 'row')} with no readable time left out.")
        first, last = np.nanmin(clock.times), np.nanmax(clock.times)
        whole = cls(clock.times, first, last, dated, written_zone(column, clock) if dated else None)
        begins = whole._read("start", start)
        # Where rows are far apart, a start just after one is meant for it.
        near = clock.times[np.abs(clock.times - begins) <= 1.4 * LATE_START * dated]
        if len(near) and near.min() == near.max() and 0 < begins - near[0] <= LATE_START:
            begins = near[0]
        ends = last if end is None else min(last, whole._read("end", end))
        if not first < begins <= last:
            raise TocsinError(
                f"`start` is {whole.shown(begins)}, but the data runs from {whole.shown(first)} to "
                f"{whole.shown(last)}. It needs rows before the start, and from then on."
            )
        if not (episode := replace(whole, start=begins, end=ends)).inside.any():
            raise TocsinError(
                f"There is no row from `start`, {whole.shown(begins)}, to `end`, "
                f"{whole.shown(ends)}."
            )
        return episode

    @property
    def inside(self) -> Bools:
        return (self.times >= self.start) & (self.times <= self.end)

    def stamp(self, time: float) -> Any:
        """A time as the data has them: with its zone, without one, or as a plain number."""
        if not self.dated:
            return time
        stamp = pd.Timestamp(np.datetime64(round(time * 1e6), "us"))
        return stamp.tz_localize("UTC").tz_convert(self.zone) if self.zone else stamp

    def shown(self, time: float) -> str:
        return str(self.stamp(time).replace(microsecond=0)) if self.dated else f"{time:g}"

    def _read(self, keyword: str, given: object) -> float:
        """A time with no zone is on the data's wall clock. A time of day is the latest such."""
        text = str(given).strip()
        cell = read_table(pd.DataFrame({keyword: [text]}))[keyword]
        if isinstance(given, Real) or re.fullmatch(r"-?[\d.]+", text):
            if holds_times(cell) == self.dated and not np.isnan(time := _seconds(cell)):
                return time
        elif self.dated and not np.isnan(time := _seconds(cell)):
            if written_zone(cell, Clock.read(cell, epoch=True)):
                return time
            if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
                time += (wall_times(np.array([self.end]), self.zone)[0] - time) // DAY * DAY
            return float(true_times(np.array([time]), self.zone, first_pass=True)[0])
        if self.dated:
            raise TocsinError(f'`{keyword}` must be a time like "2025-03-01 14:30"; got {given!r}.')
        raise TocsinError(
            f"The clock holds plain numbers, so `{keyword}` must be one; got {given!r}. If they "
            'are a spreadsheet\'s dates, read them with `time_format="serial"`.'
        )


def onset(moved: Floats, bar: float) -> int:
    """Where the stretch begins that is most steadily above `bar`, up to the last row (a CUSUM)."""
    votes = np.nan_to_num((moved / bar - 1).clip(-1, 1))
    return len(moved) - 1 - int(votes[::-1].cumsum().argmax())


def _seconds(cell: pd.Series) -> float:
    with collect_notices(mute=True), suppress(AmbiguousSpelling):
        return float(read_clock(cell)[0])
    return np.nan
