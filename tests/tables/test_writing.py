import csv
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.tables.io import (
    all_or_nothing,
    beside,
    check_outputs,
    table_writer,
    write_table,
)

FRAME = pd.DataFrame({"a": [0.1 + 0.2, np.nan, -1e300], "b": ['say "x", y', "two\nlines", "é;\t"]})


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.zst", "a.parquet", "a.jsonl.gz"])
def test_what_is_written_reads_back(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sys, "stdout", io.StringIO())  # As in a notebook, it takes no bytes.
    write_table(FRAME, tmp_path / name)
    assert tocsin.read(tmp_path / name).astype(FRAME.dtypes).equals(FRAME)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    formulas, plain = (
        ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"],
        ["-2.5", "+3", "-", "a=b"],
    )
    write_table(pd.DataFrame({"=name": [*formulas, *plain, "a;=A1"]}), tmp_path / "a.csv")
    text = (tmp_path / "a.csv").read_text()
    cells = [row[0] for row in csv.reader(io.StringIO(text))]
    assert cells == ["'=name", *(f"'{cell}" for cell in formulas), *plain, "a;=A1"]
    assert '"a;=A1"' in text  # Or a spreadsheet that splits on semicolons would run its end.


def test_an_input_named_like_a_result_gets_a_prefix():
    joined = beside(pd.DataFrame({"score": [1], "input_score": [2]}), pd.DataFrame({"score": [3]}))
    assert joined.iloc[0].to_dict() == {"input_input_score": 1, "input_score": 2, "score": 3}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (["3", "NA"], [1, 2, 3, None]),
        (["", ""], [1, 2, None, None]),
        (["2.6", "3"], [1, 2, 2.6, 3]),
        (["2.6", "ERR"], ["1", "2", "2.6", "ERR"]),
        (["007", "12345678901234567"], ["1", "2", "007", "12345678901234567"]),
    ],
)
def test_a_parquet_column_widens_to_hold_later_cells(tmp_path, later, expected):
    with table_writer(tmp_path / "a.parquet") as write:
        write(pd.DataFrame({"a": ["1", "2"]}, dtype="string"))
        write(pd.DataFrame({"a": later, "late": "x"}, dtype="string"))
    written = pq.read_table(tmp_path / "a.parquet").to_pydict()
    assert written == {"a": expected, "late": [None, None, "x", "x"]}


@pytest.mark.parametrize("name", ["a.csv.zip", "a.zip", "a.csv.bz2", "a.csv.xz", "a.csv.gz"])
def test_a_compressed_output_opens_elsewhere(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    assert pd.read_csv(tmp_path / name)["b"].tolist() == FRAME["b"].tolist()


@pytest.mark.parametrize(
    "outputs",
    [
        *({"tables": [name]} for name in ("a.parquet.gz", "a.feather", "a.xls", "a.html")),
        {"report": "a.pdf"},
        {"report": "a.html.gz"},
        {"model": "a.csv"},
    ],
    ids=str,
)
def test_a_name_that_promises_another_format_is_refused(outputs):
    with pytest.raises(TocsinError, match="as its name says"):
        check_outputs(**outputs)


def test_files_take_their_places_together_or_not_at_all(tmp_path):
    (tmp_path / "old.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), all_or_nothing():
        write_table(FRAME, tmp_path / "old.csv")
        write_table(FRAME, tmp_path / "new.csv")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "old"}


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "a.csv").touch(0o600)
    write_table(FRAME, path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_protected_under_another_name(tmp_path, link):
    """A hard link stands in for a name in other letter case, on a system that ignores case."""
    (tmp_path / "in.csv").touch()
    link(tmp_path / "link.csv", tmp_path / "in.csv")
    with pytest.raises(TocsinError, match="already an input"):
        check_outputs(tables=[tmp_path / "link.csv"], inputs=[tmp_path / "in.csv"])


def test_two_new_outputs_must_differ_in_more_than_letter_case(tmp_path):
    with pytest.raises(TocsinError, match="already an input or an output"):
        check_outputs(tables=[tmp_path / "out.csv", tmp_path / "OUT.csv"])
