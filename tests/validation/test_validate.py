import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold

import tocsin
from tocsin import TocsinError
from tocsin.datasets import make_plant, make_production_line
from tocsin.detectors import KNN
from tocsin.validation import cross_validate, validate
from tocsin.validation.base._comparison import chance_figures, paired_p_value
from tocsin.validation.base._folds import make_folds


def table(rows=300, anomalies=20):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    frame.loc[: anomalies - 1, "a"] += 8
    return frame.assign(label=(frame.index < anomalies).astype(int))


def test_each_fold_is_the_model_that_fit_would_deploy():
    frame = make_production_line()[0].iloc[700:].assign(shift=["day", "night"] * 160)
    result = validate(frame, label="label", detectors="auto", folds=2, random_state=3)
    for train, test in StratifiedKFold(2, shuffle=True, random_state=3).split(
        frame, frame["label"]
    ):
        deployed = tocsin.fit(frame.iloc[train], label="label", random_state=3)
        expected = deployed.score(frame.iloc[test])
        np.testing.assert_array_equal(result.scores.loc[expected.index, "auto"], expected["score"])
        np.testing.assert_array_equal(result.alarms.loc[expected.index, "auto"], expected["alarm"])


def test_a_series_is_tested_forward_with_its_history():
    frame = make_plant(1500, anomalies=()).drop(columns="label")
    result = validate(frame[::-1], detectors="autoregression", folds=2, gap=50)
    assert result.split == "forward"
    assert result.folds["train_rows"].tolist() == [450, 950]
    expected = tocsin.fit(frame[:950], detector="autoregression").score(frame)["score"]
    np.testing.assert_allclose(result.scores["autoregression"].loc[1000:], expected[1000:])
    with pytest.raises(TocsinError, match="shuffled folds"):
        validate(frame, split="stratified")


def test_groups_stay_whole_and_are_no_feature():
    frame = table().assign(batch=np.arange(300) % 6)
    result = validate(frame, label="label", detectors="hotelling", group="batch", folds=3)
    assert (result.tested["fold"].groupby(frame["batch"]).nunique() == 1).all()
    moved = cross_validate(
        "hotelling", frame[["a", "b"]], frame["label"], groups=frame["batch"] ** 3, folds=3
    )
    assert moved["aic"].tolist() == result.folds["aic"].tolist()


def test_the_result_does_not_depend_on_threads():
    one, two = (
        validate(table(), label="label", detectors="isolation_forest", n_jobs=n) for n in (1, 2)
    )
    assert one.to_dict() == two.to_dict()


def test_a_detector_is_told_from_a_blind_one():
    blind = tocsin.detectors.Conditional("b")
    result = validate(
        table(), label="label", detectors={"blind": blind, "sees": "hotelling"}, metric="auroc"
    )
    assert result.ranking == ["sees", "blind"]
    assert result.comparison.distinguishable


def test_equal_detectors_are_named_apart_but_not_told_apart():
    result = validate(table(), label="label", detectors=[KNN(), KNN()])
    assert result.detectors == ["knn", "knn #2"]
    assert not result.comparison.distinguishable


def test_without_labels_a_broken_promise_shows():
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(3000, 2)))
    rules = {rule: tocsin.detectors.Hotelling(calibration=rule) for rule in ("chi2", "held_out")}
    result = validate(frame, detectors=rules)
    assert result.rates["exceeded"].to_dict() == {"chi2": True, "held_out": False}
    assert (result.mean["stability"] > 0.9).all()


def test_undefined_figures_say_why():
    result = validate(table(), label="label", detectors=["hotelling", "logistic"], split="plain")
    assert result.folds_of("hotelling")["f1"].isna().tolist() == [False, True, True, True, True]
    assert "the labels hold no anomaly" in str(result)
    assert any("logistic failed in 1 of 5 folds" in text for text in result.notices)


def test_unlabelled_rows_count_in_no_figure():
    frame = table().astype(float)
    frame.loc[250:, "label"] = np.nan
    folds = cross_validate("hotelling", frame[["a", "b"]].to_numpy(), frame["label"])
    assert folds[["normal", "anomalies"]].sum().tolist() == [230, 20]


def test_shuffling_a_series_draws_a_warning():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=0))
    shuffled = validate(frame, detectors="hotelling", split="stratified")
    assert "will flatter" in " ".join(shuffled.notices)


def test_chance_average_precision_is_the_mean_over_every_order():
    orders = set(itertools.permutations([1, 1, 0, 0, 0]))
    expected = np.mean([average_precision_score(labels, range(5)) for labels in orders])
    chance = chance_figures(pd.Series([3]), pd.Series([2]), pd.Series([0.2]))
    assert chance["average_precision"][0] == pytest.approx(expected)


def test_the_corrected_test_is_the_plain_one_when_folds_share_nothing():
    differences = np.array([0.1, 0.3, -0.05, 0.2, 0.15])
    plain = stats.ttest_1samp(differences, 0).pvalue
    assert paired_p_value(differences, 0) == pytest.approx(plain)
    assert paired_p_value(differences, 0.25) > plain


def test_forward_folds_never_train_on_the_future():
    for fold in make_folds("forward", 600, 5):
        assert fold.train.max() + 10 < fold.test.min()


@pytest.mark.parametrize(
    ("rule", "code"), [("auroc>=0.9", 0), ("false_alarm_rate<=5%", 0), ("recall<0.5", 1)]
)
def test_require_is_a_gate(cli, rule, code):
    table().to_csv("data.csv", index=False)
    run = cli(
        "validate", "data.csv", "--label", "label", "--detector", "hotelling", "--json",
        "--require", "accuracy>0.5", "--require", rule,
    )  # fmt: skip
    assert (run.code, run.json["passed"]) == (code, not code)
    assert run.json["chance"]["mean"]["auroc"] == 0.5


def test_the_default_comparison_and_its_report(cli, tmp_path):
    table().to_csv("data.csv", index=False)
    run = cli("validate", "data.csv", "--label", "label", "--folds", 2, "--report", "r.html")
    assert run.code == 0
    for name in ("auto", "hotelling", "logistic", "chance"):
        assert name in run.out
    assert "logistic" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--label", "label"], "Use --folds 3"),
        (["--require", "f1>=0.8"], "f1 needs labels"),
        (["--require", "f1"], "in quotes"),
        (["--require", "luck>0.5"], "names no metric"),
        (["--split", "group"], "--group go together"),
        (["--folds", 1], "at least 2"),
        (["--detector", "logistic"], "Give --label"),
        (["--detector", "knn", "--response", "a"], "'conditional' only"),
    ],
)
def test_mistakes_exit_with_2(cli, arguments, message):
    table(anomalies=3).to_csv("data.csv", index=False)
    run = cli("validate", "data.csv", *arguments)
    assert run.code == 2
    assert message in run.err


def test_an_ignored_column_may_hold_ambiguous_numbers():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    result = validate(data.assign(price="1,234"), ignore=["price"], detectors="hotelling")
    assert len(result.tested) == 200
