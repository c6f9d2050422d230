"""Records that were entered twice, and rows that a person has found right."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import tocsin
from tocsin import TocsinError
from tocsin.cli._app import app


def bills(seed=0, rows=800):
    """The first two are the yearly insurance: large, and right."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(["post", "fuel", "insurance"], rows)
    usual = pd.Series(kind).map({"post": 8, "fuel": 70, "insurance": 300})
    table = pd.DataFrame({
        "bill_no": [f"B{seed}-{at}" for at in range(rows)], "kind": kind,
        "depot": rng.choice(["Ayr", "Oban", "Wick"], rows),
        "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
        "net": (usual * rng.lognormal(0, 0.2, rows)).round(2),
    })  # fmt: skip
    table.loc[:1, ["kind", "net"]] = "insurance", 9000 + 300 * seed
    return table


def with_copies(table, rows):
    return pd.concat(
        [table, table.loc[rows].assign(bill_no=[f"X{at}" for at in rows])], ignore_index=True
    )


def copies_in(table):
    reasons = tocsin.detect(table)["reason"]
    return reasons[reasons.str.contains("a copy")].to_dict()


def test_a_record_entered_twice_names_its_twin():
    table = with_copies(bills(), [40, 41, 42])
    table.loc[801, "kind"] = table["kind"][801].upper()
    table.loc[802, "day"] += pd.Timedelta(weeks=1)
    assert copies_in(table) == {
        800: "a copy of row 41 (bill_no = 'B0-40')",
        801: "a copy of row 42 (bill_no = 'B0-41')",
    }


def test_copies_are_quiet_where_they_are_usual_or_come_by_chance():
    assert not copies_in(with_copies(bills(), list(range(10, 60))))
    by_chance = bills()[2:].assign(net=lambda table: table["net"].round(-1))
    assert 0 < by_chance.drop(columns="bill_no").duplicated().sum() <= 40
    assert not copies_in(by_chance[:400])
    assert not copies_in(bills()[["net"]].round(2) * 1.5)


def test_the_same_item_twice_in_an_order_is_no_copy():
    rng = np.random.default_rng(0)
    order = np.repeat(np.arange(900), 2)
    lines = pd.DataFrame({
        "order_id": [f"O{at}" for at in order], "paid": rng.lognormal(size=900)[order],
        "item": [f"item {at}" for at in rng.integers(0, 50, 1800)],
    })  # fmt: skip
    assert lines.duplicated().any() and not copies_in(lines)


@pytest.fixture(scope="module")
def next_month():
    table = bills(1)
    table.loc[2:5, "kind"] = ["post", "insurance", "insurance", "insurance"]
    table.loc[2:5, "net"] = [9000, 90_000, 9000, -9000]
    table.loc[4, "depot"] = "Nowhere"
    return table


def test_rows_like_accepted_ones_are_quiet_and_other_errors_are_not(next_month, tmp_path):
    history, accept = bills(2)[2:], bills()[:1]
    tocsin.fit(history, accept=accept).save(tmp_path / "model")
    for result in (
        tocsin.detect(next_month, accept=accept),
        tocsin.load(tmp_path / "model").score(next_month),
        tocsin.fit(history).score(next_month, accept=[accept[:0], accept]),
    ):
        assert result["alarm"][:6].tolist() == [False, False, True, True, True, True]
        assert result["reason"][4].startswith("depot = 'Nowhere'")
        assert "net = " not in result["reason"][4].partition("given")[0]


def test_one_accepted_new_level_excuses_no_other_and_limits_still_hold():
    model = tocsin.fit(bills()[2:], limits={"net": (None, 5000)})
    rows = bills(1)[[False, True, True, True, *[False] * 796]].assign(depot=["Ayr", "Tain", "Tian"])
    assert model.score(rows, accept=rows[:2])["alarm"].tolist() == [True, False, True]


def test_a_filled_in_workbook_is_taken_next_month(next_month, tmp_path):
    def run(*words):
        return CliRunner().invoke(app, ["detect", *map(str, words)])

    first, second, found = (tmp_path / name for name in ("1.csv", "2.csv", "found.xlsx"))
    table = bills()
    table.loc[2, ["kind", "net"]] = "post", 9000
    table.to_csv(first, index=False)
    next_month.to_csv(second, index=False)
    run(first, "-o", found)
    book = openpyxl.load_workbook(found)
    verdict = [cell.value for cell in book.active[1]].index("verdict")
    for row in book.active.iter_rows(min_row=2):
        row[verdict].value = {"B0-0": "Right ", "B0-2": "wrong"}.get(row[0].value)
    book.save(found)
    assert run(second, "--accept", found, "-o", tmp_path / "out.csv").exit_code == 0
    assert pd.read_csv(tmp_path / "out.csv")["alarm"][:3].tolist() == [False, False, True]
    reviewed = found.read_bytes()
    assert run(second, "--accept", found, "-o", found).exit_code != 0
    assert found.read_bytes() == reviewed


def test_what_cannot_be_accepted_is_refused():
    table = bills()
    with pytest.raises(TocsinError, match="'right', 'wrong' or empty; got 'rihgt'"):
        tocsin.detect(table, accept=table[:1].assign(verdict="rihgt"))
    with pytest.raises(TocsinError, match=r"`accept` cannot be used.*'net'"):
        tocsin.detect(table, accept=table[["kind", "depot"]])
    with pytest.raises(TocsinError, match="`accept` is for a table"):
        tocsin.detect(table[["net"]], time=True, accept=table)
