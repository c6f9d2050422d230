"""A handful of labels, with more anomalies hidden among the other rows."""

import numpy as np
import pandas as pd
import pytest

import tocsin


def rows(count, seed, **shifts):
    values = np.random.default_rng(seed).normal(size=(count, 6))
    table = pd.DataFrame(values, columns=list("abcdef"))
    return table.assign(**{name: table[name] + shift for name, shift in shifts.items()})


@pytest.fixture(scope="module")
def model():
    history = pd.concat([rows(40, 1, a=3.5, b=3.5), rows(10, 2, e=-9), rows(1500, 3)])
    labels = np.where(np.arange(len(history)) < 8, 1, np.nan)
    history = history.assign(label=labels).sample(frac=1, random_state=0)
    return tocsin.fit(history, label="label", detector="guided", false_alarm_rate=0.005)


def test_it_keeps_the_rate(model):
    assert 0.0005 < model.score(rows(5000, 4))["alarm"].mean() < 0.012


def test_it_finds_the_labelled_kind_though_most_of_those_had_no_label(model):
    result = model.score(rows(200, 5, a=3.5, b=3.5))
    assert result["alarm"].mean() > 0.75
    assert result["reason"].str.contains("like the labelled anomalies").any()
    assert "did not count as normal" in " ".join(model.summary["notices"])


@pytest.mark.parametrize("shifts", [{"e": -9}, {"c": 10}], ids=["in the history", "new"])
def test_it_finds_kinds_that_nobody_labelled(model, shifts):
    found = model.score(rows(100, 6, **shifts))
    assert found["reason"].str.startswith(next(iter(shifts))).mean() > 0.9
