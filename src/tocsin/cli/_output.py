"""Data to standard output; notices, progress and errors to standard error."""

import json
import logging
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from tocsin._feedback import OnProgress, logger, progress_display, wording
from tocsin._plain import plain

_MOST_NOTICES = 50
_BAR_AFTER_SECONDS = 1.0
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: object, data: Any, *, as_json: bool, stdout_taken: bool = False) -> None:
    """Print a summary for people, or its `data` for programs."""
    shown = (
        json.dumps(plain(data), indent=2, default=str)
        if as_json
        else _printable(wording.get()(str(text)))
    )
    stream = sys.stderr if stdout_taken else sys.stdout
    encoding = stream.encoding or "utf-8"
    print(shown.encode(encoding, "replace").decode(encoding), file=stream, flush=True)


def complain(message: str) -> NoReturn:
    print(f"Error: {_printable(wording.get()(message))}", file=sys.stderr)
    sys.exit(2)


@contextmanager
def feedback_on_stderr() -> Iterator[None]:
    handler = _Notices()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    display = progress_display.set(_Bars().bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress_display.reset(display)
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)


class _Notices(logging.Handler):
    """A long file can raise the same kind of notice in every chunk.

    Notices are warnings. A server's news and errors are always printed.
    """

    printed = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.printed += record.levelno == logging.WARNING
        if self.printed <= _MOST_NOTICES or record.levelno != logging.WARNING:
            kind = "Error" if record.levelno >= logging.ERROR else "Note"
            print(f"{kind}: {_printable(record.getMessage())}", file=sys.stderr)
        elif self.printed == _MOST_NOTICES + 1:
            print("Note: There are more notices; --json lists them.", file=sys.stderr)


class _Bars:
    """Progress bars, each shown only once its task has run for a while."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        self._lock = threading.Lock()
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def bar(self, task: str, total: float | None) -> Iterator[OnProgress]:
        with self._lock:
            nested_deep = len(self._progress.tasks) >= 3
            if not nested_deep:
                own = self._progress.add_task(task, total=None if total == 1 else total)
                first = len(self._progress.tasks) == 1
        if nested_deep:
            yield lambda _done: None
            return
        start = threading.Timer(_BAR_AFTER_SECONDS, self._progress.start)
        if first:
            start.start()
        try:
            yield lambda done: self._progress.advance(own, done)
        finally:
            start.cancel()
            with self._lock:
                self._progress.remove_task(own)
                if not self._progress.tasks and self._progress.live.is_started:
                    self._progress.stop()


def _printable(text: str) -> str:
    """A cell's text must not be able to steer the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
