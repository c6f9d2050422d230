"""A row is judged by the other rows of its own entity, and a small odd group does not hide."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.detectors.cells._keys import RowKey
from tocsin.detectors.cells._siblings import Siblings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def staff():
    """Eight years of 200 people, in no order. A badge is just a number."""
    rng, who, year = np.random.default_rng(0), *np.divmod(np.arange(1600), 8)
    return pd.DataFrame({
        "badge": 300 + who, "year": 2010 + year, "age": rng.integers(20, 55, 200)[who] + year,
        "site": rng.choice(["Leeds", "Hull", "York"], 200)[who],
        "pay": (rng.lognormal(8, 0.5, 200)[who] * rng.normal(1 + year / 50, 0.02)).round(),
    }).sample(frac=1, random_state=0).reset_index(drop=True)  # fmt: skip


@pytest.fixture(scope="module")
def model(staff):
    return tocsin.fit(staff[(staff["year"] < 2016) & (staff["badge"] < 480)])


def spoiled(rows):
    """The first three rows each get a value that is usual for someone else."""
    rows = rows.reset_index(drop=True)
    rows.loc[0, "age"] += 2
    rows.loc[1, "site"] = "Hull" if rows["site"][1] == "York" else "York"
    rows.loc[2, "pay"] = round(rows["pay"][2] * (2 if rows["pay"][2] < 3000 else 0.5))
    return rows


def test_detect_finds_a_value_that_is_wrong_only_for_that_person(staff):
    result = tocsin.detect(spoiled(staff))
    age, badge, year = staff.loc[0, ["age", "badge", "year"]]
    assert result["reason"][0] == (
        f"age = {age + 2}, expected {age} given badge = '{badge}' and year = {year}"
    )
    assert result["reason"][1:3].str.split(" = ").str[0].tolist() == ["site", "pay"]
    assert result["alarm"][3:].mean() < 0.01


def test_a_saved_model_judges_later_years_by_earlier_ones(staff, model, tmp_path):
    later = spoiled(staff[(staff["year"] >= 2016) & (staff["badge"] < 480)])
    model.save(tmp_path / "model")
    result = tocsin.load(tmp_path / "model").score(later)
    assert result.equals(model.score(later))
    assert result["alarm"][:3].all() and result["alarm"][3:].mean() < 0.02
    one_by_one = [model.score(later[at : at + 1])["score"].item() for at in range(5)]
    assert one_by_one == result["score"][:5].tolist()


def test_a_new_person_is_judged_by_the_whole_table(staff, model):
    new = staff[staff["badge"] >= 480]
    assert model.score(new)["alarm"].mean() < 0.03
    assert model.score(new.assign(pay=2e6))["alarm"].all()


def test_a_harmless_direction_is_measured_from_the_person(staff):
    middling = staff.index[staff["pay"].between(2800, 3600)][:2]
    table = staff.assign(
        pay=staff["pay"] * pd.Series([0.5, 2], middling).reindex(staff.index).fillna(1)
    )
    assert tocsin.detect(table, direction={"pay": "up"})["alarm"][middling].tolist() == [
        False,
        True,
    ]


def test_a_price_fixed_by_two_columns_is_expected_exactly(rng):
    item, litres = rng.integers(0, 30, 4000), rng.choice([1, 2, 5], 4000)
    sales = pd.DataFrame({"paint": [f"tint {at}" for at in item], "litres": litres})
    sales["price"] = (rng.uniform(4, 9, (30, 6)).round(2))[item, litres] * litres
    sales.loc[:9] = ["tint 3", 25, 99.5]
    right = sales["price"][10]
    sales.loc[10, "price"] += 0.25
    result = tocsin.detect(sales)
    assert f"expected {right:g} given litres = {litres[10]} and paint" in result["reason"][10]
    assert not result["reason"].drop(10).str.contains("price = [^;]*, expected").any()


def test_a_new_product_is_no_alarm_though_its_column_is_a_category(rng):
    prices, item = rng.lognormal(2, 0.5, 60).round(2), rng.integers(0, 50, 1500)
    model = tocsin.fit(pd.DataFrame({"ware": [f"w{at}" for at in item], "price": prices[item]}))
    new = pd.DataFrame({"ware": ["w55", "w56"], "price": [7.5, 9000]})
    assert model.score(new)["alarm"].tolist() == [False, True]


def test_more_customers_than_the_trees_can_tell_apart(rng):
    who = np.repeat(np.arange(10_500), 3)
    table = pd.DataFrame(
        {"who": [f"u{at}" for at in who], "born": rng.integers(1940, 2005, 10_500)[who]}
    )
    table.loc[len(table) - 1, "born"] += 1
    assert tocsin.detect(table)["score"].idxmax() == len(table) - 1


def test_siblings_are_the_nearest_other_rows_of_the_entity(rng):
    cells = np.c_[rng.integers(0, 12, 150), rng.permutation(150), np.arange(150)].astype(float)
    ids = np.arange(150)
    siblings = Siblings.learn(cells, ids, RowKey((0,), 1), np.array([2]), numbers=0)
    found = siblings.suggested(siblings.near(cells, ids), 0)
    for (entity, time, _), row in zip(cells, found, strict=True):
        others = pd.DataFrame(cells[cells[:, 0] == entity]).sort_values(1)
        plain = [*others[2][others[1] < time][-4:], *others[2][others[1] > time][:4]]
        assert sorted(row[~np.isnan(row)]) == sorted(plain)


def customers(rng, rows=2000):
    return pd.DataFrame({
        "plan": rng.choice(["basic", "plus", "max"], rows), "via": rng.choice(["web", "app"], rows),
        "age": rng.integers(18, 80, rows), "spend": rng.lognormal(4, 0.5, rows).round(2),
    })  # fmt: skip


def test_a_group_that_is_rare_in_several_columns_ranks_first(rng):
    table = customers(rng).assign(pays=rng.choice(["card", "bank"], 2000))
    table.loc[:7, ["plan", "via", "pays"]] = "test", "script", "none"
    result = tocsin.detect(table[["plan", "via", "pays"]])
    assert result["score"].rank(ascending=False)[:8].max() <= 8
    assert "via = 'script' (seen in 0.4% of" in result["reason"][0]


@pytest.mark.parametrize("age", [0, 999])
def test_a_group_that_shares_an_impossible_value_alarms(rng, age):
    table = customers(rng)
    table.loc[:39, ["via", "age"]] = "import", age
    result = tocsin.detect(table)
    assert result["reason"][:40].str.match(rf"age = {age}, expected \d\d to \d\d\b").all()
    assert result["alarm"][40:].mean() < 0.01


def test_a_flat_fee_is_no_impossible_value(rng):
    table = customers(rng)
    table.loc[:39, ["plan", "spend"]] = "lifetime", 1500
    assert tocsin.detect(table)["alarm"][:40].sum() <= 2
