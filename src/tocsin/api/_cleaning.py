"""Copy the data with only its blamed cells emptied or filled in, and list each change."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.detectors.base import Cause, Symptom
from tocsin.model.scoring import RowNames, Scored
from tocsin.model.summary import CellChange, CleanedCells
from tocsin.tables.io import Chunk, cells_text, is_compressed, table_writer
from tocsin.tables.parsing import as_text, cell_text, matches, parse_numbers
from tocsin.tables.schema import Number

_MOST_SHOWN = 10
_MOST_DECIMALS = 10
# With other symptoms, a cause's expected value may be a limit, or the value that is stuck.
_PREDICTED = (Symptom.VALUE, Symptom.HIGH, Symptom.LOW, Symptom.JUMP)
_LISTED = ["file", "line", "row", "id", "time", "machine"]


def changes_file(cleaned: Path) -> Path:
    """Beside clean.csv, clean.changes.csv."""
    name = Path(cleaned.stem) if is_compressed(cleaned) else cleaned
    return cleaned.parent / f"{name.stem}.changes.csv"


class Cleaner:
    """Writes as chunks arrive. Its two files stay open until `files` is closed."""

    def __init__(self, path: Path, files: ExitStack, *, fill: bool) -> None:
        self._path, self._files, self._fill = path, files, fill
        self._list = files.enter_context(table_writer(changes_file(path)))
        self._write: Callable[[pd.DataFrame], None] | None = None
        self._first: list[CellChange] = []
        self._emptied = self._filled = 0

    @property
    def summary(self) -> CleanedCells:
        listed = str(changes_file(self._path))
        return CleanedCells(str(self._path), listed, self._emptied, self._filled, self._first)

    def observe(self, chunk: Chunk, scored: Scored, _result: pd.DataFrame) -> None:
        names, rows = chunk.names_in_file(scored.batch.frame), RowNames(scored)
        cleaned, changes = chunk.original.copy(deep=False), []
        fillable = self._fillable(scored)
        for name in fillable:
            cleaned[names[name]] = _in_standard_notation(
                cleaned[names[name]], scored.batch.frame[name]
            )
        for name, causes in _by_column(scored).items():
            if name not in names:
                continue
            old = cells_text(chunk.original[names[name]].iloc[list(causes)]).to_pylist()
            new = _expected(scored, causes) if name in fillable else np.full(len(causes), np.nan)
            cleaned[names[name]] = _replaced(cleaned[names[name]], list(causes), new)
            changes += [
                (row, CellChange(rows.alarm(row), names[name], was, None if np.isnan(now) else now))
                for row, was, now in zip(causes, old, new.tolist(), strict=True)
                if was or not np.isnan(now)
            ]
        if self._write is None:
            separator = ";" if chunk.separator == ";" else ","
            self._write = self._files.enter_context(table_writer(self._path, separator))
        self._write(cleaned)
        self._record([change for _, change in sorted(changes, key=lambda pair: pair[0])])

    def _fillable(self, scored: Scored) -> list[str]:
        columns = scored.batch.schema.columns if self._fill else ()
        numbers = (column.name for column in columns if isinstance(column, Number))
        return [name for name in numbers if not _holds_flags(scored.batch.frame[name])]

    def _record(self, changes: list[CellChange]) -> None:
        self._first += changes[: _MOST_SHOWN - len(self._first)]
        self._filled += (filled := sum(change.new is not None for change in changes))
        self._emptied += len(changes) - filled
        columns = {name: [getattr(one.alarm, name) for one in changes] for name in _LISTED}
        for name in ("column", "old", "new"):
            columns[name] = [getattr(one, name) for one in changes]
        columns["reason"] = [one.alarm.reason for one in changes]
        self._list(pd.DataFrame(columns, dtype=object))


def _by_column(scored: Scored) -> dict[str, dict[int, Cause]]:
    found: dict[str, dict[int, Cause]] = defaultdict(dict)
    for row, columns in scored.blamed.items():
        for name, cause in columns.items():
            found[name][row] = cause
    return found


def _holds_flags(column: pd.Series) -> bool:
    """Words such as "on" and "off" count as numbers, but no fraction may stand among them."""
    if column.dtype.kind in "fiu":
        return False
    return not matches(as_text(column)[:1_000], r"\d").any()


def _expected(scored: Scored, causes: dict[int, Cause]) -> Floats:
    """For one column's cells, to as many decimals as its readings have. NaN where unknown."""
    rows, feature = list(causes), next(iter(causes.values())).feature
    values = np.array([c.expected if c.symptom in _PREDICTED else np.nan for c in causes.values()])
    if scored.band is not None:
        in_band = scored.band.expected[rows, feature]
        values = np.where(np.isfinite(in_band), in_band, values)
    readings = scored.batch.values[:, feature]
    for decimals in range(_MOST_DECIMALS):
        if np.array_equal(readings.round(decimals), readings, equal_nan=True):
            return values.round(decimals) + 0.0
    return values


def _in_standard_notation(written: pd.Series, read: pd.Series) -> pd.Series:
    """A number such as 1.5 must not be put among others that are written as 1,5."""
    if not isinstance(written.dtype, pd.StringDtype):
        return written
    numbers = parse_numbers(read)[0]
    differs = ~np.isnan(numbers) & (parse_numbers(written)[0] != numbers)
    return written.mask(differs, cell_text(read).to_numpy(zero_copy_only=False))


def _replaced(column: pd.Series, rows: list[int], numbers: Floats) -> pd.Series:
    """With these numbers in these rows, or nothing for NaN."""
    column, filled = column.copy(), ~np.isnan(numbers)
    column.iloc[rows] = None
    if filled.any():
        values = pd.Series(numbers[filled])
        if column.dtype.kind not in "fiu" and column.dtype != object:
            values = cell_text(values).to_pandas()
        column.iloc[np.compress(filled, rows)] = values.astype(column.dtype).array
    return column
