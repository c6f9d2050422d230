"""The default on tables as people have them: categories, skewed amounts, gaps and ties."""

import re

import numpy as np
import pandas as pd
import pytest

import tocsin


def ledger(seed=0, rows=2500):
    rng = np.random.default_rng(seed)
    typical = {"coffee": 1.5, "grocery": 3.6, "travel": 6.0, "wire": 11.0}
    category = rng.choice(list(typical), rows, p=[0.42, 0.4, 0.17, 0.01])
    return pd.DataFrame(
        {
            "customer": [f"C{number:03}" for number in rng.integers(0, 300, rows)],
            "category": category,
            "till": np.where(category == "coffee", "bar", rng.choice(["east", "west"], rows)),
            "amount": rng.lognormal(pd.Series(category).map(typical), 0.3).round(2),
        }
    )


@pytest.fixture(scope="module")
def model():
    return tocsin.fit(ledger())


def reason(model, **cells):
    usual = {"customer": "C001", "category": "coffee", "till": "bar", "amount": 4.5}
    return model.score([usual | cells])["reason"][0]


def test_a_reason_gives_the_range_and_what_it_rests_on(model):
    text = reason(model, amount=70)
    pattern = r"amount = 70, expected ([\d.]+) to ([\d.]+) given category = 'coffee'"
    assert [float(end) for end in re.match(pattern, text).groups()] == pytest.approx([2.5, 8], 0.25)


def test_new_customers_gaps_and_a_small_level_are_quiet(model):
    assert reason(model, customer="new") == reason(model, category=None) == ""
    assert reason(model, category="wire", till="east", amount=60_000) == ""
    assert model.score(ledger(1))["alarm"].mean() < 0.01


def test_a_level_that_does_not_fit_its_row_is_named(model):
    assert reason(model, till="east").startswith("till = 'east', expected 'bar' given ")
    assert reason(model, till="roof").endswith("(a new or one-off value)")


def test_a_saved_model_gives_the_same_reasons(model, tmp_path):
    rows = ledger(1, 50).assign(amount=lambda table: table["amount"][::-1].to_numpy())
    model.save(tmp_path / "ledger.tocsin")
    assert tocsin.load(tmp_path / "ledger.tocsin").score(rows).equals(model.score(rows))


@pytest.mark.parametrize("seed", range(2))
def test_detect_finds_wrong_amounts_and_leaves_the_small_level_alone(seed):
    table = ledger(seed)
    wrong = [table.index[table["category"] == name][:2] for name in ("coffee", "grocery", "travel")]
    for rows, factor in zip(wrong, (15, -1, 0.01), strict=True):
        table.loc[rows, "amount"] *= factor
    result, wrong = tocsin.detect(table), np.concatenate(wrong)
    assert result["reason"][wrong].str.startswith("amount = ").all()
    assert result["alarm"].drop(wrong).mean() < 0.008
    assert result["alarm"][table["category"] == "wire"].sum() <= 2


def test_a_sign_never_seen_before_alarms_however_small():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"count": rng.poisson(1.5, 600), "wait": rng.exponential(5, 600)})
    result = tocsin.fit(table).score(pd.DataFrame({"count": [-1, 1, 0], "wait": [4, -0.01, 1e-4]}))
    assert result["alarm"].tolist() == [True, True, False]
    assert result["reason"][:2].str.endswith("(unusual sign)").all()


@pytest.mark.parametrize("seed", range(4))
def test_a_gap_in_a_column_with_two_modes_is_quiet_and_a_value_between_them_is_not(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(1200, 6))).add_prefix("x")
    table["power"] = rng.choice([5, 100], 1200) + rng.normal(size=1200)
    model, later = tocsin.fit(table[:800]), table[800:]
    assert model.score(later.assign(power=np.nan))["alarm"].mean() <= 0.01
    reasons = model.score(later.assign(power=50))["reason"]
    assert reasons.str.match(r"power = 50, expected ([23][.\d]* to [67]|9[78][.\d]* to 10)").all()


def test_a_broken_product_is_found_and_its_factors_are_named():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"price": rng.lognormal(3, 1, 1000), "count": rng.integers(1, 12, 1000)})
    orders["total"] = (orders["price"] * orders["count"]).round(2)
    orders.loc[:4, "total"] *= 1.3
    result = tocsin.detect(orders)
    assert (
        result["reason"][:5].str.contains("(?:total|price) = .* given .*(?:price|total) = ").all()
    )
    assert result["alarm"][5:].sum() <= 8


@pytest.mark.parametrize("gap", ["net", "tax", "gross"])
def test_a_gap_in_an_exact_sum_is_quiet(gap):
    rng = np.random.default_rng(0)
    bills = pd.DataFrame({"net": rng.lognormal(3, 1, 900), "tax": rng.uniform(0, 9, 900)})
    bills["gross"] = bills["net"] + bills["tax"]
    model = tocsin.fit(bills[:600])
    assert model.score(bills[600:].assign(**{gap: np.nan}))["alarm"].mean() <= 0.02


@pytest.mark.parametrize("tied", [8, 60, 300])
def test_ties_do_not_silence_a_far_row(tied):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rain": np.zeros(1000), "wind": rng.integers(0, 4, 1000) * 5.0})
    table.loc[: tied - 1] = [9.0, 0.0]
    table.loc[500, "wind"] = 1048
    result = tocsin.detect(table, time=False)
    assert result["score"].idxmax() == 500 and result["alarm"][500]


@pytest.fixture(scope="module")
def boiler():
    rng = np.random.default_rng(0)
    outside = rng.uniform(-5, 25, 800)
    gas = 100 - 3 * outside + rng.normal(size=800)
    return pd.DataFrame({"outside": outside, "gas": gas, "flue": gas + rng.normal(0, 0.5, 800)})


def alarms(model, *rows):
    return model.score(pd.DataFrame(rows, columns=["outside", "gas", "flue"]))["alarm"].tolist()


def test_context_shapes_what_is_expected_and_never_alarms(boiler):
    model = tocsin.fit(boiler, context=["outside"])
    rows = (-20, 160, 160), (500, 70, 70), (10, 90, 90), (10, 70, 70)
    assert alarms(model, *rows) == [False, False, True, False]


def test_a_departure_the_harmless_way_puts_no_blame_on_related_columns(boiler):
    model = tocsin.fit(boiler, direction="up")
    assert alarms(model, (10, 70, 200), (10, 70, -60), (10, 300, 300)) == [True, False, True]


def test_a_departure_within_tolerance_puts_no_blame_on_related_columns(boiler):
    model = tocsin.fit(boiler, tolerance={"flue": 20})
    assert alarms(model, (10, 70, 85), (10, 70, 95), (10, 85, 70)) == [False, True, True]
