"""How a service is set up, and how it says no."""

from dataclasses import dataclass
from pathlib import Path

from tocsin.errors import TocsinError


@dataclass(frozen=True)
class Limits:
    max_rows: int
    max_body_bytes: int
    max_streams: int


@dataclass(frozen=True)
class Settings:
    """With no `token`, an address that other machines can reach needs `open_to_all`."""

    host: str
    port: int
    token: str | None
    open_to_all: bool
    state: Path | None
    limits: Limits


class Refusal(TocsinError):
    """A request that changes nothing. `row` counts from 1."""

    def __init__(
        self, status: int, message: str, row: int | None = None, column: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.row, self.column = status, row, column
