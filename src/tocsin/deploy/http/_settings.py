"""How much a service takes, and how it says no."""

from dataclasses import dataclass

from tocsin.errors import TocsinError


@dataclass(frozen=True)
class Limits:
    max_rows: int
    max_body_bytes: int
    max_streams: int


class Refusal(TocsinError):
    """A request that changes nothing. `row` counts from 1."""

    def __init__(
        self, status: int, message: str, row: int | None = None, column: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.row, self.column = status, row, column
