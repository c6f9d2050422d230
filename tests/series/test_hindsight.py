import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import tocsin
from tocsin._feedback import collect_notices
from tocsin.datasets import make_plant
from tocsin.series import Hindsight
from tocsin.series.hindsight import _hindsight

CLEAN = {
    "noise": lambda noise: noise,
    "autocorrelated": lambda noise: lfilter([1], [1, -0.9], noise),
    "seasonal": lambda noise: 0.2 * noise + np.sin(np.arange(len(noise)) * np.pi / 24),
    "random walk": np.cumsum,
}


def wave(rows=600, noise=0.0, period=20):
    shocks = np.random.default_rng(0).normal(size=rows)
    return np.sin(2 * np.pi * np.arange(rows) / period) + noise * shocks


def detect(values, **settings):
    return tocsin.detect(values, time=True, **settings)


@pytest.mark.parametrize("kind", CLEAN)
def test_a_clean_series_alarms_at_about_the_requested_rate_or_less(kind):
    shocks = np.random.default_rng(0).normal(size=(6, 4000))
    assert np.mean([detect(CLEAN[kind](noise))["alarm"] for noise in shocks]) < 0.005


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_bump_outranks_a_gap_and_is_explained(noise):
    values = wave(noise=noise)
    values[300] += 2
    values[100] = np.nan
    result = detect(pd.DataFrame({"flow": values}))
    assert result["score"].idxmax() == 300
    assert result.index[result["status"] != "ok"].tolist() == [100]
    assert result["alarm"][300] and result["alarm"].sum() <= 3
    assert result["reason"][300].startswith("flow = 2")
    assert abs(float(result["reason"][300].split("expected ")[1].split()[0])) < 0.1


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_stuck_sensor_is_flagged_to_the_end_of_the_hold(noise):
    values = wave(noise=noise)
    values[300:370] = 0
    result = detect(values)
    assert result["alarm"][305:370].all()
    assert result["alarm"].drop(range(280, 390)).sum() <= 2
    assert "stuck" in result["reason"][340]


def test_each_planted_fault_is_found_and_its_sensor_named():
    plant = make_plant(seed=3)
    result = tocsin.detect(plant, label="label")
    for fault in plant.attrs["anomalies"]:
        reasons = result["reason"][fault["start"] : fault["stop"]]
        assert reasons.str.contains(fault["column"]).any(), fault
    assert result["alarm"][plant["label"] == 0].mean() < 0.02


def test_an_odd_shape_is_found_though_it_recurs():
    values, starts = wave(6000, 0.05, period=50), range(500, 6000, 1000)
    odd = np.concatenate([np.arange(start, start + 50) for start in starts])
    values[odd] -= 0.6 * np.sin(2 * np.pi * odd / 50)
    alarms = detect(values)["alarm"]
    assert alarms[odd].mean() > 0.7 and alarms.drop(odd).mean() < 0.02


def test_sections_of_a_long_record_meet_without_a_seam(monkeypatch):
    monkeypatch.setattr(_hindsight, "_SECTION_ROWS", 2000)
    values, spikes = wave(8000, 0.1), [1999, 4000, 7990]
    values[spikes] += 2
    one, two = (detect(values, n_jobs=jobs) for jobs in (1, 2))
    assert sorted(one["score"].nlargest(3).index) == spikes
    pd.testing.assert_frame_equal(one, two)


def test_the_period_is_found_given_or_said_to_be_missing():
    values = wave(noise=0.1)[:, None]
    assert Hindsight().fit(values).period_ == 20
    assert Hindsight(period=40).fit(values).period_ == 40
    with collect_notices() as heard:
        assert Hindsight().fit(np.random.default_rng(0).normal(size=(600, 1))).period_ is None
    assert "No period was found" in heard[0]


@pytest.mark.parametrize("rows", [2, 3, 9, 40])
def test_a_very_short_series_gets_finite_scores(rows):
    assert np.isfinite(detect(wave(rows, 0.1))["score"]).all()


def test_it_cannot_monitor():
    with pytest.raises(tocsin.TocsinError, match="looks ahead"):
        tocsin.fit(wave(), detector="hindsight")
