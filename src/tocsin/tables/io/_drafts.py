"""Files that are written under a hidden name first, so that a failed run leaves nothing behind."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path

from filelock import FileLock, Timeout

from tocsin.errors import TocsinError

_ANY_DRAFT = f".{'[0-9a-f]' * 8}.*"
_drafts: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)


@contextmanager
def all_or_nothing() -> Iterator[dict[Path, Path]]:
    """The files written in this block take their places together, once all of it has succeeded."""
    if (drafts := _drafts.get()) is not None:
        yield drafts
        return
    drafts = {}
    token = _drafts.set(drafts)
    try:
        yield drafts
        for draft, target in drafts.items():
            draft.replace(target)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A device or a pipe cannot be replaced.
            yield target
            return
        target = target.resolve()
        draft = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")
        with all_or_nothing() as drafts:
            drafts[draft] = target
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TocsinError(f"Cannot write {path}: {error.strerror or error}.") from error


def final_name(path: str | PathLike[str]) -> str:
    """The name of a file, or the one that a draft will take."""
    return Path(path).name[10:] if Path(path).match(_ANY_DRAFT) else Path(path).name


@contextmanager
def owned_folder(folder: Path) -> Iterator[None]:
    """Be the only process that writes to `folder`, and sweep the drafts that a killed one left."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            stack.enter_context(FileLock(folder / ".lock", timeout=0.5))
            for draft in filter(Path.is_file, folder.glob(_ANY_DRAFT)):
                draft.unlink()
        except Timeout as error:
            raise TocsinError(
                f"The state folder {folder} is in use by another Tocsin. Give each its own."
            ) from error
        except OSError as error:
            reason = error.strerror or error
            raise TocsinError(f"Cannot write to the state folder {folder}: {reason}.") from error
        yield
