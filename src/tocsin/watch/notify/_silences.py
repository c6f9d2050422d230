"""Alertmanager's silences, and whether they cover a set of alerts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

Labels = dict[str, str]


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


def _holds(matcher: dict[str, Any], value: str) -> bool:
    try:
        pattern = matcher["value"]
        equal = bool(re.fullmatch(pattern, value)) if matcher["isRegex"] else pattern == value
    except re.error:  # A pattern that only Go can read silences nothing here.
        return False
    return equal == matcher.get("isEqual", True)


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()
