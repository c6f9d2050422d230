"""What a user may say about a file, where it cannot be told from the file itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from tocsin.errors import TocsinError
from tocsin.tables.parsing import Notation, Wanted

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None means "work it out". `header_row` counts from 1, and 0 says there is none."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    header_row: int | None = None
    sheet: str | None = None
    time_format: str | None = None
    wanted: Wanted = field(default_factory=Wanted)
    # Makes another table of the whole one, as in counting events. It is then read in its place.
    reshape: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise TocsinError(f"`separator` takes one character, tab or space: {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise TocsinError(f"`decimal` takes '.' or ',', not {self.decimal!r}.")
        if (self.header_row or 0) < 0:
            raise TocsinError("`header_row` counts from 1. Use 0 for a file with no header.")

    @property
    def delimiter(self) -> str | None:
        return _SEPARATOR_NAMES.get(self.separator or "", self.separator)

    def notation(self) -> Notation:
        return Notation(self.decimal, self.day_first, self.time_format, self.wanted)
