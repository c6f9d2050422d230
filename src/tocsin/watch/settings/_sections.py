"""The tables of the file, each with its keys and defaults. See docs/watch.md."""

import math
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import sqlalchemy
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tocsin.tables.io import ReadOptions
from tocsin.watch.settings._values import (
    Headers,
    HttpUrl,
    Labels,
    LocalPath,
    PositiveSpan,
    Section,
    Span,
    Text,
    seconds,
)
from tocsin.watch.toml import DEFAULT_STATE

FEWEST_HISTORY_ROWS = 32
_DAY = 86_400.0


class FileSettings(Section):
    kind: ClassVar[str] = "file"
    file: LocalPath
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    time_format: str | None = None
    header_row: int | None = None

    @field_validator("encoding")
    @classmethod
    def _has_plain_newlines(cls, encoding: str) -> str:
        try:
            plain = "a\n".encode(encoding).endswith(b"a\n")
        except LookupError:
            plain = False
        if not plain:
            raise ValueError("must be an encoding that extends ASCII, such as utf-8 or cp1252")
        return encoding

    @field_validator("separator", "decimal", "time_format", "header_row")
    @classmethod
    def _suits_the_reader(cls, value: Any, info: ValidationInfo) -> Any:
        ReadOptions(**{str(info.field_name): value})
        return value

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(**self.model_dump(exclude={"file"}))


class SqlSettings(Section):
    kind: ClassVar[str] = "sql"
    sql: Text
    query: Text
    cursor: Text | None = None
    late: Span = 300.0

    @field_validator("sql")
    @classmethod
    def _has_a_driver(cls, text: str, info: ValidationInfo) -> str:
        try:
            url = sqlalchemy.make_url(text)
            url.get_dialect().import_dbapi()
        except ImportError as error:
            raise ValueError(f"needs the database driver {error.name!r}; install it") from None
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise ValueError("must be a SQLAlchemy URL such as sqlite:///plant.db") from None
        if url.get_backend_name() == "sqlite" and url.database and "uri" not in url.query:
            assert info.context is not None
            # Read-only, or SQLite would create a database that is missing.
            path = Path(info.context["folder"], url.database).as_uri()
            url = url.set(database=path).update_query_dict({"uri": "true", "mode": "ro"})
        return url.render_as_string(hide_password=False)


class PrometheusSettings(Section):
    kind: ClassVar[str] = "prometheus"
    prometheus: HttpUrl
    query: Text
    step: PositiveSpan = 60.0
    since: PositiveSpan | None = None
    late: Span | None = None
    headers: Headers = Field(default_factory=dict)


class WebhookSettings(Section):
    url: HttpUrl = Field(alias="webhook")
    headers: Headers = Field(default_factory=dict)


class AlertmanagerSettings(Section):
    url: HttpUrl = Field(alias="alertmanager")
    headers: Headers = Field(default_factory=dict)


def _one_of(*keys: str) -> Discriminator:
    """Tells a table's kind by which of `keys` it has."""

    def kind(table: Any) -> str | None:
        found = [key for key in keys if isinstance(table, dict) and key in table]
        return f"<{found[0]}>" if len(found) == 1 else None

    message = f"must be a table with exactly one of the keys {', '.join(keys)}"
    return Discriminator(kind, custom_error_type="kind", custom_error_message=message)


SourceSettings = Annotated[
    Annotated[FileSettings, Tag("<file>")]
    | Annotated[SqlSettings, Tag("<sql>")]
    | Annotated[PrometheusSettings, Tag("<prometheus>")],
    _one_of("file", "sql", "prometheus"),
]
ReceiverSettings = Annotated[
    Annotated[WebhookSettings, Tag("<webhook>")]
    | Annotated[AlertmanagerSettings, Tag("<alertmanager>")],
    _one_of("webhook", "alertmanager"),
]


class History(Section):
    """How much a machine learns from: both this long, and this many rows."""

    seconds: float = 0.0
    rows: int = FEWEST_HISTORY_ROWS


def _history(value: Any) -> History:
    if type(value) is int and value >= FEWEST_HISTORY_ROWS:
        return History(rows=value)
    if isinstance(value, str) and seconds(value):
        return History(seconds=seconds(value))
    raise ValueError(f'must be a span such as "14d", or at least {FEWEST_HISTORY_ROWS} rows')


def _silence(value: Any) -> float:
    if value is False:
        return math.inf
    if not seconds(value):
        raise ValueError("must be longer than 0, or false to allow any silence")
    return seconds(value)


class MonitorSettings(Section):
    """Any other key is a keyword of `fit`, and is in `keywords`."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[str, Field(min_length=1, max_length=100)]
    source: SourceSettings
    history: Annotated[History, BeforeValidator(_history)] | None = None
    model: LocalPath | None = None
    every: PositiveSpan = 5.0
    silence: Annotated[float, BeforeValidator(_silence)] | None = None
    group_wait: Span = 10.0
    labels: Labels = Field(default_factory=dict)

    @property
    def keywords(self) -> dict[str, Any]:
        return self.model_extra or {}


class WatchSettings(Section):
    state: LocalPath = Field(DEFAULT_STATE, validate_default=True)
    console_url: HttpUrl | None = None
    keep_readings: PositiveSpan = 7 * _DAY
    keep_incidents: PositiveSpan = 90 * _DAY
    monitor: Annotated[list[MonitorSettings], Field(min_length=1)]
    notify: list[ReceiverSettings] = Field(default_factory=list)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name, count in Counter(monitor.name for monitor in self.monitor).items():
            if count > 1:
                raise ValueError(f"monitor.name: more than one monitor is named {name!r}")
        return self
