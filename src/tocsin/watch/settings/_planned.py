"""Planned work, as the file, the terminal and the console give it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from tocsin.errors import TocsinError
from tocsin.tables.parsing import Span, is_zone
from tocsin.watch.settings._values import PositiveSeconds, TomlTable
from tocsin.watch.store import PlannedWork, stable_id

_YEARS = range(1900, 9000)
_SHORTEST_REPEAT = 60


def _moment(value: Any) -> datetime:
    """TOML has times of its own, which need no quotation marks."""
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
    except (TypeError, ValueError):
        moment = None
    if moment is None or moment.year not in _YEARS:
        raise ValueError('must be a time such as "2025-03-01T06:00:00", with or without a zone')
    return moment


Moment = Annotated[datetime, BeforeValidator(_moment)]


class PlannedSettings(TomlTable):
    start: Moment
    end: Moment
    monitors: list[str] = Field(default_factory=list)
    machines: list[str] = Field(default_factory=list)
    note: Annotated[str, Field(max_length=500)] = ""
    repeat: PositiveSeconds | None = None
    until: Moment | None = None
    timezone: str | None = None
    new_level: bool = False

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name is not None and not is_zone(name):
            raise ValueError("must be a time zone such as Europe/Berlin")
        return name

    @model_validator(mode="after")
    def _is_a_period(self) -> Self:
        if (self.start.tzinfo is None) != (self.end.tzinfo is None):
            raise ValueError("`start` and `end` must both have a zone, or neither")
        if (length := (self.end - self.start).total_seconds()) <= 0:
            raise ValueError("`end` must be after `start`")
        if self.repeat is not None and self.repeat <= max(length, _SHORTEST_REPEAT):
            raise ValueError("`repeat` must be longer than the period itself, and than a minute")
        if self.until and not self.repeat:
            raise ValueError("`until` ends a `repeat`, and there is none")
        return self

    def work(self, *, from_file: bool = False) -> PlannedWork:
        """Its id comes from what it says, so that adding it twice adds it once."""
        times = {name: getattr(self, name) for name in ("start", "end", "until")}
        written = {name: moment and moment.isoformat() for name, moment in times.items()}
        work = PlannedWork(**dict(self) | written, from_file=from_file)
        return replace(work, id=stable_id(asdict(work)))


def planned_work(given: Mapping[str, Any]) -> PlannedWork:
    """From the keys of `[[planned]]`. One that is None or empty is left out.

    Here `start` is by default now, and a span as `length` may stand for `end`.
    """
    keys = {name: value for name, value in given.items() if value}
    if ("length" in keys) == ("end" in keys):
        raise TocsinError("Give either the end of the work, or its length.")
    length = keys.pop("length", None)
    seconds = length and Span.parse(length, "Its length", rows=False).length
    with suppress(ValueError, OverflowError):  # The checks below name what is wrong.
        if "start" not in keys:
            zone = ZoneInfo(name) if (name := keys.get("timezone")) and is_zone(name) else None
            keys["start"] = now = datetime.now(zone).astimezone(zone).replace(microsecond=0)
            if "end" in keys and (end := _moment(keys["end"])).tzinfo is None:
                keys["end"] = end.replace(tzinfo=now.tzinfo)
        if seconds is not None:
            keys["end"] = _moment(keys["start"]) + timedelta(seconds=seconds)
    try:
        return PlannedSettings(**keys).work()
    except ValidationError as error:
        mistake = error.errors()[0]
        key = f"`{mistake['loc'][0]}` " if mistake["loc"] else ""
        text = "is needed" if mistake["type"] == "missing" else mistake["msg"]
        raise TocsinError(f"{key}{text.removeprefix('Value error, ')}.") from None
