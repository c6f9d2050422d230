"""The tables of the file, each with its keys and defaults. See docs/watch.md."""

import math
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from tocsin.tables.parsing import Span
from tocsin.tables.volumes import Periods
from tocsin.watch.settings._planned import PlannedSettings
from tocsin.watch.settings._receivers import ReceiverSettings
from tocsin.watch.settings._sources import SourceSettings
from tocsin.watch.settings._values import (
    HttpUrl,
    LocalPath,
    PositiveSeconds,
    Seconds,
    TomlTable,
    ValidLabels,
    seconds,
)
from tocsin.watch.toml import DEFAULT_STATE

FEWEST_HISTORY_ROWS = 32
_DAY = 86_400.0


class History(TomlTable):
    """How much a machine learns from: both this long, and this many rows."""

    seconds: float = 0.0
    rows: int = FEWEST_HISTORY_ROWS


def _history(value: Any) -> History:
    if (span := Span.parse(value, "", zero=False)).timed:
        return History(seconds=span.length)
    if span.length < FEWEST_HISTORY_ROWS:
        raise ValueError(f'must be a time such as "14d", or at least {FEWEST_HISTORY_ROWS} rows')
    return History(rows=int(span.length))


def _silence(value: Any) -> float:
    if value is False:
        return math.inf
    if not seconds(value):
        raise ValueError("must be longer than 0, or false to allow any silence")
    return seconds(value)


def _period(text: str) -> str:
    Periods.of(text)
    return text


class MonitorSettings(TomlTable):
    """Any other key is a keyword of `fit`, and is in `keywords`."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[str, Field(min_length=1, max_length=100)]
    source: SourceSettings
    history: Annotated[History, BeforeValidator(_history)] | None = None
    model: LocalPath | None = None
    bucket: Annotated[str, AfterValidator(_period)] | None = None
    every: PositiveSeconds = 5.0
    silence: Annotated[float, BeforeValidator(_silence)] | None = None
    group_wait: Seconds = 10.0
    min_duration: Seconds = 0.0
    warn_before: PositiveSeconds | None = None
    depends: dict[str, list[str]] = Field(default_factory=dict)
    labels: ValidLabels = Field(default_factory=dict)

    @property
    def keywords(self) -> dict[str, Any]:
        return self.model_extra or {}


class WatchSettings(TomlTable):
    state: LocalPath = Field(DEFAULT_STATE, validate_default=True)
    console_url: HttpUrl | None = None
    keep_readings: PositiveSeconds = 7 * _DAY
    keep_incidents: PositiveSeconds = 90 * _DAY
    monitor: Annotated[list[MonitorSettings], Field(min_length=1)]
    notify: list[ReceiverSettings] = Field(default_factory=list)
    planned: list[PlannedSettings] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name, count in Counter(monitor.name for monitor in self.monitor).items():
            if count > 1:
                raise ValueError(f"monitor.name: more than one monitor is named {name!r}")
        for number, work in enumerate(self.planned, 1):
            for name in set(work.monitors) - {monitor.name for monitor in self.monitor}:
                raise ValueError(f"planned[{number}].monitors: there is no monitor {name!r}")
        return self
