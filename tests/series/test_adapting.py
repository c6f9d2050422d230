from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import tocsin

DAY = 96


def cycle(days, seed=0):
    rows = np.arange(days * DAY)
    value = (
        50
        + 10 * np.sin(rows * 2 * np.pi / DAY)
        + np.random.default_rng(seed).normal(0, 1, len(rows))
    )
    return pd.DataFrame(
        {"time": pd.date_range("2025-03-03", periods=len(rows), freq="15min"), "value": value}
    )


def raised(frame, first, rows, by):
    return frame.assign(
        value=frame["value"] + by * ((frame.index >= first) & (frame.index < first + rows))
    )


@pytest.fixture(scope="module")
def model():
    return tocsin.fit(cycle(15), adapt=True)


@pytest.fixture
def later():
    """It follows the model's history."""
    return cycle(45, seed=1)[15 * DAY :].reset_index(drop=True)


def away(result):
    return result["alarm"] | (result["status"] == "changed")


@pytest.mark.parametrize("fault", [-10, 10])
def test_a_lasting_step_is_carried_hides_nothing_and_is_normal_after_a_week(model, later, fault):
    result = model.score(raised(raised(later, 500, 9999, 30), 800, 6, fault))
    assert result["alarm"][500:524].all() and result["alarm"][800:806].all()
    assert result["alarm"].drop([*range(500, 524), *range(800, 809)]).mean() < 0.006
    assert away(result)[500 : 524 + 7 * DAY].all()
    assert (result["status"][524 + 7 * DAY :] == "ok").all()
    (change,) = result.attrs["summary"]["new_normals"]
    assert change["new"] - change["old"] == pytest.approx(30, abs=1.5)


@pytest.mark.parametrize(("size", "ramp"), [(30, 1), (-30, 1), (30, 20), (6, 1), (-8, 60)])
def test_the_return_from_a_change_raises_no_alarm(later, size, ramp):
    model = tocsin.fit(cycle(15), adapt=True, false_incidents="1/week")
    shape = np.interp(later.index, [499, 500, 799, 799 + ramp], [0, 1, 1, 0])
    result = model.score(later.assign(value=later["value"] + size * shape)[:1200])
    assert away(result)[503:800].all() and not result["alarm"][530:].any()
    assert not away(result)[808 + ramp :].any()


def test_a_changed_sensor_is_still_expected_at_its_former_level(model, later):
    result = model.score(raised(later, 500, 300, 30), details=True)[540:800]
    result = result[~result["alarm"]]
    assert (result["expected"] - later["value"]).abs().max() < 4.5
    assert result["observed"].between(result["low"], result["high"]).all()


def test_more_noise_and_a_stuck_sensor_are_changes_until_they_end(model, later):
    noisy, stuck = later.copy(), later.copy()
    noisy.loc[500:899, "value"] += np.random.default_rng(0).normal(0, 6, 400)
    stuck.loc[500:899, "value"] = stuck["value"][500]
    for rows in (noisy, stuck):
        result = model.score(rows[:1400])
        assert away(result)[560:900].all() and result["alarm"][600:].mean() < 0.02
        assert away(result)[930:].mean() < 0.02


def test_wear_alarms_once_and_never_becomes_normal(later):
    model = tocsin.fit(cycle(15), adapt=True, false_incidents="1/week")
    rows = cycle(75, seed=1)[15 * DAY :].reset_index(drop=True)
    result = model.score(rows.eval(f"value = value + 0.2 * index / {DAY}"))
    first = result["alarm"].idxmax()
    assert 10 * DAY < first < 22 * DAY and away(result)[first + 20 :].all()
    assert result["alarm"].sum() < 40 and "new_normals" not in result.attrs["summary"]


def test_a_broken_relation_is_one_change(later):
    def paired(frame, seed):
        rng = np.random.default_rng(seed)
        load = rng.normal(0, 5, len(frame))
        return frame.assign(value=load, twin=load + rng.normal(0, 0.2, len(frame)))

    model = tocsin.fit(paired(cycle(15), 0), adapt=True, false_incidents="1/week")
    result = model.score(raised(paired(later, 1), 500, 400, 3)[:1400])
    assert away(result)[500:900].all() and not result["alarm"][560:].any()
    assert not away(result)[910:].any()


@pytest.mark.parametrize(("after", "rows"), [("1D", DAY), (10, 10), ("200", 200)])
def test_the_user_sets_how_long_a_change_alarms(later, after, rows):
    model = tocsin.fit(cycle(15), adapt=True, relearn_after=after)
    alarms = model.score(raised(later, 500, 9999, 30))["alarm"]
    assert alarms[500 : 500 + rows].all() and alarms[500 + rows : 900].sum() <= 3


@pytest.mark.parametrize("after", ["soon", 0, -5, "-1h", 2.5])
def test_an_impossible_wait_is_refused(after):
    with pytest.raises(tocsin.TocsinError, match="relearn_after"):
        tocsin.fit(cycle(3), adapt=True, relearn_after=after)


def test_a_short_fault_is_never_learned_though_it_comes_daily_at_one_hour(model, later):
    faulty = (later.index % DAY >= 40) & (later.index % DAY < 44)
    alarms = model.score(later.assign(value=later["value"] + 12 * faulty))["alarm"]
    assert alarms[faulty].all()


def test_growth_and_rising_noise_are_followed():
    frame = cycle(90).eval("value = value * (1 + index / 5000)")
    alarms = tocsin.fit(frame[: 10 * DAY], adapt=True).score(raised(frame, 8000, 5, -40))["alarm"]
    assert alarms[8000:8005].all()
    assert alarms[10 * DAY : 8000].mean() < 0.01


def test_a_stream_grows_keen_again_after_a_noisy_week():
    frame = cycle(70)
    swell = np.interp(frame.index, [15 * DAY, 22 * DAY, 22 * DAY + 1], [0, 3, 0])
    frame["value"] += swell * np.random.default_rng(1).normal(size=len(frame))
    spikes = frame.index[-6 * DAY :: DAY // 2]
    frame.loc[spikes, "value"] += 7
    alarms = tocsin.fit(frame[: 15 * DAY], adapt=True).score(frame)["alarm"]
    assert alarms[spikes].mean() > 0.8


def test_a_steadily_rising_sensor_does_not_alarm_after_a_gap():
    frame = cycle(60).assign(value=np.random.default_rng(0).normal(np.arange(60 * DAY) / 2))
    frame.loc[(frame.index > 30 * DAY) & (frame.index % 300 < 20), "value"] = np.nan
    alarms = tocsin.fit(frame[: 30 * DAY]).score(frame[30 * DAY :])["alarm"]
    assert alarms.mean() < 0.004


def test_a_week_that_the_history_was_too_short_to_show_is_learned():
    frame = cycle(63)
    clock = frame["time"].dt
    quiet = clock.hour.between(9, 14) & ((clock.day_of_week >= 5) | (frame.index // DAY == 58))
    frame["value"] -= 15 * quiet
    alarms = tocsin.fit(frame[: 4 * DAY], adapt=True).score(frame)["alarm"]
    assert alarms[quiet & (frame.index // DAY == 5)].mean() > 0.9
    assert alarms[35 * DAY : 58 * DAY].mean() < 0.01
    assert alarms[quiet & (frame.index // DAY == 58)].mean() > 0.9


def test_p_values_are_honest_and_a_budget_is_not_spent_on_noise():
    frame = cycle(230)
    result = tocsin.fit(frame[: 20 * DAY], adapt=True).score(frame)[20 * DAY :]
    for level in (0.0027, 0.02, 0.2):
        assert 0.5 < (result["p_value"] <= level).mean() / level < 1.35
    budgeted = tocsin.fit(frame[: 20 * DAY], adapt=True, false_incidents="1/week").score(frame)
    incidents = (np.diff(np.flatnonzero(budgeted["alarm"][20 * DAY :])) > 10).sum()
    assert incidents <= 2


def test_any_cutting_and_saving_gives_the_batch(model, later, tmp_path):
    rows = raised(later, 500, 700, 30).drop(range(900, 950))[:1500]
    rows.loc[[100, 510], "value"] = np.nan
    cuts = [0, 1, 2, 95, 96, 97, 510, 523, 524, 525, 899, 901, 1210, len(rows)]
    stream, pieces = model.stream(), []
    for start, stop in pairwise(cuts):
        pieces.append(stream.update(rows[start:stop], details=True))
        stream.save(tmp_path / "state")
        stream = model.stream(tmp_path / "state")
    pd.testing.assert_frame_equal(
        pd.concat(pieces), model.score(rows, details=True), check_exact=True
    )


def test_the_state_stops_growing(model, tmp_path):
    frame, stream, sizes = cycle(120), model.stream(), []
    for part in (frame[: 60 * DAY], frame[60 * DAY :]):
        stream.update(part)
        stream.save(tmp_path / "state")
        sizes.append((tmp_path / "state").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0] < 80_000


def test_a_stretch_called_normal_stops_its_like_and_no_other(model, later):
    rows = raised(raised(raised(raised(later, 300, 8, 20), 700, 8, 20), 900, 8, 45), 1100, 8, -20)
    stream = model.stream()
    assert stream.update(rows[:500])["alarm"][300:308].all()
    stream.teach(rows[300:308], normal=True)
    alarms = stream.update(rows[500:])["alarm"]
    assert not alarms.loc[700:712].any()
    assert alarms.loc[900:907].all() and alarms.loc[1100:1107].all()


def test_an_open_alarm_called_normal_ends_at_once(model, later):
    rows, stream = raised(later, 500, 9999, 30), model.stream()
    stream.update(rows[:512])
    stream.teach(rows[500:512], normal=True)
    assert stream.update(rows[512:700])["alarm"].sum() <= 2


def test_a_change_called_a_fault_alarms_again_until_it_ends(model, later):
    rows, stream = raised(later, 500, 600, 30), model.stream()
    assert not stream.update(rows[:800])["alarm"][-100:].all()
    stream.teach(rows[500:800], normal=False)
    alarms = stream.update(rows[800:1500])["alarm"]
    assert alarms.loc[800:1099].all()
    assert alarms.loc[1103:].sum() <= 4


def test_a_sensor_that_was_idle_learns_its_cycle_without_relearning_daily():
    frame = cycle(40)
    frame.loc[: 16 * DAY - 1, "value"] = 0.0
    alarms = tocsin.fit(frame[: 14 * DAY], adapt=True).score(raised(frame, 3300, 6, 30))["alarm"]
    assert alarms[16 * DAY] and alarms[3300:3306].all()
    assert alarms[20 * DAY : 3300].mean() < 0.01


def test_a_stream_does_not_go_on_under_a_model_that_left_other_rows_out(tmp_path, caplog):
    times = pd.date_range("2025-01-01", periods=600, freq="h")
    rows = pd.DataFrame({"time": times, "x": np.random.default_rng(0).normal(size=600), "label": 0})
    stream = tocsin.fit(rows[:500], label="label", adapt=True).stream()
    stream.update(rows[500:550])
    stream.save(tmp_path / "state")
    rows.loc[100:120, "label"] = 1
    tocsin.fit(rows[:500], label="label", adapt=True).stream(tmp_path / "state").update(rows[550:])
    assert "learned under another model" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_a_budget_far_beyond_a_short_history_does_not_deafen_a_stream(seed):
    rows = pd.DataFrame(np.random.default_rng(seed).normal(size=(1500, 4))).add_prefix("x")
    rows["time"] = pd.date_range("2025-01-01", periods=1500, freq="s")
    rows.loc[1300:1339, "x0"] += 12
    alarms = tocsin.fit(rows[:1200], adapt=True, false_incidents="1/week").score(rows)["alarm"]
    assert alarms[1300:1340].all() and not alarms[:1300].any()
