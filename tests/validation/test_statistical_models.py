"""Conditional and supervised models, from the command line to a model file and back."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.detectors import Conditional


def batches(seed, rows=600):
    rng = np.random.default_rng(seed)
    heat, made = rng.normal(size=rows), rng.integers(50, 500, rows)
    return pd.DataFrame(
        {
            "heat": heat,
            "made": made,
            "rejects": rng.binomial(made, 1 / (1 + np.exp(2 - heat / 2))),
            "stops": rng.poisson(np.exp(2 + heat / 2)),
            "wait": rng.gamma(4, np.exp(heat / 2)),
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        "--response wait --ridge 1",
        "--response wait --family gamma --bayesian",
        "--response stops --family poisson --calibration chi2",
        "--response stops --family negative_binomial",
        "--response stops --family auto",
        "--response rejects --trials made --family binomial",
    ],
)
def test_each_row_gets_the_range_that_decides_its_alarm(cli, options):
    response, today = options.split()[1], batches(1)
    today.loc[:9, "heat"] = np.nan
    batches(0).to_csv("history.csv", index=False)
    today.to_csv("today.csv", index=False)
    fitting = ["fit", "history.csv", "-o", "m.tocsin", "--columns", "heat", *options.split()]
    assert cli(*fitting, "--false-alarm-rate", 0.05).code == 0
    assert cli("score", "m.tocsin", "today.csv", "-o", "out.csv", "--normal-range").code == 0
    out = pd.read_csv("out.csv")
    assert (out["alarm"] != out[response].between(out["normal_low"], out["normal_high"])).all()
    assert 0.02 < out["alarm"].mean() < 0.08
    assert out.loc[out["alarm"], "reason"].str.match(rf"{response} = .*, expected .* to ").all()
    ranges = tocsin.load("m.tocsin").normal_range(today)
    np.testing.assert_allclose(ranges, out[["normal_low", "normal_high"]])


def test_a_missing_response_is_never_filled_in():
    history = batches(0)[["heat", "stops"]].astype(float)
    history.loc[:299, "stops"] = np.nan
    model = tocsin.fit(history, detector=Conditional("stops", "poisson"))
    assert model.summary["rows"]["used"] == 300
    assert model.score(history)["status"].tolist() == ["unscored"] * 300 + ["ok"] * 300
    assert model.normal_range(history).notna().all(axis=None)


def test_only_a_conditional_model_has_a_range():
    with pytest.raises(tocsin.TocsinError, match="`response`"):
        tocsin.fit(batches(0), detector="hotelling").normal_range(batches(1))


def test_a_response_in_detect_and_validate(cli):
    frame = batches(0)
    frame.loc[7, "stops"] = 200
    frame.to_csv("data.csv", index=False)
    options = ["data.csv", "--response", "stops", "--family", "poisson"]
    assert cli("detect", *options, "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv")["score"].idxmax() == 7
    run = cli("validate", *options, "--detector", "knn,conditional", "--folds", 2, "--json")
    assert list(run.json["detectors"]) == ["knn", "conditional"]


@pytest.mark.parametrize("name", ["logistic", "svm"])
def test_a_supervised_model_survives_its_file(cli, name):
    history, today = tocsin.datasets.make_production_line()
    history.to_csv("history.csv", index=False)
    assert cli("fit", "history.csv", "--label", "label", "--detector", name, "-o", "m").code == 0
    result = tocsin.load("m").score(today)
    direct = tocsin.fit(history, label="label", detector=name).score(today)
    np.testing.assert_allclose(result["score"], direct["score"], rtol=1e-6)
    assert result["alarm"][500:].sum() >= 7 > result["alarm"][:500].sum()
