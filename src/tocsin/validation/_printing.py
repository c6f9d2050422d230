"""Frames as JSON records and as plain text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from tocsin.metrics._inputs import or_none


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Plain values, with None for what is missing."""
    return [{key: _plain(cell) for key, cell in row.items()} for row in frame.to_dict("records")]


def tabulated(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> str:
    """Floats to three places, unless `formats` says otherwise for their column; "-" for NaN."""

    def cell(value: object, column: str) -> str:
        if isinstance(value, float):
            return "-" if pd.isna(value) else format(value, (formats or {}).get(column, ".3f"))
        return str(value)

    names = ["", *map(str, frame.index)]
    columns = [[name.ljust(max(map(len, names))) for name in names]]
    for heading, values in frame.items():
        cells = [str(heading), *(cell(value, heading) for value in values)]
        align = str.ljust if heading == "" else str.rjust
        columns.append([align(text, max(map(len, cells))) for text in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _plain(cell: object) -> object:
    if isinstance(cell, float):
        return or_none(cell)
    if isinstance(cell, pd.Timestamp):
        return cell.isoformat()
    return None if pd.isna(cell) else cell
