import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin import TocsinError
from tocsin._feedback import collect_notices
from tocsin.tables.io._writing import (
    all_or_nothing,
    beside,
    check_outputs,
    table_writer,
    write_table,
)

FRAME = pd.DataFrame({"a": [0.1 + 0.2, np.nan, -1e300], "b": ['say "x", y', "two\nlines", "é;\t"]})


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet", "a.jsonl"])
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


def test_parquet_takes_later_fractions_and_reports_later_words(tmp_path):
    with collect_notices(mute=True) as notices, table_writer(tmp_path / "a.parquet") as write:
        for cells in (["1", "2"], ["2.6", "ERR"]):
            write(pd.DataFrame({"a": cells}, dtype="string"))
    np.testing.assert_array_equal(pd.read_parquet(tmp_path / "a.parquet")["a"], [1, 2, 2.6, np.nan])
    assert "CSV keeps them" in notices[0]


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


def test_an_input_is_protected_under_another_name(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to("in.csv")
    with pytest.raises(TocsinError, match="already an input"):
        check_outputs([tmp_path / "link.csv"], [tmp_path / "in.csv"])
