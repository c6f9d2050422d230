"""Notices and progress: how any module tells the user what it is doing."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from tocsin._names import short_names

OnProgress = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[OnProgress]]

_MOST_KEPT = 1_000


class Notice(str):
    """A notice's text, with attributes for code to go by, so that no code parses the text.

    Notices of one `kind` differ only in their figures. One that is `of_rows` counts or numbers
    the rows of the file being read, so among several files it must say which.
    """

    kind = ""
    of_rows = False


logger = logging.getLogger("tocsin")
progress_display: ContextVar[Display | None] = ContextVar("progress_display", default=None)
# Spells the keywords in a message as its reader would give them, such as by flags.
wording: ContextVar[Callable[[str], str]] = ContextVar("wording", default=str)
_listeners: ContextVar[tuple[list[Notice], ...]] = ContextVar("listeners", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)


def notice(text: str, kind: str = "", *, of_rows: bool = False) -> None:
    """Tell the user of a choice made for them, once per job, through the `tocsin` logger.

    Without a `kind`, the notices from one line of code are of one kind, as with `warnings`.
    """
    if not isinstance(text, Notice):
        text, caller = Notice(wording.get()(text)), sys._getframe(1)
        text.kind = kind or f"{caller.f_globals['__name__']}:{caller.f_lineno}"
        text.of_rows = of_rows
    listeners = _listeners.get()
    if not _muted.get() and not any(text in heard for heard in listeners):
        logger.warning(str(text))
    for heard in listeners:
        if text not in heard and len(heard) < _MOST_KEPT:
            heard.append(text)


def notice_each(heard: Mapping[str, Iterable[str]], noun: str, most: int = 4) -> None:
    """Pass on the notices of many files or machines: one for each kind, with whom it is about."""
    kinds: dict[str, dict[str, list[str]]] = {}
    for name, texts in heard.items():
        for text in texts:
            kinds.setdefault(getattr(text, "kind", text), {}).setdefault(name, []).append(text)
    for about in kinds.values():
        (first, texts), *others = about.items()
        subject = f"Every {noun}" if len(about) == len(heard) > 1 else listing(about, most)
        if any(own != texts for _, own in others):
            subject += f", for example {listing([first])}"
        for text in texts:
            notice(f"{subject}: {text}")


@contextmanager
def collect_notices(*, mute: bool = False) -> Iterator[list[Notice]]:
    """Gather the notices of a block. With `mute`, nobody else hears them, as suits a trial fit."""
    heard: list[Notice] = []
    listening = _listeners.set((heard,) if mute else (*_listeners.get(), heard))
    muting = _muted.set(mute or _muted.get())
    try:
        yield heard
    finally:
        _muted.reset(muting)
        _listeners.reset(listening)


@contextmanager
def progress(task: str, total: float | None = None) -> Iterator[OnProgress]:
    """Yield a function that reports work done. Only the command line shows it."""
    display = progress_display.get()
    if display is None:
        yield lambda _done: None
    else:
        with display(task, total) as advance:
            yield advance


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message, cut short when there are many."""
    whole = list(names)
    rest = f" and {len(whole) - most:,} more" if len(whole) > most else ""
    return ", ".join(map(repr, short_names(whole[:most], 60))) + rest


def counted(count: int, noun: str) -> str:
    """Say "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
