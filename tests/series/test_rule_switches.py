"""The benchmarks that switch rules off still find each of them in the source."""

import importlib
from pathlib import Path

import pytest


@pytest.mark.parametrize("script", ["rules", "hindsight_rules"])
def test_each_rule_is_found_and_put_back(script, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    benchmark = importlib.import_module(script)
    for place, old, new in benchmark.RULES.values():
        name = "__code__" if callable(place) else old
        before = getattr(place, name)
        with benchmark.switched_off(place, old, new):
            assert getattr(place, name) != before
        assert getattr(place, name) is before
