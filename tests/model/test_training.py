"""Which rows a model learns from."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tocsin

_a, _noise = np.random.default_rng(0).normal(size=(2, 400))
TABLE = pd.DataFrame({"a": _a, "b": 10 + _a + 0.1 * _noise})


def fit(table, **settings):
    return tocsin.fit(table, detector="hotelling", **settings)


def test_rows_labelled_anomalous_are_kept_out():
    spoiled = pd.concat([TABLE.assign(state="Normal"), (TABLE[:40] * 9).assign(state="ANOMALY")])
    model = fit(spoiled, label="state")
    assert model.summary["rows"]["labelled_anomalous"] == 40
    assert_frame_equal(model.score(TABLE), fit(TABLE).score(TABLE))


def test_a_column_named_like_a_label_is_never_a_feature():
    model = fit(TABLE.assign(is_anomaly=np.arange(400) % 50 == 0))
    assert model.columns == ["a", "b"]
    assert "is_anomaly" in model.summary["notices"][0]


@pytest.mark.parametrize(
    ("missing", "holes", "policy", "used"),
    [
        ("auto", 40, "dropped", 360),
        ("auto", 200, "imputed", 400),
        ("drop", 200, "dropped", 200),
        ("impute", 40, "imputed", 400),
    ],
)
def test_the_policy_for_missing_values_and_its_counts(missing, holes, policy, used):
    table = TABLE.assign(b=TABLE["b"].mask(TABLE.index < holes), spare=np.nan)
    model = fit(table, missing=missing, ignore=["spare"])
    rows = model.summary["rows"]
    assert (rows["missing"], rows["incomplete"], rows["used"]) == (policy, holes, used)
    assert model.score([{"a": 1, "b": 11}, {"a": 1, "b": 9}])["alarm"].tolist() == [False, True]


def test_imputed_history_keeps_the_rate_on_complete_rows():
    """Imputed rows lie on the fitted relations, so they score too low to calibrate."""
    rng = np.random.default_rng(0)
    rates = []
    for _ in range(4):
        history = rng.normal(size=(1000, 4))
        history[rng.random(history.shape) < 0.3] = np.nan
        model = fit(history, false_alarm_rate=0.02)
        rates.append(model.score(rng.normal(size=(3000, 4)))["alarm"].mean())
    assert 0.005 < np.mean(rates) < 0.028


def test_deleting_every_row_is_an_error_that_offers_imputation():
    table = TABLE.mask(np.arange(800).reshape(400, 2) % 4 % 3 == 0)
    with pytest.raises(tocsin.TocsinError, match='missing="impute"'):
        fit(table, missing="drop")


def test_the_callers_estimator_is_left_unfitted():
    detector = tocsin.detectors.KNN(false_alarm_rate=0.05)
    model = tocsin.fit(TABLE, detector=detector)
    assert not hasattr(detector, "calibration_")
    assert model.summary["calibration"]["false_alarm_rate"] == 0.05


def test_the_seed_reaches_the_detector():
    first, second = (
        tocsin.fit(TABLE, detector="isolation_forest", random_state=seed).score(TABLE)["score"]
        for seed in (1, 2)
    )
    assert not first.equals(second)


def test_a_table_with_a_category_reports_no_likelihood():
    assert "likelihood" in fit(TABLE).summary
    assert "likelihood" not in fit(TABLE.assign(shift=["day", "night"] * 200)).summary


def test_a_series_with_no_clock_is_pointed_out_unless_declared_a_table():
    wandering = TABLE.rolling(10).mean()[10:]
    assert "`time=True`" in fit(wandering).summary["notices"][0]
    assert fit(wandering, time=False).summary["notices"] == fit(TABLE).summary["notices"] == []


def test_a_failure_names_only_the_machines_that_failed():
    table = TABLE.assign(pump=["lone", "stray", *["left", "right"] * 199])
    (failure,) = (own for own in fit(table, by="pump").summary["notices"] if "No model" in own)
    assert failure.startswith("'lone', 'stray': ")


@pytest.mark.parametrize("absent", ["flag", "kind", "count"])
def test_a_gap_in_a_discrete_column_raises_no_alarm_of_its_own(absent):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({
        "a": rng.normal(size=2000),
        "flag": rng.random(2000) < 0.4,
        "kind": rng.choice(["left", "right"], 2000),
        "count": rng.integers(0, 4, 2000),
    })  # fmt: skip
    result = tocsin.fit(table[:1000]).score(table[1000:].assign(**{absent: None}))
    assert (result["status"] == "partial").all()
    assert result["alarm"].mean() < 0.015


def test_a_flag_is_named_in_words_however_it_was_written():
    flags = TABLE.assign(door=True, pump="ON")
    row = flags[:1].assign(door=False, pump="OFF")
    for rows in (row, row.astype(str)):
        reason = tocsin.fit(flags).score(rows)["reason"].iloc[0]
        assert "door = False, expected True" in reason
        assert "pump = off, expected on" in reason


def test_labels_given_as_values_are_refused_in_plain_words():
    with pytest.raises(tocsin.TocsinError, match="take a column's name"):
        fit(TABLE, label=np.zeros(400))


def test_each_machines_own_counter_is_left_out():
    hours = np.arange(400) // 2 + 1000 * (np.arange(400) % 2) + 0.5
    fleet = TABLE.assign(pump=["P-1", "P-2"] * 200, hours=hours)
    assert fit(fleet, by="pump").summary["left_out"] == {"hours": "counter"}
    assert fit(fleet, by="pump", columns=["a", "hours"]).columns == ["a", "hours"]


def test_machines_are_shown_as_the_data_spells_them():
    fleet = TABLE.assign(pump=["P-1", "P-2"] * 200)
    today = fleet.assign(a=fleet["a"] + 9 * (fleet["pump"] == "P-2"))
    today.loc[0, "pump"] = "P-3"
    summary = fit(fleet, by="pump").score(today).attrs["summary"]
    assert summary["top_alarms"][0]["machine"] == summary["drift"]["machine"] == "P-2"
    assert "'P-3'" in summary["notices"][0]
