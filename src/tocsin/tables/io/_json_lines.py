"""JSON Lines: one object to a line. A key that a line leaves out is a missing value."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from tocsin.errors import TocsinError
from tocsin.tables.io._cells import LINE
from tocsin.tables.io._frames import to_pandas
from tocsin.tables.io._limits import check_padding, check_width, chunk_rows
from tocsin.tables.parsing import Wanted, checked_names


def is_json(head: str) -> bool:
    if re.match(r"\s*\[\s*\{", head):
        raise TocsinError("It is a JSON array. Save it as JSON Lines, with one object per line.")
    return re.match(r"\s*\{", head) is not None


def json_chunks(blocks: Iterator[str], wanted: Wanted) -> Iterator[pd.DataFrame]:
    """Frames of the values as Python objects, indexed by their lines."""
    keys: dict[str, None] = {}
    numbers, rows, written = itertools.count(1), 0, 0
    for block in blocks:
        lines = zip(io.StringIO(block), numbers, strict=False)
        by_line = {number: _record(line, number) for line, number in lines if line.strip()}
        records, index = list(by_line.values()), pd.Index(list(by_line), name=LINE)
        keys |= dict.fromkeys(key for record in records for key in record)
        rows, written = rows + len(records), written + sum(map(len, records))
        check_padding(rows, check_width(len(keys)), written)
        names, step = checked_names(keys, wanted), chunk_rows(len(keys))
        for start in range(0, len(records), step):
            some = records[start : start + step]
            columns = {
                name: pd.Series([record.get(key) for record in some], dtype=object)
                for name, key in zip(names, keys, strict=True)
            }
            frame = pd.DataFrame(columns, index=range(len(some)), copy=False)
            yield frame.set_axis(index[start : start + step])


def objects_to_arrow(cells: list[Any]) -> pa.Array:
    """Cells of one plain type keep it. Any others become text, as they would be in a CSV file."""
    kinds = set(map(type, cells)) - {type(None)}
    if not kinds & {list, dict} and (len(kinds) < 2 or kinds == {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(cells, pa.large_string() if kinds == {str} else None)
    texts = [
        cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False, default=str)
        for cell in cells
    ]
    return pa.array(texts, pa.large_string())


def with_types(objects: pd.DataFrame) -> pd.DataFrame:
    def column(cells: pd.Series) -> Any:
        array = objects_to_arrow(cells.tolist())
        if array.type in (pa.null(), pa.large_string()):
            return pd.arrays.ArrowStringArray(array.cast(pa.large_string()))
        return to_pandas(array).array

    columns = {name: column(cells) for name, cells in objects.items()}
    return pd.DataFrame(columns, index=objects.index, copy=False)


def _record(line: str, number: int) -> dict[str, Any]:
    try:
        return {**json.loads(line)}
    except (ValueError, TypeError, RecursionError) as error:
        raise TocsinError(f"Line {number:,} is not a JSON object ({error}).") from error
