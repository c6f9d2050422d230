"""What every source gives."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import pandas as pd

# Where a source has read up to, as plain JSON. Empty before the first read.
Cursor = dict[str, Any]


class KeyColumns(NamedTuple):
    """The columns that say whose a row is, and from when. With no `clock`, it is to be found."""

    clock: str | None = None
    by: tuple[str, ...] = ()
    group: str | None = None


@dataclass(frozen=True)
class Fetched:
    """The next rows, and the cursor after them. With `more`, further rows are waiting.

    Attributes:
        labels: Each machine's labels, by its values of `by`, where the source has such a thing.
        snapshot: How many of the first rows show what the source now holds for their times. Such a
            row corrects an earlier one of its time. The others were added to what it gave before.
        rejected: How many more rows could not be read, by the reason.
    """

    rows: pd.DataFrame
    cursor: Cursor
    more: bool = False
    labels: dict[tuple[str, ...], dict[str, str]] = field(default_factory=dict)
    snapshot: int = 0
    rejected: dict[str, int] = field(default_factory=dict)


class Source(Protocol):
    """A source keeps no place of its own, so a fetch whose rows are never stored loses nothing."""

    def fetch(self, cursor: Cursor) -> Fetched:
        """A bounded number of rows, which may repeat some that it gave before."""

    def close(self) -> None: ...
