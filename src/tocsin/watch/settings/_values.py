"""The kinds of value that the file holds."""

import re
from pathlib import Path
from typing import Annotated, Any

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    ValidationInfo,
)

from tocsin.tables.parsing import Span


class TomlTable(BaseModel):
    """A table of the file. An unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def one_of(*keys: str) -> Discriminator:
    """Tells a table's kind by which of `keys` it has."""

    def kind(table: Any) -> str | None:
        found = [key for key in keys if isinstance(table, dict) and key in table]
        return f"<{found[0]}>" if len(found) == 1 else None

    message = f"must be a table with exactly one of the keys {', '.join(keys)}"
    return Discriminator(kind, custom_error_type="kind", custom_error_message=message)


def seconds(text: Any) -> float:
    return Span.parse(text, "", rows=False).length


def _beside_the_file(text: Any, info: ValidationInfo) -> Path:
    if not isinstance(text, str) or not text or "\0" in text:
        raise ValueError("must be a path, in quotation marks")
    assert info.context is not None
    return Path(info.context["folder"], text)


def _http_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("must be a URL that starts with http:// or https://")
    return text


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (
            re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch(r"[!-~]+( +[!-~]+)*", value)
        ):
            raise ValueError(f"the header {name!r} must be one line of ASCII text")
    return headers


def _labels(labels: dict[str, str]) -> dict[str, str]:
    for name in labels:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"the label {name!r} may have only letters, digits and underscores")
    return labels


Seconds = Annotated[float, BeforeValidator(seconds)]
PositiveSeconds = Annotated[float, Field(gt=0), BeforeValidator(seconds)]
LocalPath = Annotated[Path, BeforeValidator(_beside_the_file)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
Headers = Annotated[dict[str, str], AfterValidator(_headers)]
ValidLabels = Annotated[dict[str, str], AfterValidator(_labels)]
Text = Annotated[str, Field(min_length=1)]
