"""Alertmanager's silences, and whether they cover a set of alerts."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from tocsin.watch.store import iso_time

Labels = dict[str, str]

_AUTHOR = "tocsin"


@dataclass(frozen=True)
class Silence:
    id: str
    author: str
    ends: float
    matchers: list[dict[str, Any]]

    @classmethod
    def active(cls, listed: list[dict[str, Any]]) -> list[Self]:
        """From the answer of `GET /api/v2/silences`, with the one that ends last first."""
        silences = (
            cls(each["id"], each["createdBy"], _seconds(each["endsAt"]), each["matchers"])
            for each in listed
            if each["status"]["state"] == "active"
        )
        return sorted(silences, key=lambda silence: -silence.ends)

    @property
    def is_ours(self) -> bool:
        return self.author == _AUTHOR

    def names(self, label: str) -> bool:
        return any(matcher["name"] == label for matcher in self.matchers)

    def matches(self, labels: Labels) -> bool:
        return all(_holds(matcher, labels.get(matcher["name"], "")) for matcher in self.matchers)


def covering(silences: list[Silence], alerts: Iterable[Labels]) -> float | None:
    """Until when every alert is silenced, or None if one is not."""
    ends = []
    for labels in alerts:
        if (first := next((each for each in silences if each.matches(labels)), None)) is None:
            return None
        ends.append(first.ends)
    return min(ends, default=None)


def new_silence(labels: Labels, until: float) -> dict[str, Any]:
    """The body of `POST /api/v2/silences`."""
    return {
        "matchers": [{"name": n, "value": value, "isRegex": False} for n, value in labels.items()],
        "startsAt": iso_time(time.time()),
        "endsAt": iso_time(until),
        "createdBy": _AUTHOR,
        "comment": "Every machine of this incident is silenced.",
    }


def _holds(matcher: dict[str, Any], value: str) -> bool:
    try:
        pattern = matcher["value"]
        equal = bool(re.fullmatch(pattern, value)) if matcher["isRegex"] else pattern == value
    except re.error:  # A pattern that only Go can read silences nothing here.
        return False
    return equal == matcher.get("isEqual", True)


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
