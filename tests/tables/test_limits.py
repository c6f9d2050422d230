"""A small file must not take gigabytes: it is read in bounded chunks, or refused by a limit."""

import gzip
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.tables.io import _delimited, _limits, _parquet, _workbooks, read_chunks

NAMES = [f"c{at}" for at in range(1_000)]


def test_short_lines_under_a_wide_header_are_refused(read):
    with pytest.raises(TocsinError, match="limit of 50 cells for each one written"):
        read(",".join(NAMES) + "\n" + ("1," * 999 + "1\n") * 3 + "1,2,3\n" * 300_000)


def test_short_objects_after_a_wide_one_are_refused_in_either_order(read):
    wide, short = json.dumps(dict.fromkeys(NAMES, 1)) + "\n", '{"c0":1}\n' * 20_000
    for text in (wide + short, short + wide):
        with pytest.raises(TocsinError, match="limit of 50 cells for each one written"):
            read(text, "a.jsonl")


def test_chunks_are_bounded_by_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "CHUNK_CELLS", 1_000)
    (tmp_path / "a.csv").write_text(",".join(NAMES[:50]) + "\n" + "1,2\n" * 200)
    (tmp_path / "a.jsonl").write_text(json.dumps(dict.fromkeys(NAMES[:50], 1)) + "\n{}" * 199)
    for name in ("a.csv", "a.jsonl"):
        sizes = [chunk.size for chunk in read_chunks(tmp_path / name)]
        assert max(sizes) <= 1_000 and sum(sizes) == 200 * 50


@pytest.mark.parametrize("cell", ["x" * 10_000, ["x" * 5_000] * 2, [0] * 1_250], ids=type)
def test_parquet_chunks_are_bounded_by_what_they_unpack_to(tmp_path, monkeypatch, cell):
    monkeypatch.setattr(_parquet, "CHUNK_BYTES", 10**6)
    pq.write_table(pa.table({"a": [None] * 300 + [cell] * 700}), tmp_path / "a.parquet")
    lengths = [len(chunk) for chunk in read_chunks(tmp_path / "a.parquet")]
    assert sum(lengths) == 1_000 and max(lengths[1:]) < 300


def test_a_table_held_whole_is_limited_by_unpacked_cells(read, tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MAX_TABLE_CELLS", 1_000)
    pq.write_table(pa.table({"a": np.zeros(1_001)}), tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 501))
    for name in ("a.parquet", "a.csv.gz"):
        with pytest.raises(TocsinError, match="limit of 1,000 cells"):
            tocsin.read(tmp_path / name)
        assert sum(chunk.size for chunk in read_chunks(tmp_path / name)) > 1_000


def test_a_row_of_endless_quoted_lines_is_refused(read, small_blocks, monkeypatch):
    monkeypatch.setattr(_delimited, "MAX_LINE_LENGTH", 10_000)
    with pytest.raises(TocsinError, match="line is past the limit"):
        read("a,b\n" + "1,2\n" * 200 + '"\n",' * 9_000)


@pytest.mark.parametrize("stray", ["B1001", "BZ1048576", "XFD1048576"])
def test_a_stray_cell_far_from_the_table_is_refused(tmp_path, monkeypatch, stray):
    monkeypatch.setattr(_workbooks, "MAX_SHEET_CELLS", 2_000)
    book = openpyxl.Workbook()
    book.active.append(["a", "b"])
    book.active[stray] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(TocsinError, match=r"limit of 30,000,000 cells.*stray cell"):
        tocsin.read(tmp_path / "a.xlsx")


def test_a_workbook_is_limited_by_its_unpacked_size(tmp_path, monkeypatch):
    openpyxl.Workbook().save(tmp_path / "a.xlsx")
    monkeypatch.setattr(_workbooks, "MAX_WORKBOOK_BYTES", (tmp_path / "a.xlsx").stat().st_size)
    with pytest.raises(TocsinError, match="unpacks past the limit"):
        tocsin.read(tmp_path / "a.xlsx")
