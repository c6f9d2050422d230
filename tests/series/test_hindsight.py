import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import tocsin
from tocsin._feedback import collect_notices
from tocsin.datasets import make_plant
from tocsin.detectors import Rows
from tocsin.metrics import vus
from tocsin.series import Hindsight
from tocsin.series.hindsight import _hindsight
from tocsin.series.hindsight._section import Section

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


def beats(rng, count, odd=()):
    """Sharp pulses at an uneven pace. The `odd` ones are wide and upside down."""
    parts = []
    for beat in range(count):
        phase = np.arange(round(100 * rng.normal(1, 0.03))) / 100
        height, width = (-0.8, 0.06) if beat in odd else (1, 0.02)
        parts.append(height * np.exp(-(((phase - 0.4) / width) ** 2) / 2))
    labels = np.repeat([beat in odd for beat in range(count)], [len(part) for part in parts])
    return np.concatenate(parts) + rng.normal(0, 0.02, len(labels)), labels


def test_uneven_beats_are_normal_and_odd_ones_are_found_however_often_they_recur():
    rng = np.random.default_rng(0)
    assert np.mean([detect(beats(rng, 60)[0])["alarm"].mean() for _ in range(3)]) < 0.01
    values, labels = beats(rng, 80, odd=rng.choice(80, 9, replace=False))
    assert vus(labels, detect(values)["score"], window=100).pr > 0.85


def test_a_shape_that_happens_once_outranks_spikes_that_recur():
    values = wave(6000, 0.02, period=50)
    values[150::300] += 0.25
    values[3020:3030] = values[3020:3030][::-1]
    assert 3000 < detect(values)["score"].idxmax() < 3050


@pytest.mark.parametrize("seed", range(3))
def test_a_lasting_step_alarms_where_it_happens_and_hides_nothing(seed):
    values = np.random.default_rng(seed).normal(size=3000)
    values[2300:] += 6
    values[600] = 8
    alarms = detect(values)["alarm"]
    assert alarms[600] and alarms[2300:2316].all()
    assert alarms.drop(range(2290, 2330)).mean() < 0.012


def test_a_sensor_that_often_switches_level_does_not_alarm_at_each_switch():
    rng = np.random.default_rng(0)
    setpoint = np.repeat(np.resize([0, 10, 4, 14], 12), rng.integers(900, 1500, 12))
    alarms = detect(rng.normal(setpoint))["alarm"].to_numpy()
    assert alarms[np.flatnonzero(np.diff(setpoint))[:, None] + np.arange(3, 16)].mean() < 0.2


@pytest.mark.parametrize("mean", [0.005, 0.02, 0.3])
def test_sparse_counts_are_quiet_and_a_burst_is_heard(mean):
    rng = np.random.default_rng(0)
    counts = rng.poisson(mean, 4000).astype(float)
    assert detect(counts)["alarm"].mean() < 0.005
    counts[2000:2030] = rng.poisson(4, 30)
    assert detect(counts)["alarm"][2000:2030].mean() > 0.8


def test_a_skewed_volume_is_heard_when_it_drops_to_zero_and_when_it_soars():
    volume = np.random.default_rng(0).lognormal(8, 0.6, 1100).round()
    volume[[300, 900]], volume[600] = 0, 1e6
    result = detect(volume)
    assert result["score"].idxmax() == 600 and result["alarm"][[300, 900]].all()
    assert result["alarm"].mean() < 0.02


def test_a_counter_is_judged_by_its_rate():
    rises = np.random.default_rng(0).poisson(100, 3000)
    rises[1700:1710] *= 3
    alarms = detect(rises.reshape(-1, 500).cumsum(axis=1).ravel().astype(float))["alarm"]
    assert alarms[1700:1710].all() and alarms.mean() < 0.02


def test_the_calendar_is_expected():
    days = pd.date_range("2021-01-01", "2024-12-31")
    mean, skipped = np.where(days.is_month_end, 3000, 1000), days.get_loc("2024-09-30")
    mean[skipped] = 1000
    invoices = mean + np.random.default_rng(0).normal(0, 40, len(days))
    alarms = tocsin.detect(pd.DataFrame({"day": days, "invoices": invoices}))["alarm"]
    assert alarms[skipped] and alarms[days.is_month_end].sum() <= 3


def test_direction_tolerance_and_context_excuse_what_they_name():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, 4)), columns=["air", "oil", "errors", "volts"])
    data.loc[2800:2805, "air"] += 12
    data["oil"] = data["air"] + 0.2 * data["oil"]
    data.loc[500:540, "errors"] -= 9
    data.loc[1000, "errors"] += 9
    data.loc[[1500, 2000], "volts"] += [9, 30]
    data.loc[2400, "oil"] += 2
    options = {"direction": {"errors": "up"}, "tolerance": {"volts": 15}, "context": ["air"]}
    alarms = detect(data, **options)["alarm"]
    assert alarms[[1000, 2000, 2400]].all()
    assert not alarms[[*range(498, 543), 1500, *range(2800, 2806)]].any()


def test_ranking_by_proximity_moves_only_rows_that_do_not_alarm():
    values = wave(3000, 0.1)
    values[1500] += 3
    near, own = (detect(values, detector=Hindsight(rank_by_proximity=on)) for on in (True, False))
    assert near["alarm"].equals(own["alarm"])
    assert near["p_value"][1480:1499].mean() < 0.05 < 0.25 < own["p_value"][1480:1499].mean()


def test_reasons_are_the_same_when_every_row_is_explained():
    plant = make_plant(1500, seed=1)
    brief, full = (tocsin.detect(plant, label="label", details=on) for on in (False, True))
    assert brief["reason"].equals(full["reason"]) and full["column"].notna().all()


def test_odd_beats_outrank_a_wandering_baseline():
    rng = np.random.default_rng(0)
    values, labels = beats(rng, 150, odd=rng.choice(150, 6, replace=False))
    spells = np.exp(np.sin(np.arange(len(values)) / 500))
    wander = lfilter([1], [1, -1.97, 0.9702], rng.normal(size=len(values)))
    result = detect(values + 0.25 * spells * wander / wander.std())
    assert vus(labels, result["score"], window=100).pr > 0.7


@pytest.mark.parametrize("code", [-9999, 7999, 400])
def test_a_gross_value_is_blamed_and_spoils_no_neighbour_or_peer(code):
    rng = np.random.default_rng(0)
    heat = 10 + 2 * wave(3000, period=96) + rng.normal(0, 0.02, 3000).cumsum()
    clean = pd.DataFrame({"heat": heat, "oxygen": 14 - 0.3 * heat + rng.normal(0, 0.02, 3000)})
    spoiled = clean.assign(heat=clean["heat"].mask(clean.index.isin(range(1500, 1504)), code))
    result = detect(spoiled, details=True)
    assert sorted(result["score"].nlargest(4).index) == list(range(1500, 1504))
    assert result["alarm"][1400:1600].sum() <= 6
    near = result[1450:1550]
    truth = [clean.loc[row, column] for row, column in near["column"].items()]
    assert np.abs(near["expected"] - truth).max() < 0.5


def test_seasons_are_followed_and_no_interval_is_promised():
    rng, days = np.random.default_rng(0), np.arange(96 * 200) / 96
    summer = np.sin(days * np.pi / 200) ** 2
    values = 10 * summer + (0.3 + 3 * summer) * np.sin(2 * np.pi * days)
    values += (0.02 + 0.15 * summer**4) * rng.normal(size=len(days))
    values[[1000, 9600]] += [0.6, 3]
    result = detect(values)
    assert result["alarm"].mean() < 0.005 and result["alarm"][[1000, 9600]].all()
    assert result.attrs["summary"]["model"]["calibration"]["interval"] is None


def test_with_no_clock_there_is_no_calendar_to_take_the_cycle_away():
    rows = Rows.of(beats(np.random.default_rng(0), 40)[0][:, None], in_time=True)
    assert not Section(rows, np.array([100.0]), 1024, None).calendar.any()


@pytest.mark.parametrize("day", [2, 38])
def test_a_fault_near_an_end_does_not_mark_the_rows_out_to_it(day):
    orders = 100 + 40 * wave(24 * 42, noise=0.08, period=24)
    orders[24 * day : 24 * day + 24] *= 0.3
    alarms = detect(orders)["alarm"].to_numpy().reshape(-1, 24)
    assert alarms[day].mean() > 0.9 and alarms[[0, -1]].sum() <= 2
