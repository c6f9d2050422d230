"""A monitor's keywords of `fit`, checked as far as they can be without its data."""

import json
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from tocsin.api import fit
from tocsin.errors import TocsinError
from tocsin.model.training import Options
from tocsin.validation.selection import Selector

KEYWORDS = {
    name: kind for name, kind in get_type_hints(fit).items() if name not in ("data", "return")
}


def as_keywords(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """As `fit` takes them. They are added one by one, so an error can start with its key."""
    keywords: dict[str, Any] = {}
    for name in (name for name in KEYWORDS if name in values):
        try:
            keywords[name] = _converted(name, values[name], folder)
            _check(keywords)
        except ValidationError as error:
            raise TocsinError(f"{name}: {error.errors()[0]['msg']}") from None
        except TocsinError as error:
            raise TocsinError(f"{name}: {error}") from None
    return keywords


def _converted(name: str, value: Any, folder: Path) -> Any:
    if name == "accept" or (name == "detector" and str(value).endswith(".toml")):
        return str(folder / str(value))
    # Through JSON, where a strict check lets a list stand for a tuple.
    kind = TypeAdapter(str if name == "detector" else KEYWORDS[name])
    return kind.validate_json(json.dumps(value, default=str), strict=True)


def _check(keywords: dict[str, Any]) -> None:
    # Prometheus names machines without `by`.
    Options.among({"by": "machine"} | keywords).check()
    Selector.asked(keywords.get("select"), keywords.get("criterion"), keywords.get("n_columns"), 0)
