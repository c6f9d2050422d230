"""What a summary says when alarms do not stop, and what it never advises."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import tocsin
from tocsin.detectors.base import Cause, Symptom
from tocsin.model import fitted_of
from tocsin.model.scoring import Batch
from tocsin.model.scoring._floods import AlarmCount
from tocsin.model.scoring._reasons import reasons
from tocsin.model.summary import TopAlarm

DAY = 288


def readings(days, seed, step="5min", **columns):
    time = pd.date_range("2025-03-03", periods=int(days * DAY), freq=step)
    value = np.random.default_rng(seed).normal(size=len(time))
    return pd.DataFrame({"time": time, "value": value, **columns})


@pytest.fixture(scope="module")
def model():
    return tocsin.fit(readings(14, 0), detector="hotelling")


def scored(cli, model, data, *flags):
    model.save("model.tocsin")
    data.to_csv("today.csv", index=False)
    return cli("score", "model.tocsin", "today.csv", *flags).out


@pytest.mark.parametrize("seed", range(10))
def test_the_onset_is_the_likeliest_change_point_however_the_rows_are_cut(model, seed):
    rng = np.random.default_rng(seed)
    alarms = rng.random(4000) < np.where(np.arange(4000) < 2500, 0.01, rng.uniform(0.15, 1))
    count = AlarmCount()
    for rows in np.split(np.arange(4000), np.sort(rng.choice(4000, 6))):
        described = lambda at, rows=rows: TopAlarm(  # noqa: E731
            row=rows[at], time=None, score=0, p_value=0, reason=""
        )
        count = count.then(AlarmCount.of(alarms[rows], described, 0))
    left, found = 4000 - np.arange(4000), alarms[::-1].cumsum()[::-1]
    ratios = binom.logpmf(found, left, found / left) - binom.logpmf(found, left, 0.0027)
    assert count.flood(fitted_of(model).summary, alarms).onset.row == ratios.argmax()
    assert len(count.hull) < 30


def test_a_flood_is_dated_by_its_change_and_not_by_an_earlier_fault(model, cli):
    data = readings(20, 1)
    data.loc[DAY : 2 * DAY, "value"] += 20
    data.loc[12 * DAY :, "value"] += 20
    out = scored(cli, model, data)
    assert "have alarmed since 2025-03-15 00:00:00, when value = " in out
    assert "--adapt" in out and "recalibrate" not in out


@pytest.mark.parametrize("faulty", [slice(5 * DAY, 7 * DAY), slice(-156, None)])
def test_a_fault_that_ended_or_is_hours_old_is_no_flood(model, faulty):
    data = readings(12, 1)
    data.iloc[faulty, 1] += 20
    assert "floods" not in model.score(data).attrs["summary"]


@pytest.mark.parametrize("size", [2.5, 5, 20])
def test_an_open_fault_is_never_to_be_absorbed(model, cli, size):
    data = readings(4, 1)
    data.iloc[-156:, 1] += np.linspace(0, size, 156)
    out = scored(cli, model, data)
    assert "recalibrate" not in out and "--adapt" not in out


def test_labels_tell_a_failed_model_from_a_long_fault(model, cli):
    data = readings(6, 1, label=0)
    data.loc[DAY:, "value"] += 20
    data.loc[3 * DAY : 3 * DAY + 5, "label"] = 1
    out = scored(cli, model, data, "--label", "label")
    assert "the model FAILED" in out and "anomalies found" not in out
    data.loc[DAY:, "label"] = 1
    out = scored(cli, model, data, "--label", "label")
    assert "anomalies found" in out and "--adapt" not in out


def test_a_fleet_has_its_total_its_range_and_one_notice_of_each_kind():
    steps = ["1min", "1h", "1h", "1h"]
    fleet = [readings(0.5 + at / 9, at, step, pump=f"P{at}") for at, step in enumerate(steps)]
    model = tocsin.fit(pd.concat(fleet), by="pump", detector="autoregression")
    assert "4.1 falsely alarmed rows a day in the fleet, 0.065 to 3.9 on each" in str(model)
    assert "one row every 1 min to 1 h" in str(model)
    (short,) = (text for text in model.summary["notices"] if "history is short" in text)
    assert short.startswith("Every machine, for example 'P0': ")


def test_each_machine_of_a_fleet_merges_its_alarms_by_its_own_step():
    fleet = pd.concat([readings(1, 0, "1min", pump="A"), readings(2, 1, "1h", pump="B")])
    model = tocsin.fit(fleet, by="pump", detector="hotelling")
    fleet.iloc[-6:, 1] += 20
    assert tocsin.events(model.score(fleet), fleet)["rows"].iloc[-1] == 6
    assert tocsin.events(model.stream().update(fleet), fleet)["rows"].iloc[-1] == 6


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        (Cause(0, 3.0, 0.0), "value = 3 (usual on its own, but not with the values around it)"),
        (Cause(0, 9.0, 1.0, Symptom.HIGH, 16), "value = 3 (high over the last 16 rows)"),
        (Cause(0, 2.9, 1.0, Symptom.STUCK, 40), "value = 3 (stuck for 40 rows)"),
        (
            Cause(0, 9.0, 1.0, Symptom.LOW, 4),
            "value = 3, expected 9 ± 1 (low over the last 4 rows)",
        ),
    ],
)
def test_no_reason_contradicts_itself(model, cause, words):
    batch = Batch.of(fitted_of(model).schema, readings(1, 0).assign(value=3.0))
    assert reasons(batch, {0: [cause]}) == {0: words}


@pytest.mark.parametrize("last_is_open", [False, True])
def test_several_separate_faults_are_no_flood(model, last_is_open):
    data = readings(6, 1)
    for start in range(len(data) - 48 - 100 * (not last_is_open), 200, -270):
        data.iloc[start : start + 48, 1] += 20
    assert "floods" not in model.score(data).attrs["summary"]
