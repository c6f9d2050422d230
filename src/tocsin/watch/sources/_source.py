"""What every source gives."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

# Where a source has read up to, as plain JSON. Empty before the first read.
Cursor = dict[str, Any]


@dataclass(frozen=True)
class Fetched:
    """The next rows, and the cursor after them. With `more`, further rows are waiting.

    `labels` are each machine's own, by its name, where the source has such a thing.
    """

    rows: pd.DataFrame
    cursor: Cursor
    more: bool = False
    labels: dict[str, dict[str, str]] = field(default_factory=dict)


class Source(Protocol):
    """A source keeps no place of its own, so a fetch whose rows are never stored loses nothing."""

    def fetch(self, cursor: Cursor) -> Fetched:
        """A bounded number of rows, which may repeat some that it gave before."""

    def close(self) -> None: ...
