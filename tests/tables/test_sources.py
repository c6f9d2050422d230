"""Every kind of source gives the same table."""

import datetime
import gzip
import zipfile

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.tables.io._reading import read_chunks, read_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({
    "temp": RNG.normal(350, 3, 80).round(2),
    "parts": RNG.integers(0, 9, 80),
    "shift": RNG.choice(["day", "night"], 80),
    "open": RNG.random(80) < 0.5,
})  # fmt: skip
TABLE.loc[5, "temp"] = np.nan
SAVERS = {
    "a.csv": lambda path: TABLE.to_csv(path, index=False),
    "a.CSV": lambda path: TABLE.to_csv(path, index=False),
    "a.tsv": lambda path: TABLE.to_csv(path, index=False, sep="\t"),
    "a.tsv.gz": lambda path: TABLE.to_csv(path, index=False, sep="\t"),
    "a.csv.zip": lambda path: TABLE.to_csv(path, index=False),
    "a.csv.zst": lambda path: path.write_bytes(
        pa.compress(TABLE.to_csv(index=False).encode(), "zstd")
    ),
    "a.csv.xz": lambda path: TABLE.to_csv(path, index=False),
    "a.parquet": TABLE.to_parquet,
    "a.parquet.gzip": TABLE.to_parquet,
    "a.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "a.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "a.jsonl.gz": lambda path: TABLE.to_json(path, orient="records", lines=True),
}
IN_MEMORY = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "nullable types": pd.DataFrame.convert_dtypes,
    "text": lambda frame: frame.astype(str),
    "dictionaries": lambda frame: frame.to_dict("records"),
    "record array": lambda frame: frame.to_records(index=False),
}


def scores(data):
    return tocsin.fit(data, detector="knn").score(data)["score"].to_numpy()


@pytest.fixture(scope="module")
def expected():
    return scores(TABLE)


@pytest.mark.parametrize("name", SAVERS)
def test_a_file_scores_like_its_frame(name, tmp_path, expected):
    SAVERS[name](tmp_path / name)
    np.testing.assert_allclose(scores(tmp_path / name), expected)


@pytest.mark.parametrize("kind", IN_MEMORY)
def test_other_frames_score_like_pandas(kind, expected):
    np.testing.assert_allclose(scores(IN_MEMORY[kind](TABLE)), expected)


def test_arrays_get_positional_names():
    assert list(read_table(np.zeros((3, 2)))) == ["x0", "x1"]
    assert list(read_table([1.0, 2.0])) == ["x0"]


def test_the_callers_frame_is_not_changed():
    frame = pd.DataFrame({" a ": ["1,5", "2,5"]}, index=[7, 9])
    assert read_table(frame)["a"].tolist() == ["1.5", "2.5"]
    assert frame.to_dict() == {" a ": {7: "1,5", 9: "2,5"}}


@pytest.mark.parametrize("data", [np.zeros((2, 2, 2)), {"a": 1}, 5, None, {"a": [1], "b": [1, 2]}])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(TocsinError, match="table"):
        read_table(data)


def test_json_lines_keep_long_integers_and_allow_absent_keys(read):
    frame = read('{"id": 9007199254740993, "a": 1}\n\n{"a": "x", "b": [1]}\n', "a.jsonl")
    assert frame["id"][0] == 9007199254740993
    assert frame["a"].tolist() == ["1", "x"]
    assert frame["b"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", "a,b\né,1\n".encode("cp1252"), "`encoding`"),
        ("a.csv", "a,b\n1,2\n".encode("utf-16-le"), "`encoding`"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n" * 50, mtime=0)[:-12], "ended before"),
        ("a.parquet", b"a,b\n1,2\n", "Parquet"),
        ("a.parquet.gz", gzip.compress(b"PAR1", mtime=0), "Unpack it"),
        ("a.xlsx", b"a,b\n1,2\n", "workbook"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "Line 2"),
        ("a.jsonl", '// note\n{"a": 1}\n', "Line 1"),
        ("a.json", '[\n {"a": 1}\n]', "JSON Lines"),
        ("a.csv", "a,b,a\n1,2,3\n", "More than one column is named 'a'"),
        ("a.csv", "a,b\n" + "1,2\n" * 5 + "1,2,3\n1,2\n", "Line 7 has 3 cells"),
        ("a.csv", 'a,b\n1,2\n"3,4\n5,6\n', "Line 3 .* quotation mark"),
        ("a.csv", "1," * 5_001 + "\n", "limit of 5,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_fault(read, name, content, message):
    with pytest.raises(TocsinError, match=f"{name}.*{message}"):
        read(content, name)


def test_an_endless_line_is_refused(read):
    with pytest.raises(TocsinError, match="line is past the limit"):
        read(b"x" * (2**24 + 1))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_can_be_named(read, encoding):
    assert "température" in read("température,b\n1,2\n".encode(encoding), encoding=encoding)


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(read, encoding):
    with pytest.raises(TocsinError, match="`encoding`"):
        read("a\n1\n", encoding=encoding)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_only_sheet_with_a_table_is_read(tmp_path):
    day = datetime.datetime(2025, 1, 2, 3)
    rows = [["Report"], [], ["at", "a"], [day, 1.5], [], [day, "#DIV/0!"], [day, 3], ["Total", 4.5]]
    frame = tocsin.read(workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=rows))
    assert frame["at"].tolist() == ["2025-01-02 03:00:00"] * 3
    np.testing.assert_array_equal(frame["a"], [1.5, np.nan, 3])


def test_several_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=[["a"], [1], [2], [3]], June=[["b"], [4], [5], [6]])
    with pytest.raises(TocsinError, match=r"'May', 'June'.*`sheet`"):
        tocsin.read(path)
    with pytest.raises(TocsinError, match="no sheet 'July'"):
        tocsin.read(path, sheet="July")
    assert tocsin.read(path, sheet="june")["b"].tolist() == [4, 5, 6]


def test_a_stored_number_has_no_thousands_point(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=[["a", "b"], [1.234, "2,5"], [5.678, "3,5"]])
    assert tocsin.read(path).to_dict("list") == {"a": [1.234, 5.678], "b": [2.5, 3.5]}


def test_short_lines_come_in_bounded_chunks(tmp_path):
    (tmp_path / "a.csv").write_text("a\n" + "1\n2\n" * 150_000)
    assert [len(chunk) for chunk in read_chunks(tmp_path / "a.csv")] == [100_000] * 3


def test_bytes_are_hexadecimal():
    assert read_table(pa.table({"key": [b"\xff\x00", None]}))["key"][0] == "ff00"
    assert np.isfinite(scores(TABLE.assign(key=[bytes([255, at]) for at in range(80)]))).all()


def test_integers_too_long_for_arrow(expected):
    frame = pl.from_pandas(TABLE).with_columns(pl.col("parts").cast(pl.Int128))
    np.testing.assert_allclose(scores(frame), expected)


@pytest.mark.filterwarnings("error")
def test_a_dask_frame_is_computed():
    frame = read_table(dd.from_pandas(TABLE, npartitions=2))
    pd.testing.assert_frame_equal(frame[list(TABLE)], TABLE, check_dtype=False)


def test_a_zip_of_several_files_is_refused(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("may/a.csv", "a,b\n1,2\n")
        archive.writestr("__MACOSX/may/._a.csv", b"\0")
    assert len(tocsin.read(tmp_path / "a.zip")) == 1
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("june.csv", "a,b\n1,2\n")
    with pytest.raises(TocsinError, match=r"'may/a.csv', 'june.csv'.*Unpack"):
        tocsin.read(tmp_path / "a.zip")
