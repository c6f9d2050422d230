"""Rows named as the user's file has them, the workbook for a review, and the cleaned copy."""

import csv
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tocsin
from tocsin.tables.io import _delimited, _sheet_writing

QUICK = ("--detector", "hotelling", "--false-alarm-rate", "0.0001")
NOTES = ["=1+1", "https://example.org", "<r><t>x</t></r>", "+49 170", "_x0041_", "@me", "TRUE"]


@pytest.fixture
def ledger(cli):
    """Below a title. The amount of INV-0042, on line 46, is a hundred times too large."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({
        "invoice_id": [f"INV-{n:04}" for n in range(400)],
        "day": (pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.permutation(400), "D")).date,
        "zip": "01067", "score": rng.uniform(49, 51, 400), "amount": rng.uniform(19, 21, 400),
        "note": NOTES + [f"note {n}" for n in range(400 - len(NOTES))],
    })  # fmt: skip
    data.loc[42, "amount"] = 2000
    Path("ledger.csv").write_text("Expenses\n\n" + data.to_csv(index=False, float_format="%.2f"))
    return "ledger.csv", "--ignore", "day,zip,note", *QUICK


def cells(path, **dialect):
    return list(csv.reader(Path(path).read_text().splitlines(), **dialect))


def test_a_summary_names_a_row_by_its_id_and_its_line(cli, ledger):
    assert "invoice_id INV-0042, line 46: amount = 2000" in cli("detect", *ledger).out
    top = cli("detect", *ledger, "--json").json["top_alarms"][0]
    assert (top["id"], top["line"], top["row"]) == ("INV-0042", 46, 43)


@pytest.mark.parametrize("command", ["detect", "score"])
def test_the_workbook_has_the_users_rows_strangest_first(cli, ledger, command, monkeypatch):
    if command == "score":
        history = tocsin.read("ledger.csv").drop(index=42)
        tocsin.fit(
            history, ignore=["day", "zip", "note"], detector="hotelling", calibration="chi2"
        ).save("m.tocsin")
        monkeypatch.setattr(_delimited, "_BLOCK_BYTES", 1_500)
    arguments = ledger if command == "detect" else ("m.tocsin", "ledger.csv")
    assert cli(command, *arguments, "-o", "found.xlsx").code == 0
    sheet = openpyxl.load_workbook("found.xlsx").worksheets[0]
    header, first, *others = sheet.rows
    names = [cell.value for cell in header]
    assert names[:8] == ["invoice_id", "day", "zip", "score", "amount", "note", "reason", "verdict"]
    row = dict(zip(names, (cell.value for cell in first), strict=True))
    assert [row[name] for name in ("invoice_id", "zip", "amount", "line", "verdict", "alarm")] == [
        "INV-0042", "01067", 2000, 46, None, True,
    ]  # fmt: skip
    assert isinstance(row["day"], datetime) and row["reason"].startswith("amount = 2000")
    assert [cell.coordinate for row in sheet.rows for cell in row if cell.fill.fill_type] == ["E2"]
    assert {row[5].data_type for row in others} == {"s"} and not sheet._hyperlinks
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("H2:H401", '"right,wrong"')
    again = tocsin.read("found.xlsx")
    assert again["tocsin score"].is_monotonic_decreasing and len(again) == 400
    assert again.sort_values("line")["note"].tolist()[: len(NOTES)] == NOTES


def test_too_many_rows_for_a_sheet_leave_no_file(cli, ledger, monkeypatch):
    monkeypatch.setattr(_sheet_writing, "MAX_SHEET_ROWS", 399)
    run = cli("detect", *ledger, "-o", "found.xlsx", "--cleaned", "clean.csv")
    assert run.code == 2 and "too many rows for a sheet" in run.err
    assert [path.name for path in Path().iterdir()] == ["ledger.csv"]


def test_cleaning_empties_the_blamed_cell_and_nothing_else(cli, ledger):
    run = cli("detect", *ledger, "--cleaned", "clean.csv")
    assert "INV-0042, line 46: amount was 2000.00, is empty" in run.out
    expected = cells("ledger.csv")[2:]
    expected[43][4] = ""
    assert [[cell.removeprefix("'") for cell in row] for row in cells("clean.csv")] == expected
    (change,) = pd.read_csv("clean.changes.csv").itertuples()
    assert (change.id, change.line, change.column, change.old) == ("INV-0042", 46, "amount", 2000)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.csv", ["--cleaned", "./a.csv"]),
        ("a.changes.csv", ["--cleaned", "a.csv"]),
        ("a.csv", ["--cleaned", "b.csv", "-o", "b.changes.csv"]),
        ("a.csv", ["--cleaned", "-"]),
        ("a.csv", ["--cleaned", "b.csv", "--fill"]),
        ("a.csv", ["--fill"]),
    ],
)
def test_cleaning_is_refused_before_anything_is_overwritten(cli, ledger, name, flags):
    text = Path("ledger.csv").rename(name).read_text()
    assert cli("detect", name, *ledger[1:], *flags).code == 2
    assert [path.read_text() for path in Path().iterdir()] == [text]


@pytest.mark.parametrize("name", ["comma.csv", "typed.parquet", "lines.jsonl"])
def test_a_series_is_filled_with_what_was_expected_in_any_notation(cli, name):
    rng = np.random.default_rng(0)
    heat = (60 + 10 * np.sin(np.arange(1500) * np.pi / 12) + rng.normal(0, 0.2, 1500)).round(1)
    data = pd.DataFrame({"time": pd.date_range("2025-01-01", periods=1500, freq="h"), "heat": heat})
    model = tocsin.fit(data[:1200], limits={"heat": (0, 90)}, false_alarm_rate=0.0001)
    model.save("m.tocsin")
    later = data[1200:].reset_index(drop=True)
    later.loc[[100, 200], "heat"] = 207, -9999
    later.to_csv("comma.csv", sep=";", decimal=",", index=False)
    later.to_parquet("typed.parquet")
    later.to_json("lines.jsonl", orient="records", lines=True, date_format="iso")
    run = cli("score", "m.tocsin", name, "--cleaned", f"clean-{name}", "--fill", "--json")
    cleaned = tocsin.read(f"clean-{name}")["heat"].to_numpy()
    assert cleaned == pytest.approx(heat[1200:], abs=1)
    assert (cleaned != later["heat"]).sum() == run.json["cleaned"]["filled"] < 6
    assert (cleaned.round(1) == cleaned).all()


def test_files_that_spell_their_names_differently_fill_the_same_columns(cli, ledger):
    data = tocsin.read("ledger.csv")
    tocsin.fit(data.drop(index=42), columns=["amount"], detector="hotelling").save("m.tocsin")
    Path("parts").mkdir()
    data[:40].to_csv("parts/1.csv", index=False)
    data[40:].rename(columns=str.upper).to_csv("parts/2.csv", index=False)
    run = cli("score", "m.tocsin", "parts", "-o", "all.csv", "--cleaned", "clean.csv")
    assert "line 4 in parts/2.csv: amount was 2000" in run.out
    for name in ("all.csv", "clean.csv"):
        assert tocsin.read(name)["invoice_id"].tolist() == data["invoice_id"].tolist()


def test_a_copy_names_the_line_of_its_twin_and_blames_no_cell(cli, ledger):
    lines = Path("ledger.csv").read_text().splitlines()
    Path("ledger.csv").write_text("\n".join([*lines, lines[103].replace("0100", "0400", 1)]))
    run = cli("detect", "ledger.csv", "-o", "all.csv", "--cleaned", "clean.csv")
    assert "a copy of line 104" in pd.read_csv("all.csv")["reason"].iloc[-1], run.out
    assert cells("clean.csv")[-1][1:] == cells("ledger.csv")[-1][1:]
