"""The `source` table of a monitor. See docs/watch.md."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import sqlalchemy
from pydantic import Field, Tag, ValidationInfo, field_validator, model_validator

from tocsin.tables.io import ReadOptions
from tocsin.watch.settings._values import (
    Headers,
    HttpUrl,
    LocalPath,
    PositiveSeconds,
    Seconds,
    Text,
    TomlTable,
    one_of,
)


class FileSettings(TomlTable):
    kind: ClassVar[str] = "file"
    file: LocalPath
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    time_format: str | None = None
    header_row: int | None = None
    settle: Seconds | None = None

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
        return ReadOptions(**self.model_dump(exclude={"file", "settle"}))


class SqlSettings(TomlTable):
    kind: ClassVar[str] = "sql"
    sql: Text
    query: Text
    cursor: Text | None = None
    late: Seconds = 300.0
    settle: Seconds | None = None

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


class PrometheusSettings(TomlTable):
    kind: ClassVar[str] = "prometheus"
    prometheus: HttpUrl
    query: Text | None = None
    queries: dict[Text, Text] = Field(default_factory=dict)
    step: PositiveSeconds = 60.0
    since: PositiveSeconds | None = None
    late: Seconds | None = None
    settle: Seconds | None = None
    headers: Headers = Field(default_factory=dict)

    @model_validator(mode="after")
    def _asks_in_one_way(self) -> Self:
        if bool(self.query) == bool(self.queries):
            raise ValueError("needs either query or queries")
        if "time" in self.queries:
            raise ValueError("queries: the name 'time' is taken by the clock")
        return self

    @property
    def columns(self) -> dict[str, str]:
        """Each column's query."""
        return {"value": self.query} if self.query else self.queries


SourceSettings = Annotated[
    Annotated[FileSettings, Tag("<file>")]
    | Annotated[SqlSettings, Tag("<sql>")]
    | Annotated[PrometheusSettings, Tag("<prometheus>")],
    one_of("file", "sql", "prometheus"),
]
