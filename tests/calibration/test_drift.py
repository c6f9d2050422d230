import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant


def table(rows, seed):
    related = np.random.default_rng(seed).normal(size=(rows, 4)) @ np.triu(np.ones((4, 4)))
    return pd.DataFrame(related, columns=list("abcd"))


def plant(rows, seed):
    return make_plant(rows, anomalies=(), seed=seed)


def drift(model, data):
    return model.score(data).attrs["summary"]["drift"]


@pytest.fixture(scope="module")
def model():
    return tocsin.fit(table(3000, 0), detector="hotelling")


@pytest.fixture(scope="module")
def monitor():
    return tocsin.fit(plant(3000, 0), adapt=False)


@pytest.mark.parametrize("history", [200, 3000])
@pytest.mark.parametrize("calibration", ["held_out", "chi2", "sigma"])
def test_a_steady_table_is_quiet(history, calibration):
    model = tocsin.fit(table(history, 0), detector="hotelling", calibration=calibration)
    runs = [table(rows, seed) for seed in range(1, 8) for rows in (100, 400, 1500)]
    assert {drift(model, run)["verdict"] for run in runs} == {"steady"}


def test_a_steady_series_is_quiet(monitor):
    runs = [plant(rows, seed) for seed in range(1, 5) for rows in (130, 1200)]
    assert {drift(monitor, run)["verdict"] for run in runs} == {"steady"}


def test_a_lasting_shift_makes_the_model_stale(model):
    found = drift(model, table(1000, 1).eval("a = a + 1"))
    assert (found["verdict"], found["columns"]) == ("stale", ["a"])
    assert found["mean_p_value"] < 0.42


def test_a_small_offset_in_a_series_makes_the_model_stale(monitor):
    shifted = plant(1200, 1).eval("motor_current_a = motor_current_a + 0.4")
    assert drift(monitor, shifted)["verdict"] == "stale"


def test_a_model_that_has_grown_deaf_is_stale(model):
    found = drift(model, table(1000, 1) * 0.5)
    assert found["verdict"] == "stale" and "score lower" in found["findings"][0]


@pytest.mark.parametrize(
    ("reading", "finding"),
    [(20.0, "of rows alarm"), (0.1, "b has been stuck at 0.1"), (np.nan, "b has been missing")],
)
def test_a_fault_is_something_broken(model, reading, finding):
    data = table(1000, 1)
    data.loc[940:, "b"] = reading
    found = drift(model, data)
    assert found["verdict"] == "broken" and any(finding in text for text in found["findings"])


def test_only_recent_rows_count(model):
    assert drift(model, pd.concat([table(1000, 1) + 9, table(1000, 2)]))["verdict"] == "steady"


def test_too_few_rows_give_no_verdict(model):
    assert drift(model, table(99, 1) + 9)["verdict"] == "unknown"


def test_constant_rare_and_huge_columns_are_no_drift():
    def awkward(seed):
        rare = np.random.default_rng(seed).choice(["on", "off"], 2000, p=[0.98, 0.02])
        return table(2000, seed).assign(fixed=0.1, mode=rare, a=lambda own: own.a * 1e200)

    assert drift(tocsin.fit(awkward(0), detector="knn"), awkward(1))["verdict"] == "steady"


def test_each_machine_has_its_own_verdict(cli):
    def fleet(seed, shift):
        return pd.concat(
            [table(800, seed).assign(m="x"), (table(800, 9 + seed) + shift).assign(m="y")]
        )

    tocsin.fit(fleet(0, 0), by="m", detector="hotelling").save("fleet.tocsin")
    fleet(1, 1).to_csv("today.csv", index=False)
    machines = cli("score", "fleet.tocsin", "today.csv", "--json").json["drift"]["machines"]
    assert {name: own["verdict"] for name, own in machines.items()} == {"x": "steady", "y": "stale"}
    assert "stale: the last 800 rows of 'y'" in cli("score", "fleet.tocsin", "today.csv").out


def test_the_largest_move_is_named_first_however_gross_the_others():
    def fleet(seed, *shifts):
        tables = (table(1000, seed + at) + shift for at, shift in enumerate(shifts))
        return pd.concat(rows.assign(pump=name) for rows, name in zip(tables, "xy", strict=True))

    model = tocsin.fit(fleet(0, 0, 0), by="pump", detector="hotelling")
    later = fleet(5, 20, 20)
    later.iloc[1000:, 1] += 200
    found = drift(model, later)
    assert (found["machine"], found["columns"][0]) == ("y", later.columns[1])
