import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import tocsin
from tocsin.datasets import make_plant, make_seasonal
from tocsin.series import Monitor

CAUSAL = ["monitor", "autoregression", "holt_winters"]


def autocorrelated(rng, n_rows, width=3):
    return lfilter([1], [1, -0.9], rng.normal(size=(n_rows + 100, width)), axis=0)[100:]


def random_walk(rng, n_rows):
    return rng.normal(size=(n_rows, 3)).cumsum(axis=0)


def seasonal(rng, n_rows):
    return 3 * np.sin(2 * np.pi * np.arange(n_rows) / 24)[:, None] + 0.2 * autocorrelated(
        rng, n_rows, 1
    )


def seasonal_walk(rng, n_rows):
    return seasonal(rng, n_rows) + 0.1 * random_walk(rng, n_rows)[:, :1]


def heavy_tailed(rng, n_rows):
    return rng.standard_t(3, size=(n_rows, 2))


def sine(n_rows, noise, seed):
    wave = np.sin(2 * np.pi * np.arange(n_rows) / 20)
    return (wave + np.random.default_rng(seed).normal(0, noise, n_rows))[:, None]


def mean_rate(process, detector, rate, history, seeds):
    rates = []
    for seed in range(seeds):
        values = process(np.random.default_rng(seed), history + 4000)
        model = tocsin.fit(values[:history], time=True, detector=detector, false_alarm_rate=rate)
        rates.append(model.score(values)["alarm"][history:].mean())
    return np.mean(rates)


def notices_of(values, **keywords):
    return " ".join(tocsin.fit(values, time=True, **keywords).summary["notices"])


@pytest.mark.parametrize(
    "process", [autocorrelated, random_walk, seasonal, seasonal_walk, heavy_tailed]
)
def test_the_default_rate_is_kept(process):
    assert 0.001 < mean_rate(process, "auto", None, history=3000, seeds=5) < 0.004


@pytest.mark.parametrize("detector", CAUSAL)
@pytest.mark.parametrize("process", [autocorrelated, random_walk, seasonal])
def test_another_rate_is_kept(process, detector):
    assert 0.012 < mean_rate(process, detector, 0.02, history=2000, seeds=5) < 0.028


def test_a_short_history_errs_on_the_quiet_side():
    assert mean_rate(autocorrelated, "auto", None, history=300, seeds=6) < 0.004


@pytest.mark.parametrize("make", [make_plant, make_seasonal])
def test_each_kind_of_anomaly_is_caught_and_its_sensor_named(make):
    today = make(1920, seed=2)
    result = tocsin.fit(make(2880, anomalies=(), seed=1)).score(today)
    clear = np.ones(len(today), dtype=bool)
    for planted in today.attrs["anomalies"]:
        during = result[planted["start"] : planted["stop"]]
        flagged = during["alarm"] | (during["status"] == "changed")
        assert during["alarm"].any(), planted
        assert flagged.mean() > (0.3 if planted["kind"] == "shape_change" else 0.5), planted
        assert during["reason"][during["score"].idxmax()].startswith(planted["column"]), planted
        clear[planted["start"] : planted["stop"] + 16] = False
    assert result["alarm"][clear].mean() < 0.01


def test_a_shift_smaller_than_the_noise_builds_up_to_an_alarm():
    values = np.random.default_rng(0).normal(size=(3400, 1))
    values[3200:] += 1.8
    result = tocsin.fit(values[:3000], time=True).score(values)[3264:]
    assert result["alarm"].mean() > 0.9
    assert "high over the last" in result["reason"].iloc[-1]


def test_a_broken_relation_between_wandering_sensors_gives_the_expected_value():
    rng = np.random.default_rng(0)
    load = rng.normal(size=2300).cumsum()
    frame = pd.DataFrame({"load": load, "current": 2 * load + rng.normal(0, 0.2, 2300)})
    model = tocsin.fit(frame[:2000], time=True)
    frame.loc[2200:, "current"] += 3
    result = model.score(frame)
    assert result["alarm"][2200:].all()
    reason = result["reason"][2290].split("current = ")[1]
    assert "given 'load'" in reason
    assert float(reason.split("expected ")[1].split()[0]) == pytest.approx(2 * load[2290], abs=0.3)


@pytest.mark.parametrize("detector", CAUSAL)
def test_later_rows_change_no_earlier_result(detector):
    model = tocsin.fit(sine(600, 0.05, 0), time=True, detector=detector)
    values = sine(700, 0.05, 1)
    values[300:305] += 1
    whole = model.score(values)
    for count in (1, 2, 21, 303, 699):
        pd.testing.assert_frame_equal(model.score(values[:count]), whole[:count], check_exact=True)


@pytest.mark.parametrize("detector", CAUSAL)
@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_a_gap_neither_alarms_nor_hides_a_bump(detector, noise):
    values = sine(500, noise, 1)
    values[300:305] += 1
    values[100] = np.nan
    result = tocsin.fit(sine(400, noise, 0), time=True, detector=detector).score(values)
    assert 300 <= result["score"].idxmax() <= 305
    assert result["alarm"][300]
    assert not result["alarm"][95:130].any()
    assert result["score"].isna().tolist() == [row == 100 for row in range(500)]
    assert result["status"][100:102].tolist() == ["unscored", "partial"]
    assert (result["status"].drop(range(100, 125))[25:] == "ok").all()


@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_a_stuck_sensor_alarms_until_it_is_mended(noise):
    values = sine(500, noise, 1)
    values[200:270] = 0
    result = tocsin.fit(sine(400, noise, 0), time=True).score(values)
    assert result["alarm"][204:270].all()
    assert "stuck for 41 rows" in result["reason"][240]
    assert result["alarm"][285:].sum() <= 2


def test_a_setpoint_that_rests_in_its_history_is_not_stuck():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=3000), np.repeat(rng.integers(0, 4, 30), 100)])
    result = tocsin.fit(values[:2000], time=True).score(values)
    assert not result["reason"].str.contains("stuck").any()


def test_a_constant_sensor_that_moves_is_named():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=600), "valve": 1.0})
    model = tocsin.fit(frame[:500], time=True)
    frame.loc[550, "valve"] = 1.01
    assert model.score(frame)["reason"][550].startswith("valve = 1.01, expected 1")


def test_labelled_faults_in_the_history_do_not_raise_the_threshold():
    history = make_seasonal(2880, seed=1)
    clean = tocsin.fit(make_seasonal(2880, anomalies=(), seed=1)).detector.threshold_
    assert tocsin.fit(history, label="label").detector.threshold_ < 1.3 * clean


def test_a_steady_history_gets_a_later_rate_and_no_warning():
    model = tocsin.fit(make_seasonal(anomalies=()))
    calibration = model.summary["calibration"]
    assert calibration["later_rate"] < 0.01
    assert calibration["false_alarms_per_day"] == pytest.approx(96 * 0.0027)
    assert "later blocks" in str(model)
    assert not any("history" in text for text in model.summary["notices"])


def test_doubtful_histories_are_called_so():
    rng = np.random.default_rng(0)
    assert "history is short" in notices_of(autocorrelated(rng, 400))
    assert "no settled level for 'x0'" in notices_of(random_walk(rng, 1000))
    growing = rng.normal(size=(3000, 1)) * np.linspace(1, 4, 3000)[:, None]
    assert "history is unsteady" in notices_of(growing)
    upset = rng.normal(size=(2000, 1))
    upset[700:740] *= 30
    assert "unlike the rest" in notices_of(upset)


@pytest.mark.parametrize(("n_rows", "width"), [(5, 1), (12, 3), (40, 60), (150, 200)])
def test_few_rows_and_many_sensors_still_give_a_working_model(n_rows, width):
    values = np.random.default_rng(0).normal(size=(n_rows + 100, width))
    detector = Monitor().fit(values[:n_rows])
    values[-1, 0] = 1e4
    alarms = detector.predict(values) < 0
    assert alarms[-1]
    assert alarms.mean() < 0.05


def test_too_few_rows_are_refused():
    with pytest.raises(tocsin.TocsinError, match="at least 5 rows"):
        tocsin.fit(np.array([[1.0], [3.0], [2.0]]), time=True)
