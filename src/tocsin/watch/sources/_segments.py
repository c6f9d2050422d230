"""What has been read of a SQL query, as stretches of its cursor column with their row counts.

Rows are not committed in the order of that column: a transaction is late, or a machine's clock is
wrong. So no single position can say what is new. A count that no longer agrees can.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from itertools import accumulate, groupby
from typing import Any, Self
from uuid import UUID

from tocsin.errors import TocsinError

UNREAD = -1
_USUAL_SEGMENTS, _MOST_SEGMENTS = 48, 300
_PIECES, _LEAST_PIECE_ROWS = 8, 200
# Where late rows have come, more are likely, so the segments there stay small for this long.
_ACTIVE_SECONDS = 3_600
_TYPES: dict[str, Callable[[str], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "Decimal": Decimal,
    "UUID": UUID,
    "float": float,
    "int": int,
    "str": str,
}


@dataclass(frozen=True)
class Segment:
    """The rows above the previous segment's `top`, up to and including this one's.

    Attributes:
        rows: `UNREAD` if they are yet to be read again, and None if they were never counted.
        values: How many distinct values of the cursor column they have.
        checksum: The sum of the rows' checksums, so that two segments can be joined.
        changed_at: When it was last found to have changed.
    """

    top: Any
    rows: int | None
    values: int = 0
    checksum: int = 0
    changed_at: float = 0.0

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], column: int, changed_at: float = 0.0) -> Self:
        """`rows` are in the order of their `column`."""
        values = len({row[column] for row in rows})
        return cls(rows[-1][column], len(rows), values, checksum(rows), changed_at)

    @classmethod
    def loaded(cls, saved: list[Any]) -> Self:
        kind, text, *rest = saved
        return cls(_TYPES[kind](text), *rest)

    def saved(self) -> list[Any]:
        if (kind := type(self.top).__name__) not in _TYPES:
            raise TocsinError(f"The cursor column must hold times, numbers or text, not {kind}.")
        return [kind, str(self.top), self.rows, self.values, self.checksum, self.changed_at]


def checksum(rows: Sequence[Sequence[Any]]) -> int:
    # A CRC is linear, so changes in two rows could cancel out in a plain sum.
    return sum(zlib.crc32(repr(row).encode()) ** 2 % (2**40 - 87) for row in rows)


def split(rows: Sequence[Sequence[Any]], column: int, changed_at: float) -> list[Segment]:
    """A few segments. The first and the last value stand alone, as new rows come beside them."""
    ends = list(accumulate(len(list(tied)) for _, tied in groupby(rows, lambda row: row[column])))
    size, start, pieces = max(_LEAST_PIECE_ROWS, len(rows) // _PIECES), 0, []
    for at, end in enumerate(ends):
        if end - start >= size or at == 0 or at >= len(ends) - 2:
            pieces.append(Segment.of(rows[start:end], column, changed_at))
            start = end
    return pieces


def thinned(segments: list[Segment], now: float) -> list[Segment]:
    """Join neighbours until few are left, the larger the further they are from the top.

    The first stays apart, so that the deletion of old rows cannot hide a row from 1970.
    """
    segments = list(segments)
    while len(segments) > _USUAL_SEGMENTS:
        costs, above = [], 1
        for at in range(len(segments) - 2, 0, -1):
            lower, upper = segments[at : at + 2]
            if lower.rows not in (None, UNREAD) and upper.rows not in (None, UNREAD):
                active = max(lower.changed_at, upper.changed_at) > now - _ACTIVE_SECONDS
                costs.append((active, ((lower.rows or 0) + (upper.rows or 0)) / above, at))
            above += max(upper.rows or 0, 0)
        resting = sum(not active for active, *_ in costs)
        if not costs or (resting < _USUAL_SEGMENTS and len(segments) <= _MOST_SEGMENTS):
            break
        at = min(costs)[2] if resting >= _USUAL_SEGMENTS else min(costs, key=lambda c: c[1])[2]
        segments[at : at + 2] = [_joined(*segments[at : at + 2])]
    return segments


def _joined(lower: Segment, upper: Segment) -> Segment:
    return replace(
        upper,
        rows=(lower.rows or 0) + (upper.rows or 0),
        values=lower.values + upper.values,
        checksum=lower.checksum + upper.checksum,
        changed_at=min(lower.changed_at, upper.changed_at),
    )
