import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.outliers_influence import variance_inflation_factor

from tocsin.datasets import make_production_line
from tocsin.validation import inspect, vif


def noise(columns, rows=200):
    values = np.random.default_rng(0).normal(size=(rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns))


def test_vif_agrees_with_statsmodels_whatever_the_units():
    frame = noise("abc").assign(d=lambda own: own["a"] + 0.1 * own["b"] ** 2)
    design = frame.assign(intercept=1.0).to_numpy()
    expected = [variance_inflation_factor(design, at) for at in range(4)]
    np.testing.assert_allclose(vif(frame * [1e-9, 1, 1e9, 1] + [0, 1e4, 0, 0]), expected)


def test_exact_collinearity_is_infinite_and_a_constant_undefined(cli):
    frame = noise("abcd").assign(
        total=lambda own: own["a"] + own["b"], stuck=3.0, echo=lambda own: own["c"].round(1)
    )
    frame.to_csv("data.csv", index=False)
    found = cli("inspect", "data.csv", "--json").json
    factors = {name: column["vif"] for name, column in found["columns"].items()}
    assert [factors[name] for name in ("a", "b", "total", "stuck")] == ["inf", "inf", "inf", None]
    assert factors["d"] < 1.1
    constant, exact, suspect = found["findings"]
    assert "'stuck'" in constant
    assert "'a', 'b', 'total'" in exact
    assert "'c', 'echo'" in suspect


def test_roles_gaps_duplicates_and_labels():
    frame = noise("ab").assign(kind=["x", "y"] * 100, row_id=range(200), label=0.0)
    frame.loc[:59, "a"] = frame.loc[59:78, "b"] = frame.loc[199, "label"] = np.nan
    frame.loc[[100, 102], ["a", "b", "label"]] = 1.0
    found = inspect(frame)
    assert found.columns["role"].tolist() == ["number", "number", "category", "ID", "label"]
    assert found.columns["missing_share"].tolist() == [0.3, 0.1, 0, 0, 0.005]
    assert found.columns["deletion_cost"].dropna().tolist() == [59, 19, 0]
    assert (found.complete_rows, found.duplicates) == (121, 1)
    assert found.labels == {"normal": 197, "anomalous": 2, "unlabelled": 1}
    assert inspect(frame, columns=["b"]).complete_rows == 180


def test_autocorrelation_is_taken_in_time_order_within_machines():
    frame = noise("ab", 400).assign(machine=["m1", "m2"] * 200)
    frame["a"] = frame.groupby("machine")["a"].cumsum()
    frame["when"] = pd.date_range("2025-01-01", periods=200, freq="h").repeat(2)
    found = inspect(frame.sample(frac=1, random_state=0), time="when", by="machine")
    assert found.columns.loc["a", "autocorrelation"] > 0.9
    assert "(autocorrelated) in 'a', so" in found.findings[0]


def test_a_table_sorted_by_label_is_no_series():
    assert inspect(make_production_line()[0]).findings == []


def test_signal_to_noise_ranks_the_columns_that_show_the_anomalies():
    frame = noise("abcde").assign(label=[1] * 20 + [0] * 180)
    frame.loc[:19, ["b", "d"]] += [9, 5]
    columns = inspect(frame).columns
    assert columns["sn_gain"].nlargest(2).index.tolist() == ["b", "d"]
    normal = frame.loc[20:, "b"]
    distances = ((frame.loc[:19, "b"] - normal.mean()) / normal.std(ddof=0)) ** 2
    assert columns.loc["b", "sn_alone"] == pytest.approx(-10 * np.log10((1 / distances).mean()))


@pytest.mark.parametrize(
    "frame", [noise("abcdef", 4), pd.DataFrame({"kind": list("xxyy")}), noise("a", 2)]
)
def test_small_tables_are_described(frame):
    assert f"of {len(frame)} rows" in str(inspect(frame))
