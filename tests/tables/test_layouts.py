"""Where the table is within a file, and on which line each of its rows stands."""

import struct

import openpyxl
import pyarrow as pa
import pytest

from tocsin import TocsinError
from tocsin.tables.io import ReadOptions, _delimited, read_whole


def places(path):
    return read_whole(path, ReadOptions()).places


@pytest.mark.parametrize(
    ("titles", "header", "row"),
    [
        ("Travel costs 2024\nPrinted by SAP\n\n", "shop,price", "Red Lion Inn,{}.5"),
        ("Travel costs 2024\nPrinted by SAP\n", "the shop name,price", "Red Lion Inn,{}.5"),
        ("Boiler log\nSite 7\n\n", "time,heat", "2025-01-01 10:00:00,{}"),
        ("Room 12 log\nPage 1 only\n", "room;heat", "Hall 3 east;{}"),
    ],
)
def test_titles_with_as_many_words_as_a_row_do_not_make_spaces_the_separator(
    read, titles, header, row
):
    frame = read(titles + "\n".join([header, *map(row.format, range(60))]))
    assert frame.shape == (60, 2) and frame.columns[1] in ("price", "heat")


def test_spaces_still_separate_numbers_with_decimal_commas(read):
    frame = read("Test run\na b c\n" + "".join(f"{n},5 2,25 3,75\n" for n in range(30)))
    assert frame.iloc[1].to_dict() == {"a": 1.5, "b": 2.25, "c": 3.75}


def test_arff_is_refused_by_its_content(read):
    with pytest.raises(TocsinError, match="ARFF"):
        read("% Credit\n\n@RELATION r\n@ATTRIBUTE a NUMERIC\n@DATA\n1\n2\n", "download.txt")


def test_zstd_that_begins_with_a_skippable_frame(read):
    frames = [pa.compress(part, "zstd", asbytes=True) for part in (b"a,b\n1,2\n", b"3,4\n")]
    content = b"".join(struct.pack("<3I", 0x184D2A50, 4, len(frame)) + frame for frame in frames)
    assert read(content, "data.csv.zst")["b"].tolist() == [2, 4]


def test_the_limit_on_a_line_holds_wherever_a_read_ends(read, small_blocks, monkeypatch):
    monkeypatch.setattr(_delimited, "MAX_LINE_LENGTH", 3_100)
    assert len(read(f"a,b\n1,{'x' * 3_098}\n2,y\n")) == 2
    with pytest.raises(TocsinError, match="past the limit"):
        read(f"a,b\n1,{'x' * 3_099}\n2,y\n")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_each_row_knows_its_line(tmp_path, small_blocks, ending):
    lines = ["Export", "", 'id,"the', 'note",amount']
    for n in range(400):
        lines += [f'r{n},"two', 'lines",5'] if n % 50 == 3 else [f"r{n},plain,{n % 7}"]
        lines += [""] * (n % 90 == 0) + lines[2:4] * (n == 200)
    (tmp_path / "a.csv").write_bytes(ending.join(lines).encode())
    found = places(tmp_path / "a.csv")
    assert [lines[line - 1].split(",")[0] for line in found["line"]] == [
        f"r{n}" for n in range(400)
    ]


def test_lines_of_a_sheet_of_json_and_of_a_folder(tmp_path):
    book = openpyxl.Workbook()
    for line, cells in {3: ["a", "b"], 4: ["two\nlines", 1], 5: ["x", 2], 6: ["y", 3]}.items():
        for column, cell in enumerate(cells, 1):
            book.active.cell(line, column, cell)
    book.save(tmp_path / "a.xlsx")
    assert places(tmp_path / "a.xlsx")["line"].tolist() == [4, 5, 6]
    (folder := tmp_path / "parts").mkdir()
    for name in ("1.jsonl", "2.jsonl"):
        (folder / name).write_text('{"a": 1}\n\n{"a": 2}\n')
    assert places(folder).iloc[-1].tolist() == [2, 3, str(folder / "2.jsonl")]
