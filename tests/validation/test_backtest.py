import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.report import figures
from tocsin.validation import validate

DAY, ROWS = 144, 28 * 144
QUICK = {"detectors": "hotelling", "folds": 2}


def record(seed=0):
    """Four weeks at ten minutes, with a short labelled fault every third day."""
    rng = np.random.default_rng(seed)
    value, label = rng.normal(size=ROWS), np.zeros(ROWS, int)
    for start, size in zip(range(2 * DAY, ROWS, 3 * DAY), [9, 3, 9] * 3, strict=True):
        value[start : start + 3] += size
        label[start : start + 3] = 1
    time = pd.date_range("2025-01-06", periods=ROWS, freq="10min")
    return pd.DataFrame({"time": time, "value": value, "label": label})


def counted_by_hand(alarms, labels):
    near = [labels[max(at - 10, 0) : at + 11].any() for at in range(len(labels))]
    starts = [at for at in np.flatnonzero(alarms) if not alarms[max(at - 10, 0) : at].any()]
    event = np.cumsum([near[at] and not (at and near[at - 1]) for at in range(len(near))])
    found = {event[at] for at in starts if near[at]}
    return [len(starts), sum(not near[at] for at in starts), event[-1], len(found)]


def test_each_budget_gives_what_a_model_deployed_with_it_would_have():
    data, known = record(), {"label": "label", "direction": "up"}
    settings = validate(data, **known, **QUICK).backtest.settings
    assert list(settings.index) == ["0.27% of rows", "1/day", "2/week", "1/week", "1/month"]
    for setting, budget in zip(settings.index, [None, *settings.index[1:]], strict=True):
        model = tocsin.fit(data[: ROWS // 2], detector="hotelling", false_incidents=budget, **known)
        alarms = model.score(data)["alarm"].to_numpy()[ROWS // 2 :]
        counts = settings.loc[setting, ["incidents", "false_incidents", "events", "found"]]
        assert counts.tolist() == counted_by_hand(alarms, data["label"].to_numpy()[ROWS // 2 :])
    assert settings["incidents_per_week"].tolist() == pytest.approx(settings["incidents"] / 2)
    assert settings.at["1/day", "incidents"] > settings.at["1/month", "incidents"]


def test_a_flood_is_not_mistaken_for_few_incidents():
    data = record().drop(columns="label")
    data.loc[20 * DAY :, "value"] += 20
    backtest = validate(data, budgets="1/week", **QUICK).backtest
    assert backtest.settings["flooded"].tolist() == [1, 1]
    assert "It flooded" in str(backtest) and "`adapt=True`" in str(backtest)
    assert "found" not in backtest.settings and "Without labels" in str(backtest)


def test_each_machine_of_a_fleet_is_split_on_its_own_clock(cli):
    late = record(1).assign(time=lambda own: own["time"] + pd.Timedelta(days=10), pump="B")
    fleet = pd.concat([record().assign(pump="A"), late], ignore_index=True)
    fleet.to_csv("fleet.csv", index=False)
    flags = ("--detector", "hotelling", "--folds", 2, "--history", "7d", "--budget", "7/week,1/day")
    run = cli("validate", "fleet.csv", "--by", "pump", "--label", "label", *flags,
              "--false-incidents", "1/week", "--json")  # fmt: skip
    backtest = run.json["backtest"]
    own, _ = backtest["settings"]
    assert (own["setting"], backtest["history_rows"]) == ("1/week", 2 * 7 * DAY)
    assert own["fleet_per_week"] == pytest.approx(2 * own["incidents_per_week"])
    assert {(row["machine"], row["weeks"]) for row in backtest["machines"]} == {("A", 3), ("B", 3)}


def test_the_report_draws_the_figures_of_the_backtest():
    result = validate(record(), label="label", budgets=["1/week", "1/day"], **QUICK)
    charts, settings = figures(result), result.backtest.settings
    assert charts["incidents"].data[0].x == pytest.approx(settings["incidents_per_week"])
    assert charts["found"].data[0].x == pytest.approx(settings["found"] / settings["events"])
    assert len(charts["replay"].data[-1].x) == 3 * settings["incidents"].sum()


def test_the_folds_keep_what_the_user_knows():
    result = validate(record(), label="label", limits={"value": (0, None)}, backtest=False, **QUICK)
    assert result.backtest is None
    assert result.rates.at["hotelling", "rate"] == pytest.approx(0.5, abs=0.03)
    assert "hotelling failed: it alarms on" in str(result)


def test_a_short_or_undated_record_has_no_backtest_unless_it_is_asked_for():
    assert validate(record()[:DAY].drop(columns="label"), **QUICK).backtest is None
    assert validate(record()[["value"]], time=True, **QUICK).backtest is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"budgets": "often"}, "such as '1/week'"),
        ({"history": "soon"}, "must be a time"),
        ({"history": "60d"}, "No rows are left"),
        ({"history": "7d", "backtest": False}, "which is off"),
        ({"backtest": True, "time": False, "ignore": ["time"]}, "needs a column of dates"),
    ],
)
def test_mistakes_are_refused(keywords, message):
    with pytest.raises(tocsin.TocsinError, match=message):
        validate(record(), label="label", **keywords, **QUICK)
