"""Check the whole file before anything runs, and name the key of each mistake."""

import difflib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tocsin.errors import TocsinError
from tocsin.watch.settings._keywords import KEYWORDS, as_keywords
from tocsin.watch.settings._sections import MonitorSettings, WatchSettings
from tocsin.watch.settings._values import TomlTable
from tocsin.watch.toml import Secrets, read_toml

_MOST_MISTAKES = 10
_WORDS = {
    "missing": "this key is required",
    "list_type": "must be a list, or tables in double brackets",
    "model_type": "must be a table",
    "dict_type": "must be a table",
}


def read_settings(
    path: Path, known: Secrets | None = None, document: dict[str, Any] | None = None
) -> tuple[WatchSettings, Secrets]:
    """Its secrets are added to any that are `known`. A `document` stands for its contents."""
    secrets, document, folder = (
        known or Secrets(),
        document or read_toml(path),
        path.parent.resolve(),
    )
    try:
        expanded = secrets.expanded(document)
        settings = WatchSettings.model_validate(expanded, context={"folder": folder})
        for number, monitor in enumerate(settings.monitor, 1):
            try:
                _check_learning(monitor)
                # Labels are stored with incidents, so a secret in one is filled in only to send it.
                monitor.labels.update(document["monitor"][number - 1].get("labels", {}))
                monitor.keywords.update(as_keywords(monitor.keywords, folder))
            except TocsinError as error:
                raise TocsinError(f"monitor[{number}].{error}") from None
    except ValidationError as error:
        mistakes = list(map(_mistake, error.errors()[:_MOST_MISTAKES]))
    except TocsinError as error:
        mistakes = [str(error)]
    else:
        return settings, secrets
    text = "\n".join(f"{path}: {own}{'' if own.endswith(('.', '?')) else '.'}" for own in mistakes)
    raise TocsinError(secrets.hidden(text.replace("Input should", "must")))


def _check_learning(monitor: MonitorSettings) -> None:
    for key in monitor.keywords:
        if key not in KEYWORDS:
            raise TocsinError(f"{key}: {_unknown(key, [*MonitorSettings.model_fields, *KEYWORDS])}")
        if monitor.model and key not in ("by", "group"):
            raise TocsinError(f"{key}: a saved model has its own. Give this to `tocsin fit`.")
    if monitor.model and monitor.history:
        raise TocsinError("model: give either a model or a history to learn from, not both.")
    if not (monitor.model or monitor.history):
        raise TocsinError('history: give a history to learn from, such as "14d", or a model.')
    if monitor.warn_before and not (monitor.model or monitor.keywords.get("limits")):
        raise TocsinError("warn_before: it warns of a limit, so give some `limits`.")
    if monitor.model and not monitor.model.is_file():
        raise TocsinError(f"model: there is no file {monitor.model}.")


def _mistake(error: Any) -> str:
    """The value is not quoted, since it may be a secret. Lists count from 1."""
    parts = [part for part in error["loc"] if not str(part).startswith("<")]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in parts)
    text = _WORDS.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        text = _unknown(str(parts[-1]), _keys(TomlTable))
    return f"{key[1:]}: {text}" if key else text


def _keys(section: type[TomlTable]) -> list[str]:
    keys = [field.alias or name for name, field in section.model_fields.items()]
    return keys + [key for kind in section.__subclasses__() for key in _keys(kind)]


def _unknown(key: str, known: list[str]) -> str:
    if key in known:
        return "this key does not belong here."
    alike = difflib.get_close_matches(key, known, 1)
    return "there is no such key." + (f" Did you mean {alike[0]}?" if alike else "")
