"""Roles, labels, categories, binding by name, and missing values."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.tables.parsing._labels import read_labels
from tocsin.tables.schema._roles import role_of

RNG = np.random.default_rng(0)
N = 200
NOISE = RNG.normal(size=N)
TABLE = pd.DataFrame({"a": NOISE, "b": RNG.normal(size=N), "kind": RNG.choice(["Café", "bar"], N)})


def fit(data, **settings):
    return tocsin.fit(data, detector="knn", **settings)


@pytest.fixture(scope="module")
def model():
    return fit(TABLE)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("a", NOISE, "number"),
        ("a", NOISE > 0, "number"),
        ("a", np.where(NOISE > 0, "Yes", "no"), "number"),
        ("a", np.ones(N), "number"),
        ("a", np.sort(NOISE), "number"),
        ("a", RNG.poisson(3, N), "number"),
        ("hour", np.arange(N) % 24, "number"),
        ("a", ["ERR", *map(str, NOISE[1:])], "number"),
        ("a", ["ERR", *map(str, RNG.integers(0, 2, N - 1))], "number"),
        ("a", RNG.choice(["A", "B", "7"], N), "category"),
        ("a", pd.Categorical(RNG.integers(0, 4, N)), "category"),
        ("a", np.arange(N), "counter"),
        ("a", np.arange(N)[::-1] * 0.5, "counter"),
        ("a", np.arange(N) % 100, "counter"),
        ("energy", RNG.exponential(size=N).cumsum(), "counter"),
        ("timestamp", 1.7e9 + (RNG.exponential(size=N) ** 4).cumsum(), "date"),
        ("a", RNG.permutation(N), "ID"),
        ("customer_no", RNG.integers(10**5, 10**6, N), "ID"),
        ("ppm_no", RNG.poisson(20, N), "number"),
        ("order_id", RNG.integers(0, 10**9, N), "ID"),
        ("a", [f"P{at}" for at in range(N)], "ID"),
        ("a", [f"note number {at}" for at in range(N)], "text"),
        ("a", pd.date_range("2025", periods=N), "date"),
        ("a", pd.date_range("2025", periods=N).strftime("%d/%m/%Y"), "date"),
        ("a", [None] * N, "empty"),
        ("a", [np.inf] * N, "empty"),
        ("Is_Anomaly", NOISE > 2, "label"),
        ("target", NOISE > 2, "label"),
        ("target", NOISE, "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_roles(name, values, role):
    assert role_of(pd.Series(values, name=name)) == role


def test_columns_left_out_are_named_and_can_be_insisted_on():
    frame = TABLE.assign(n=range(N), note=[f"a b {at}" for at in range(N)], label=0)
    model = fit(frame)
    assert model.columns == ["a", "b", "kind"]
    assert all(f"'{name}'" in " ".join(model.summary["notices"]) for name in ("n", "note", "label"))
    assert fit(frame, columns=["a", "N"]).columns == ["a", "n"]
    assert fit(frame, ignore=["kind"]).columns == ["a", "b"]


def test_a_million_values_are_not_a_category():
    column = pd.Series([f"{at}x" for at in range(1_000_000)], name="part")
    assert role_of(column, wanted=True) == "ID"


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [0.0, 1.0], [False, True], ["0.0", "1"], ["FALSE", "True"], [" Normal", "ANOMALY"]],
)
def test_label_spellings(labels):
    np.testing.assert_array_equal(read_labels(pd.Series([*labels, None])), [0, 1, np.nan])


@pytest.mark.parametrize(("normal", "anomalous"), [("ok", "Bad"), (1, -1), ("yes", "no"), (0, 2)])
def test_other_labels_need_the_flag(normal, anomalous):
    labels = pd.Series([normal, anomalous], name="y")
    with pytest.raises(TocsinError, match=r"'y'.*anomaly_label"):
        read_labels(labels)
    assert read_labels(labels, str(anomalous).lower()).tolist() == [0, 1]


def test_labelled_anomalies_are_kept_out_of_the_fit(model):
    faults = TABLE.head(20).assign(a=50.0, state="anomaly")
    labelled = fit(pd.concat([TABLE.assign(state="normal"), faults]), label="state")
    np.testing.assert_allclose(labelled.score(TABLE)["score"], model.score(TABLE)["score"])


def test_columns_are_bound_by_name(model):
    changed = TABLE[["kind", "b", "a"]].rename(columns={"a": " A "}).assign(extra=1)
    pd.testing.assert_frame_equal(model.score(changed), model.score(TABLE))
    with pytest.raises(TocsinError, match="needs the column 'b'"):
        model.score(TABLE.drop(columns="b"))


def test_unnamed_columns_are_taken_in_order(model):
    pd.testing.assert_frame_equal(model.score(TABLE.to_numpy()), model.score(TABLE))


def test_a_level_is_the_same_however_it_is_typed(model):
    rows = pd.DataFrame({"a": 0, "b": 0, "kind": ["Café", " CAFÉ ", "Cafe\u0301"]})
    assert model.score(rows)["score"].nunique() == 1


def test_an_unseen_level_is_strange_and_a_small_one_is_not():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 2)), columns=["a", "b"])
    model = tocsin.fit(table.assign(kind=["rare"] * 4 + ["bar", "pub"] * 998))
    result = model.score(pd.DataFrame({"a": 0, "b": 0, "kind": ["bar", "rare", "new"]}))
    assert result["alarm"].tolist() == [False, False, True]
    assert "kind" in result["reason"][2]


def test_na_among_country_codes_is_a_country():
    frame = TABLE.assign(kind=RNG.choice(["NA", "DE", "FR"], N))
    assert set(fit(frame).score(frame)["status"]) == {"ok"}


def test_one_dirty_cell_is_one_missing_value(model):
    dirty = TABLE.astype({"a": str})
    dirty.loc[3, "a"] = "sensor fault"
    assert "'sensor fault' in row 4" in " ".join(fit(dirty).summary["notices"])
    result = model.score(dirty)
    assert result.index[result["status"] == "partial"].tolist() == [3]
    np.testing.assert_allclose(result["score"].drop(3), model.score(TABLE)["score"].drop(3))


@pytest.mark.parametrize(
    ("missing", "holes", "used", "policy"),
    [
        ("auto", 10, 190, "dropped"),
        ("auto", 100, 200, "imputed"),
        ("drop", 100, 100, "dropped"),
        ("impute", 10, 200, "imputed"),
    ],
)
def test_missing_values_in_training(missing, holes, used, policy):
    frame = TABLE.assign(a=TABLE["a"].mask(TABLE.index < holes), unused=[1, *[None] * (N - 1)])
    rows = fit(frame, missing=missing, ignore=["unused"]).summary["rows"]
    assert (rows["incomplete"], rows["used"], rows["missing"]) == (holes, used, policy)


def test_no_row_is_lost_at_scoring(model):
    rows = pd.DataFrame(
        {"a": [0, np.inf, None], "b": [0, 0, None], "kind": ["bar", "bar", None]}, index=[9, 9, 2]
    )
    result = model.score(rows)
    assert result.index.tolist() == [9, 9, 2]
    assert result["status"].tolist() == ["ok", "partial", "unscored"]
    assert np.isnan(result["score"][2])
    assert not result["alarm"][2]
