"""The cache of compiled kernels outlives no change, and damage costs only a recompilation."""

import importlib
import sys

import pytest

from tocsin.kernels import _cache

CALLEE = "from tocsin.kernels._compile import kernel\n@kernel\ndef inner(x):\n    return x + {}\n"
CALLER = "from callee import inner, kernel\n@kernel\ndef outer(x):\n    return 2 * inner(x)\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """As a new process would. It gives the result, and whether the cache had the kernel."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "caller.py").write_text(CALLER)

    def run(added):
        (tmp_path / "callee.py").write_text(CALLEE.format(added))
        _cache._digest_of_sources.cache_clear()
        outer = importlib.import_module("caller").outer
        try:
            return outer(1), bool(outer.stats.cache_hits)
        finally:
            del sys.modules["caller"], sys.modules["callee"]

    return run


def test_a_change_to_another_file_is_seen(run):
    assert [run(1), run(1), run(2), run(2)] == [(4, False), (4, True), (6, False), (6, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["emptied", "changed"])
def test_a_damaged_cache_is_rebuilt(run, tmp_path, suffix, damage):
    run(1)
    for path in tmp_path.rglob(f"*.{suffix}"):
        content = path.read_bytes()
        path.write_bytes(content[:60] + bytes(200) + content[260:] if damage == "changed" else b"")
    assert [run(1), run(1)] == [(4, False), (4, True)]
