"""Numba's cache of compiled kernels, made safe against upgrades and damage."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    """Numba watches only a kernel's own file, though it compiles other files' kernels into it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _digest_of_sources(Path(function.__code__.co_filename).parent)
        self._cache_file = _CheckedFile(self._cache_path, self._impl.filename_base, stamp)


class _CheckedFile(IndexDataCacheFile):
    """Damaged machine code would crash the process, so each entry carries a digest."""

    def save(self, key: Any, data: Any) -> None:
        content = dumps(data)
        with suppress(OSError):  # On a full disk the kernel still runs.
            super().save(key, (self._digest(key, content), content))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # A damaged pickle can fail in any way.
            digest, content = super().load(key)
            if digest == self._digest(key, content):
                return pickle.loads(content)
        return None

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}

    def _digest(self, key: Any, content: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp + str(key).encode() + content).digest()


@cache
def _digest_of_sources(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).digest()
