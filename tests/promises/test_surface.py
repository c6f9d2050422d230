"""The public surface may grow, but never shrink or change."""

import pytest
from promises.surface import describe, facts, promised


def test_every_promise_is_kept():
    assert promised(), "Run `make promises`."
    assert sorted(promised() - facts()) == []


@pytest.mark.parametrize(
    ("later", "compatible"),
    [
        (lambda data, rate=1, seed=0: None, True),
        (lambda data, rate=1, *, seed=0: None, True),
        (lambda data, seed=0, rate=1: None, False),
        (lambda data, rate=2: None, False),
        (lambda rows, rate=1: None, False),
        (lambda data, *, rate=1: None, False),
        (lambda data, rate=1, *, seed: None, False),
    ],
)
def test_the_snapshot_tells_growth_from_change(later, compatible):
    before = set(describe("fit", lambda data, rate=1: None))
    assert (before <= set(describe("fit", later))) == compatible
