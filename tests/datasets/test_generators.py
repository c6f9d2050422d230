import numpy as np
import pandas as pd
import pytest

from tocsin import TocsinError
from tocsin.datasets import make_plant, make_production_line, make_seasonal

SERIES = pytest.mark.parametrize("make", [make_seasonal, make_plant])


def test_production_line_is_the_published_one():
    train, test = make_production_line(42)
    assert train["label"].tolist() == ["normal"] * 1000 + ["anomaly"] * 20
    assert test["label"].tolist() == ["normal"] * 500 + ["anomaly"] * 10
    assert len(pd.concat([train, test]).dropna()) == 1316
    assert train.loc[0, "temp1"] == pytest.approx(395.6672006898078)
    assert test.loc[1, "temp5"] == pytest.approx(97.55414071361639)


@SERIES
def test_labels_mark_exactly_the_rows_that_changed(make):
    normal, faulty = make(anomalies=()), make()
    changed = (normal != faulty).drop(columns="label").any(axis=1)
    assert not normal["label"].any()
    assert changed.tolist() == faulty["label"].astype(bool).tolist()
    for event in faulty.attrs["anomalies"]:
        assert faulty["label"][event["start"] : event["stop"]].all()
        assert not faulty["label"][[event["start"] - 1, event["stop"]]].any()


@SERIES
def test_seeds_share_one_normal_process(make):
    one, other = (make(anomalies=(), seed=seed).drop(columns=["time", "label"]) for seed in (1, 2))
    assert not one.equals(other)
    assert ((one.mean() - other.mean()).abs() < 0.15 * one.std()).all()
    np.testing.assert_allclose(one.std(), other.std(), rtol=0.1)
    np.testing.assert_allclose(one.corr(), other.corr(), atol=0.1)
    assert all(one[column].autocorr() > 0.8 for column in one)


@pytest.mark.parametrize("kind", ["out_of_season", "broken_relation"])
def test_contextual_anomalies_stay_within_the_usual_range(kind):
    frame = make_plant(anomalies=[kind] * 3)
    sensor = frame[frame.attrs["anomalies"][0]["column"]]
    usual = sensor[frame["label"] == 0]
    assert sensor[frame["label"] == 1].between(usual.min(), usual.max()).all()


def test_impossible_requests_say_what_to_do():
    with pytest.raises(TocsinError, match="Choose from 'spike'"):
        make_seasonal(anomalies=["broken_relation"])
    with pytest.raises(TocsinError, match="at least 935 rows"):
        make_plant(500)
    assert len(make_plant(935)) == 935
