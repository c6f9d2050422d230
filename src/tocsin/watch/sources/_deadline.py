"""A source that hangs must count as one that is down."""

import contextvars
import threading
from concurrent.futures import Future, wait

from tocsin.errors import TocsinError
from tocsin.watch.sources._source import Cursor, Fetched, Source

_DEADLINE_SECONDS = 120
_MOST_WAITS = 5


class WithDeadline:
    """Fetches in a thread, since a database driver or a network drive may never return."""

    def __init__(self, source: Source, seconds: float = _DEADLINE_SECONDS) -> None:
        self._source, self._seconds = source, seconds
        self._overdue: tuple[Cursor, Future[Fetched], int] | None = None

    def fetch(self, cursor: Cursor) -> Fetched:
        """An overdue fetch is waited for a few more times, so as not to pile on a slow database."""
        asked, answer, waits = self._overdue or (None, Future(), 0)
        if asked != cursor or waits == _MOST_WAITS:
            answer, waits, run = Future(), 0, contextvars.copy_context().run
            threading.Thread(target=run, args=[self._fetch, cursor, answer], daemon=True).start()
        self._overdue = None
        if not wait([answer], self._seconds).done:
            self._overdue = cursor, answer, waits + 1
            raise TocsinError(f"The source has not answered within {self._seconds:g} seconds.")
        return answer.result()

    def close(self) -> None:
        self._source.close()

    def _fetch(self, cursor: Cursor, answer: Future[Fetched]) -> None:
        try:
            answer.set_result(self._source.fetch(cursor))
        except Exception as error:
            answer.set_exception(error)
