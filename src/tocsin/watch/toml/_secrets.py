"""Secrets: taken from the environment, and kept out of every message."""

import os
import re
from typing import Any
from urllib.parse import quote, unquote

from tocsin.errors import TocsinError

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_URL_PASSWORD = re.compile(r"://[^/:@]*:([^/]+)@")
# Hiding a shorter value, such as "1", would garble messages and protect nothing.
_SHORTEST_HIDDEN = 4


class Secrets:
    """Expands ${NAME}, and remembers each value so that it can be hidden again."""

    def __init__(self) -> None:
        self._values: set[str] = set()

    def expanded(self, value: Any, key: str = "") -> Any:
        """A parsed TOML value with its variables filled in. `key` is its place, for messages."""
        if isinstance(value, dict):
            prefix = f"{key}." if key else ""
            return {name: self.expanded(item, prefix + name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.expanded(item, f"{key}[{at}]") for at, item in enumerate(value, 1)]
        if not isinstance(value, str):
            return value
        text = _VARIABLE.sub(lambda found: self._value_of(found, key), value)
        for password in _URL_PASSWORD.findall(text):
            self._values |= {password, unquote(password)}
        return text

    def hidden(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            if len(value) >= _SHORTEST_HIDDEN:
                text = text.replace(value, "***")
        return text

    def _value_of(self, found: re.Match[str], key: str) -> str:
        escaped, name = found.groups()
        if escaped:
            return found[0][1:]
        if name not in os.environ:
            raise TocsinError(f"{key}: the environment variable {name} is not set.")
        value = os.environ[name]
        self._values.add(value)
        before, after = found.string[: found.start()], found.string[found.end() :]
        in_credentials = re.fullmatch(r"[\w+]+://[^/@]*", before) and re.match(r"[^/]*@", after)
        return quote(value, safe="") if in_credentials else value
