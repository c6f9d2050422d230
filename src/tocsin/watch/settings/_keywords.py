"""A monitor's keywords of `fit`, checked as far as they can be without its data."""

import json
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from tocsin._checks import require_choice
from tocsin._feedback import collect_notices
from tocsin.api import fit
from tocsin.calibration import RULES, check_rate
from tocsin.errors import TocsinError
from tocsin.model.training import MISSING, Options
from tocsin.validation.selection import Selector

KEYWORDS = {
    name: kind for name, kind in get_type_hints(fit).items() if name not in ("data", "return")
}
# Only the data can show whether these are right.
_OF_THE_DATA = ("label", "anomaly_label", "time", "by", "columns", "ignore", "context")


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
    if name == "detector" and str(value).endswith(".toml"):
        return str(folder / value)
    # Through JSON, where a strict check lets a list stand for a tuple.
    kind = TypeAdapter(str if name == "detector" else KEYWORDS[name])
    return kind.validate_json(json.dumps(value, default=str), strict=True)


def _check(keywords: dict[str, Any]) -> None:
    """Set a fit up on a stand-in table, which has every column that the keywords name."""
    own = {name: value for name, value in keywords.items() if name not in _OF_THE_DATA}
    named = [name for value in own.values() if isinstance(value, dict) for name in value]
    table = pd.DataFrame(dict.fromkeys(["value", *named], np.sin(np.arange(20))))
    in_time = keywords.get("time") is not False
    options = Options.among({"adapt": "relearn_after" in own, "time": in_time} | own)
    with collect_notices(mute=True):
        options.set_up(table)
    require_choice("missing", options.missing, MISSING)
    if options.calibration is not None:
        require_choice("calibration", options.calibration, RULES)
    if options.false_alarm_rate is not None:
        check_rate(options.false_alarm_rate)
    Selector.asked(own.get("select"), own.get("criterion"), own.get("n_columns"), 0)
