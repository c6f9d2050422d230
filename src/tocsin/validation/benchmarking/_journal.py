"""A line on disk for each finished run, so that an interrupted benchmark resumes."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from tocsin.errors import TocsinError

JOURNAL = "finished-runs.jsonl"


class TrialJournal:
    """`finished` holds the earlier runs by their key. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.finished: dict[str, dict[str, Any]] = {}
        self._path = None if folder is None else folder / JOURNAL
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch()
            lines = self._path.read_bytes().splitlines()
        except OSError as error:
            raise TocsinError(f"Cannot write to {folder}: {error.strerror or error}.") from error
        for line in lines:
            with suppress(ValueError, TypeError):  # A line that was cut short is simply run again.
                self.finished |= json.loads(line)

    def add(self, key: str, run: dict[str, Any]) -> None:
        if self._path is not None:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps({key: run})}")  # Never continue a line cut short.
