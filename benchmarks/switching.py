"""Switch a rule off for a while, so that the source needs no flag for it."""

import inspect
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any
from unittest.mock import patch


@contextmanager
def switched_off(place: Any, old: str, new: Any) -> Iterator[None]:
    """Give a module's constant `old` a `new` value, or replace that text in a function."""
    if isinstance(place, ModuleType):
        with patch.object(place, old, new):
            yield
        return
    function = getattr(place, "__func__", place)
    source, original = textwrap.dedent(inspect.getsource(function)), function.__code__
    if source.count(old) != 1:
        raise LookupError(f"{function.__qualname__} does not hold {old!r} exactly once")
    edited = compile(source.replace(old, new), original.co_filename, "exec")
    function.__code__ = next(each for each in edited.co_consts if isinstance(each, CodeType))
    try:
        yield
    finally:
        function.__code__ = original
