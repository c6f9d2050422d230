"""Which slice of a sum or a ratio."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tocsin
from tocsin.cli._app import app
from tocsin.datasets import make_orders

START = pd.Timestamp("2025-03-03 14:00")
LEVELS = {
    "country": ["DE", "FR", "NL", "PL"],
    "method": ["card", "bank", "cash"],
    "app": ["a", "b"],
}


def totals(*changes, before=30, after=4, usual=None, levels=LEVELS, seed=0):
    """Orders by the hour. Each change is a query and the factor that it gets from START."""
    rng = np.random.default_rng(seed)
    time = START + pd.to_timedelta(np.arange(-before, after), "h")
    table = pd.MultiIndex.from_product([time, *levels.values()], names=["time", *levels])
    table = table.to_frame(index=False)
    mean = np.tile(rng.uniform(200, 600, len(table) // len(time)), len(time))
    mean = mean * (1 if usual is None else usual(table))
    for query, factor in changes:
        mean = mean * np.where(table.eval(query) & (table["time"] >= START), factor, 1)
    return table.assign(orders=rng.poisson(mean))


def failures(table, rate):
    return table.assign(failed=np.random.default_rng(1).binomial(table["orders"], rate))


def slices(table, measure="orders", **keywords):
    return list(tocsin.diagnose(table, START, measure=measure, **keywords)["slice"])


@pytest.mark.parametrize("factor", [0.5, 2])
def test_the_simplest_slice_is_named_with_its_share(factor):
    table = totals(("country == 'DE' and method == 'card'", factor))
    found = tocsin.diagnose(table, START - pd.Timedelta("90s"), measure="orders")
    assert list(found) == ["slice", "share", "observed", "expected", "since", "score", "reason"]
    top = found.iloc[0]
    assert (top.slice, top.since) == ({"country": "DE", "method": "card"}, START)
    assert top.observed == table.query("country == 'DE' and method == 'card'")[-8:]["orders"].sum()
    assert top.observed / top.expected == pytest.approx(factor, rel=0.05) and top.share > 0.8


def test_a_fault_that_hits_one_part_hardest_is_named_whole():
    table = totals(("country == 'FR'", 3), ("country == 'FR' and app == 'a'", 1.7))
    assert slices(table)[0] == {"country": "FR"}


def test_causes_that_cancel_are_both_found():
    table = totals(("country == 'DE'", 0.7), ("country == 'NL' and app == 'b'", 1.6))
    found = tocsin.diagnose(table, START, measure="orders")
    assert sorted(map(str, found["slice"][:2])) == [
        "{'country': 'DE'}",
        "{'country': 'NL', 'app': 'b'}",
    ]
    assert found["share"][:2].sum() == pytest.approx(1)


def test_a_slice_may_take_four_dimensions():
    levels = LEVELS | {"plan": ["free", "paid"]}
    query = "country == 'PL' and method == 'bank' and app == 'b' and plan == 'paid'"
    assert len(slices(totals((query, 3), levels=levels))[0]) == 4


def test_slices_that_vanish_or_appear():
    table = totals(("method == 'cash' and app == 'a'", 0))
    assert slices(table[table["orders"] > 0])[0] == {"method": "cash", "app": "a"}
    table = totals()
    assert slices(table.query("country != 'PL' or time >= @START"))[0] == {"country": "PL"}


def test_a_measure_that_can_be_negative():
    table = totals(("country == 'NL'", 0.5))
    table["orders"] -= np.where(table["method"] == "cash", 900, 300)
    assert slices(table)[0] == {"country": "NL"}


@pytest.mark.parametrize(("factor", "words"), [(1, "usual range"), (1.5, "in no slice more")])
def test_nothing_stands_out(factor, words):
    found = tocsin.diagnose(totals(("app == app", factor)), START, measure="orders")
    assert found.empty and words in found.attrs["summary"]["verdict"]


def test_a_slice_with_a_day_of_its_own_and_an_earlier_fault_are_no_suspects():
    def usual(table):
        cycle = np.sin((table["time"].dt.hour + 9 * (table["country"] == "PL")) * np.pi / 12)
        fault = (table["time"].dt.day == 1) & (table["method"] == "bank")
        return (1 + 0.7 * cycle) * np.where(fault, 5, 1)

    assert slices(totals(before=24 * 8, usual=usual)) == []
    changed = totals(("app == 'a' and country == 'FR'", 0.7), before=24 * 8, usual=usual)
    assert slices(changed)[0] == {"country": "FR", "app": "a"}


def test_a_ratio_blames_the_rate_and_not_the_volume():
    table = totals(("country == 'FR'", 3))
    hit = (table["time"] >= START) & (table["method"] == "card") & (table["app"] == "b")
    found = tocsin.diagnose(
        failures(table, 0.02 + 0.1 * hit), START, measure="failed", per="orders"
    )
    assert found["slice"][0] == {"method": "card", "app": "b"}
    assert (found["observed"][0], found["expected"][0]) == pytest.approx((0.12, 0.02), rel=0.15)
    assert {"country": "FR"} not in list(found["slice"])


@pytest.mark.parametrize("factor", [0, 4])
def test_a_ratio_that_only_the_mix_moved(factor):
    table = totals(("country == 'PL'", factor))
    table = failures(table, np.where(table["country"] == "PL", 0.3, 0.02))
    found = tocsin.diagnose(table[table["orders"] > 0], START, measure="failed", per="orders")
    assert list(found["slice"]) == [{"country": "PL"}]
    assert "mix" in found["reason"][0] and found["share"][0] > 0.9


@pytest.mark.parametrize("per", [None, "orders"])
def test_errors_where_there_were_none(per):
    table = totals()
    hit = (table["time"] >= START) & (table["method"] == "card") & (table["app"] == "b")
    assert slices(failures(table, 0.02 * hit), "failed", per=per)[0] == {
        "method": "card",
        "app": "b",
    }
    assert slices(table.assign(failed=0), "failed", per=per) == []


def test_totals_with_no_noise_and_a_gap_before_the_start():
    table = totals(before=80).query("time < '2025-03-01' or time >= @START")
    hit = (table["time"] >= START) & (table["method"] == "card") & (table["country"] == "NL")
    assert slices(table.assign(orders=10 - hit)) == [{"country": "NL", "method": "card"}]
    assert slices(table.assign(orders=10)) == []


def test_a_change_of_mix_among_sparse_events_blames_no_other_slice():
    rng, size = np.random.default_rng(1), 20_000
    hours = np.sort(rng.uniform(-20, 4, size))
    log = pd.DataFrame({name: rng.choice(list("vwxyz"), size) for name in "abcde"})
    mobile = rng.random(size) < np.where(hours < 0, 0.15, 0.6)
    log = log.assign(time=START + pd.to_timedelta(hours, "h"), mobile=mobile)
    log["amount"] = rng.lognormal(np.where(mobile, 2, 3), 0.5)
    assert slices(log, "amount", per="count") == [{"mobile": "True"}]


def test_a_row_for_each_event():
    orders = make_orders().assign(order_id=lambda table: "A-" + table.index.astype(str))
    cause = {"country": "DE", "method": "card"}
    assert slices(orders, "failed", per="count")[0] == cause
    assert slices(orders, "count") == slices(orders, "amount") == []
    paid = orders[orders["failed"] == 0]
    assert slices(paid, "count")[0] == slices(paid, "amount")[0] == cause


def test_codes_in_a_file_are_dimensions_if_they_tell_its_rows_apart(tmp_path):
    table = totals(("cdn == 5", 2), levels={"cdn": [3, 5, 7], "app": ["a", "b"]})
    failures(table, 0.01).to_csv(tmp_path / "a.csv", index=False)
    words = ["diagnose", str(tmp_path / "a.csv"), "--start", "14:00", "--measure", "orders"]
    printed = CliRunner().invoke(app, [*words, "--report", str(tmp_path / "a.html")]).stdout
    assert "by 'cdn', 'app' from" in printed and " 1. cdn = 5  (" in printed
    assert "cdn = 5" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"measure": "sales"}, "no column 'sales'"),
        ({"measure": "country"}, "must name a column of numbers"),
        ({"per": "none"}, "is zero in all rows"),
        ({"by": "orders"}, "cannot name 'orders'"),
        ({"by": [f"d{number}" for number in range(13)]}, "too many combinations"),
        ({"depends": {}}, "Give one of them"),
    ],
)
def test_mistakes_are_named(keywords, message):
    table = totals().assign(none=0, **{f"d{number}": "x" for number in range(13)})
    with pytest.raises(tocsin.TocsinError, match=message):
        slices(table, **{"by": "app"} | keywords)
