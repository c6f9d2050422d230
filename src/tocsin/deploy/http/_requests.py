"""From a request's body to rows that a model can score.

Stricter than the file reader: a sender can mend a bad cell and try again, so it is refused, where
in a file it would be read as missing.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tocsin._feedback import listing
from tocsin._types import Bools
from tocsin.deploy.http._settings import Limits, Refusal
from tocsin.errors import TocsinError
from tocsin.model.scoring import Batch, Fitted, wanted_by
from tocsin.tables.io import ReadOptions, TooLarge, decompress, read_chunks, read_table
from tocsin.tables.parsing import (
    MISSING,
    AmbiguousSpelling,
    Clock,
    as_text,
    iso_seconds,
    match_columns,
    parse_numbers,
    read_clock,
    spelled,
    written_offsets,
)
from tocsin.tables.schema import Number, Schema, by_columns

_NUMBERS = {float, int, bool, type(None)}
_LAST_SECOND = 253_402_300_800  # The end of the year 9999.


class Address(BaseModel):
    """Where rows belong. It may be given in the query, or beside the rows of a JSON body."""

    model_config = ConfigDict(extra="forbid")

    stream: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    sequence: Annotated[int, Field(ge=0, lt=2**63)] | None = None


class _JsonBody(Address):
    rows: list[Any]


SentRows: TypeAlias = list[Any] | pd.DataFrame


def read_json(body: bytes, query: dict[str, str], limits: Limits) -> tuple[SentRows, Address]:
    with _refusing(400):
        body = decompress(body, limits.max_body_bytes)
    try:
        parsed = _JsonBody.model_validate_json(body)
    except ValidationError as error:
        _refuse_envelope(error, 'The body must be like {"rows": [{"column": 1.5}]}.')
    _check_count(len(parsed.rows), limits.max_rows)
    inside = parsed.model_dump(exclude={"rows"}, exclude_none=True)
    if twice := inside.keys() & query.keys():
        raise Refusal(422, f"{listing(twice)} is in both the query and the body. Give it once.")
    return parsed.rows, _address(query | inside)


def read_csv(
    body: bytes, query: dict[str, str], limits: Limits, reading: ReadOptions
) -> tuple[SentRows, Address]:
    address, chunks, most = _address(query), [], limits.max_body_bytes
    with _refusing(400):
        for chunk in read_chunks(decompress(body, most), reading):
            chunks.append(chunk)
            _check_count(sum(map(len, chunks)), limits.max_rows)
            if (
                sum(own.size for own in chunks) > most
            ):  # Only short lines give more cells than bytes.
                raise Refusal(413, f"The request is past the limit of {most:,} cells.")
    return pd.concat(chunks, ignore_index=True), address


def checked_batch(rows: SentRows, model: Fitted) -> Batch:
    with _refusing(422):
        batch = _as_batch(rows, model.schema)
    # One stamp in milliseconds would make every later row of its stream look late.
    dated = model.summary.step_seconds and batch.clock
    if dated and (too_late := dated.times > _LAST_SECOND).any():
        _refuse_cells(batch.frame[model.summary.time], too_late, "a date or seconds since 1970")
    return batch


@contextmanager
def _refusing(status: int) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except TooLarge as error:
        raise Refusal(413, str(error)) from error
    except AmbiguousSpelling as error:  # A request has no flags to settle it with.
        advice = "Send times as 2025-01-31T08:00:00 and numbers as 1234.5."
        raise Refusal(status, f"{error.args[0]} {advice}") from error
    except TocsinError as error:
        raise Refusal(status, str(error)) from error


def _as_batch(rows: SentRows, schema: Schema) -> Batch:
    if isinstance(rows, pd.DataFrame):
        return _checked(schema.bind(rows), schema)
    cells = _cells_by_column(rows, schema)
    numbers = [column.name for column in schema.columns if isinstance(column, Number)]
    plain = len(numbers) == len(schema.columns)
    if not all(_NUMBERS.issuperset(map(type, cells[name])) for name in numbers):
        return _checked(_read(cells, schema), schema)
    # The usual request. One array for all its numbers spares pandas' cost for each column.
    time, clock = schema.with_role("clock"), None
    if time and set(map(type, cells.get(time, ()))) == {str}:
        seconds = iso_seconds(text := pa.array(cells[time], pa.string()))
        if seconds is not None:
            clock = Clock(seconds, written_offsets(text))
    try:
        block = np.array([cells[name] for name in numbers], dtype=float).reshape(-1, len(rows)).T
    except (OverflowError, ValueError):
        block = None
    if block is None or np.isinf(block).any():
        return _checked(_text_frame(cells), schema)
    frame = pd.DataFrame(block, columns=_index(*numbers), copy=False)
    taken = {*numbers, time} if clock else set(numbers)
    if others := {name: own for name, own in cells.items() if name not in taken}:
        frame = pd.concat([frame, _read(others, schema)], axis=1)
        _check_clock(frame, schema)
        clock = Clock.read(frame[time], epoch=schema.dated) if time in frame else clock
    return Batch(schema, frame, block.copy() if plain else schema.encode(frame), clock)


@functools.lru_cache(maxsize=8)
def _index(*names: str) -> pd.Index:
    """pandas takes longer to index the names than the model takes to score a row."""
    return pd.Index(names, dtype=object)


def _address(given: dict[str, Any]) -> Address:
    try:
        address = Address.model_validate(given)
    except ValidationError as error:
        _refuse_envelope(error, "The query takes `stream` and `sequence`.")
    if {"\n", "\r"} & set(address.stream or ""):
        raise Refusal(422, "A stream's name cannot hold a line break.")
    if address.sequence is not None and address.stream is None:
        raise Refusal(422, "A sequence number counts within a stream. Name the `stream` too.")
    return address


def _refuse_envelope(error: ValidationError, hint: str) -> NoReturn:
    first = error.errors(include_input=False)[0]
    where = f"{listing(first['loc'][:1])}: " if first["loc"] else ""
    status = 400 if first["type"] == "json_invalid" else 422
    raise Refusal(status, f"{where}{first['msg']}. {hint}") from error


def _check_count(count: int, most: int) -> None:
    if count > most:
        raise Refusal(413, f"The request is past the limit of {most:,} rows. Send it in pieces.")


def _cells_by_column(rows: list[Any], schema: Schema) -> dict[str, list[Any]]:
    """Only the columns that the model reads. The clock may be left out."""
    clock = schema.with_role("clock")
    names = [name for name in (*schema.names, *by_columns(schema.by), schema.group, clock) if name]
    cells: dict[str, list[Any]] = {name: [] for name in names}
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise Refusal(422, f"Row {number:,} is not an object of columns and values.", number)
        for name, key in zip(names, match_columns(list(row), names), strict=True):
            if key is None and name != clock and name not in schema.optional:
                text = f"Row {number:,} has no column {name!r}. Send null for a missing value."
                raise Refusal(422, text, number, name)
            if isinstance(cell := row.get(key), dict | list):
                text = f"Row {number:,}, column {name!r}: a cell holds one value, not several."
                raise Refusal(422, text, number, name)
            cells[name].append(cell)
    if clock and all(cell is None for cell in cells[clock]):
        del cells[clock]
    return cells


def _read(cells: dict[str, list[Any]], schema: Schema) -> pd.DataFrame:
    return read_table(_text_frame(cells), ReadOptions(wanted=wanted_by(schema)))


def _text_frame(cells: dict[str, list[Any]]) -> pd.DataFrame:
    """As text, so that how one cell is read never depends on the cells sent with it."""
    texts = {name: [_text(cell) for cell in own] for name, own in cells.items()}
    return pd.DataFrame(texts, dtype="string[pyarrow]")


def _text(cell: Any) -> str | None:
    if cell is None:
        return None
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _checked(frame: pd.DataFrame, schema: Schema) -> Batch:
    for column in schema.columns:
        if isinstance(column, Number):
            numbers, unreadable = parse_numbers(frame[column.name])
            _refuse_cells(frame[column.name], unreadable | np.isinf(numbers), "a finite number")
    _check_clock(frame, schema)
    return Batch.of(schema, frame)


def _check_clock(frame: pd.DataFrame, schema: Schema) -> None:
    if (name := schema.with_role("clock")) in frame:
        unread = np.isnan(read_clock(frame[name]))
        if unread.any():
            _refuse_cells(frame[name], unread & ~spelled(as_text(frame[name]), MISSING), "a time")


def _refuse_cells(column: pd.Series, bad: Bools, wanted: str) -> None:
    if bad.any():
        at, name = int(bad.argmax()), str(column.name)
        text = f"Row {at + 1:,}, column {name!r}: {listing([column.iloc[at]])} is not {wanted}."
        raise Refusal(422, text, at + 1, name)
