"""Seeded fuzzing. tests/fuzz.py searches for longer."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tocsin import TocsinError
from tocsin.tables.io import _delimited, _layout, _reading
from tocsin.tables.io._writing import write_table
from tocsin.tables.schema._preparing import prepare

EXAMPLES = 80
seeded = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CELLS = [
    "", " ", "a", "b", "Total", "NA", "true", "0", "1", "-2.5", "1,5", "1,234", "1.234,5", "(3)",
    "5%", "1e999", "1e308", "-inf", "9" * 30, "01/02/2025", "31.12.99", "39/39/0000", "2025-13-45",
    "2025-01-02", "9999-12-31T23:59:59-11", "12:30", "99:99", "1 Jan 25", "é", "٣", "#", '"', '""',
]  # fmt: skip
MARKS = [",", ";", "\t", " ", "\n", "\n", "\r", '{"a":', "}", "[", "null", '"\\ud800"', "\ufeff"]
soups = st.lists(st.sampled_from(CELLS + MARKS), max_size=40).map("".join)
columns = st.lists(st.sampled_from(CELLS), min_size=1, max_size=3).flatmap(
    lambda few: st.lists(st.sampled_from(few), min_size=12, max_size=12)
)
grids = st.lists(columns, min_size=1, max_size=3).map(
    lambda own: "\n".join(map(";".join, ["abc"[: len(own)], *zip(*own, strict=True)]))
)
json_lines = st.lists(soups.map(lambda soup: f'{{"a":{soup}}}'), max_size=3).map("\n".join)
options = st.fixed_dictionaries(
    {},
    optional={
        "header_row": st.integers(0, 3),
        "decimal": st.sampled_from(".,"),
        "day_first": st.booleans(),
        "separator": st.sampled_from([",", "space"]),
    },
)


@seeded
@given(st.one_of(soups, grids, grids, json_lines, st.binary()), options)
def test_any_file_gives_a_table_or_a_message(read, tmp_path, content, options):
    with suppress(TocsinError):
        frame = read(content, **options)
        for name in ("out.csv", "out.jsonl", "out.parquet"):
            write_table(frame, tmp_path / name)
        values = prepare(frame).schema.encode(frame)
        assert len(values) == len(frame)
        assert not np.isinf(values).any()


@settings(seeded, max_examples=EXAMPLES // 2)
@given(
    st.lists(st.tuples(st.floats(-1e300, 1e300), st.text('ab ,;"\n', max_size=5)), min_size=1),
    st.sampled_from(",;\t"),
    st.integers(1, 60),
)
def test_cells_survive_any_block_size(read, monkeypatch, rows, separator, block):
    monkeypatch.setattr(_delimited, "_BLOCK_BYTES", block)
    rows = [(f"r{at}{text}", number) for at, (number, text) in enumerate(rows)]
    monkeypatch.setattr(_reading, "HEAD_ROWS", 5)
    monkeypatch.setattr(_layout, "HEAD_ROWS", 5)
    rows = [(f"first{at}", at % 2) for at in range(6)] + rows + [("last", 0.5)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("note", "a"), *rows])
    expected = pd.DataFrame(rows, columns=["note", "a"])
    pd.testing.assert_frame_equal(read(text.getvalue()), expected, check_dtype=False)


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.csv.gz", "a.csv.zip", "a.csv.zst"])
def test_a_damaged_file_gives_a_table_or_a_message(read, tmp_path, name):
    frame, path = pd.DataFrame({"a": [1.5, 2.5], "b": ["x", "y"]}), tmp_path / name
    frame.to_excel(path, index=False) if name == "a.xlsx" else write_table(frame, path)
    sound, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(EXAMPLES // 4):
        damaged = bytearray(sound)
        damaged[rng.integers(len(sound))] = rng.integers(256)
        try:
            read(bytes(damaged), name)
        except TocsinError as error:
            assert name in str(error)
            refused += 1
    assert refused
