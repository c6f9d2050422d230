"""Ids, and times and spans in words."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1)
_EARLIEST, _LATEST = -6e10, 2.5e11  # Within the years that `datetime` can hold.


def stable_id(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:12]


def iso_time(seconds: float, zoned: bool = True) -> str:
    """In UTC. Times that the data gave without a zone stay as they were written."""
    moment = _EPOCH + timedelta(seconds=min(max(seconds, _EARLIEST), _LATEST))
    return (moment.replace(tzinfo=UTC) if zoned else moment).isoformat()


def plain_time(seconds: float, zoned: bool) -> str:
    return iso_time(seconds, False)[:19].replace("T", " ") + (" UTC" if zoned else "")


def plain_span(seconds: float) -> str:
    for size, unit in ((86_400, "d"), (3_600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
