import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant


def table(rows, seed, spread=1.0):
    values = np.random.default_rng(seed).normal(0, spread, (rows, 3))
    return pd.DataFrame(values, columns=list("abc"))


@pytest.fixture(scope="module")
def model():
    return tocsin.fit(table(2000, 0), detector="hotelling", false_alarm_rate=0.01)


def test_it_restores_the_rate_and_leaves_scores_and_the_old_model_alone(model):
    later = table(20_000, 2, 1.4)
    before = model.score(later)
    after = model.recalibrate(table(5000, 1, 1.4)).score(later)
    assert before["alarm"].mean() > 0.08
    assert after["alarm"].mean() == pytest.approx(0.01, abs=0.004)
    assert [own.attrs["summary"]["drift"]["verdict"] for own in (before, after)] == [
        "stale", "steady",
    ]  # fmt: skip
    assert after["score"].equals(before["score"])
    assert model.score(later).equals(before)


def test_labelled_anomalies_do_not_raise_the_threshold(model):
    normal = table(1000, 1).assign(label=0)
    mixed = pd.concat([normal, table(100, 2, 30).assign(label=1)])
    clean = model.recalibrate(normal).detector.threshold_
    assert model.recalibrate(mixed, label="label").detector.threshold_ == clean
    notices = model.recalibrate(mixed).summary["notices"]
    assert any("`label`" in text for text in notices)


def test_a_series_is_put_in_order_first():
    model = tocsin.fit(make_plant(1500, anomalies=()))
    newer = make_plant(1500, anomalies=(), seed=1)
    renewed = [model.recalibrate(data).summary["calibration"] for data in (newer, newer[::-1])]
    assert renewed[0] == renewed[1] != model.summary["calibration"]


def test_a_machine_without_newer_rows_keeps_its_threshold():
    fleet = table(1000, 0).assign(m=["x", "y"] * 500)
    old = tocsin.fit(fleet, by="m", detector="hotelling")
    new = old.recalibrate(table(600, 1, 2).assign(m="x")).summary
    assert new["machines"]["y"] == old.summary["machines"]["y"]
    assert new["machines"]["x"]["calibration"]["rows"] == 600
    assert any("'y'" in text and "stays" in text for text in new["notices"])


def test_the_command_writes_a_new_file(cli, model):
    model.save("old.tocsin")
    table(1000, 1, 1.4).to_csv("newer.csv", index=False)
    run = cli(
        "recalibrate", "old.tocsin", "newer.csv", "-o", "new.tocsin", "--false-alarm-rate", "5%"
    )
    assert run.code == 0 and "Recalibrated" in run.out
    assert tocsin.load("new.tocsin").score("newer.csv")["alarm"].sum() in (49, 50)
    assert cli("recalibrate", "old.tocsin", "newer.csv", "-o", "old.tocsin").code == 2


@pytest.mark.parametrize("rows", [0, 99])
def test_too_few_rows_are_refused(model, rows):
    with pytest.raises(tocsin.TocsinError, match="at least 100 normal rows"):
        model.recalibrate(table(rows, 1))
