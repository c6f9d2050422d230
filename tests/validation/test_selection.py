import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.detectors import Conditional, Hotelling
from tocsin.validation import forward_select, select_columns, validate
from tocsin.validation.selection._column_search import Merit, Search

HOTELLING = Hotelling(calibration="chi2")


def table(seed=0):
    """Half the anomalies show only in `a`, and half only in `b`."""
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(300, 4)), columns=list("xayb"))
    frame.loc[:9, "a"] += 9
    frame.loc[10:19, "b"] += 9
    return frame.assign(label=(frame.index < 20).astype(int))


@pytest.mark.parametrize("direction", ["forward", "backward", "stepwise"])
def test_stops_at_the_columns_that_help(direction):
    selection = select_columns(
        table(), direction=direction, label="label", detector=HOTELLING, criterion="auroc"
    )
    assert sorted(selection.columns) == ["a", "b"]
    assert selection.path["score"].iloc[-1] == 1


@pytest.mark.parametrize("count", [None, 3])
def test_stepwise_takes_back_a_column_that_became_redundant(count):
    scores = {"a": 5, "ab": 6, "abc": 9, "bc": 9.5, "bcd": 10}
    search = Search("abcd", lambda own: Merit(scores.get("".join(sorted(own)), 0)), count)
    assert list(search.forward())[-1].columns == ("a", "b", "c")
    steps = [(step.action, step.column) for step in search.stepwise()]
    assert steps == [("add", "a"), ("add", "b"), ("add", "c"), ("remove", "a"), ("add", "d")]


def test_selection_inside_folds_gives_chance_on_pure_noise():
    """Selecting first and validating afterwards finds a detector in the same noise."""
    inside, before = [], []
    for seed in range(3):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 16))).add_prefix("x")
        frame["label"] = np.arange(60) % 4 == 0
        choosing = {"label": "label", "criterion": "auroc", "n_columns": 1}
        nested = validate(frame, detectors=HOTELLING, select="forward", folds=3, **choosing)
        inside.append(nested.mean.loc["hotelling", "auroc"])
        assert nested.folds["selected"].map(len).tolist() == [1, 1, 1]
        chosen = forward_select(frame, detector=HOTELLING, **choosing).columns
        leaky = validate(frame, label="label", detectors=HOTELLING, columns=chosen, folds=3)
        before.append(leaky.mean.loc["hotelling", "auroc"])
    assert np.mean(inside) == pytest.approx(0.5, abs=0.08)
    assert np.mean(before) > 0.62


def test_fit_keeps_only_the_selected_columns(cli):
    table().to_csv("data.csv", index=False)
    run = cli(
        "fit", "data.csv", "-o", "m.tocsin", "--label", "label", "--detector", "hotelling",
        "--select", "forward", "--criterion", "auroc", "--n-columns", 2,
    )  # fmt: skip
    assert "forward by auroc: add" in run.out
    model = tocsin.load("m.tocsin")
    assert model.summary["left_out"] == {"x": "not selected", "y": "not selected", "label": "label"}
    direct = tocsin.fit(table(), label="label", detector="hotelling", columns=["a", "b"])
    rows = table(1)[["b", "a"]]
    np.testing.assert_allclose(model.score(rows)["score"], direct.score(rows)["score"])


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("response", ["out", None, 4])
def test_bic_finds_the_inputs_of_a_response_with_no_count(direction, response, caplog):
    frame = table().drop(columns="label")
    frame["out"] = frame["a"] - frame["y"] + np.random.default_rng(1).normal(size=300)
    model = tocsin.fit(frame, detector=Conditional(response), select=direction, criterion="bic")
    assert model.columns == ["a", "y", "out"]
    assert "units" not in caplog.text


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_constant_does_not_win_by_aic(direction):
    frame = table().assign(stuck=1.0)
    selection = select_columns(
        frame,
        direction=direction,
        label="label",
        detector="hotelling",
        criterion="aic",
        n_columns=2,
    )
    assert "stuck" not in selection.columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "forward"}, "needs labels"),
        ({"select": "sideways"}, "forward, backward, stepwise"),
        ({"n_columns": 2}, "go with `select`"),
        ({"select": "forward", "criterion": "aic"}, "Give `n_columns`"),
        ({"select": "forward", "criterion": "aic", "detector": "knn"}, "no likelihood"),
        ({"select": "forward", "label": "label", "n_columns": 5}, "there are 4"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(TocsinError, match=message):
        tocsin.fit(table(), **{"detector": "hotelling"} | options)


def test_a_search_that_would_never_end_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 150))).assign(label=[0, 1] * 10)
    with pytest.raises(TocsinError, match="past the limit"):
        select_columns(frame, direction="backward", label="label")
