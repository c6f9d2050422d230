"""What a column's own name and values say that it is for."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._types import Floats
from tocsin.tables.parsing import (
    as_levels,
    could_be_epoch,
    holds_dates,
    matches,
    named_like_label,
    parse_numbers,
    present,
    spread_sample,
)
from tocsin.tables.schema._names import named_like
from tocsin.tables.schema._schema import Schema

# The roles of the columns that a model reads. A date whose hour or weekday it reads is "calendar".
FEATURES = ("number", "category", "entity", "calendar")
MAX_LEVELS = 10_000
MAX_ENTITIES = 200_000
FEW_LEVELS = 20
_MANY_LEVELS = 200
_FEWEST_FOR_A_PATTERN = 10
_FIRST_LOOK = 1_000
_HUGE = 1e100


def role_of(column: pd.Series, *, wanted: bool = False) -> str:
    """One of "number", "category", "entity", "label", "date", "ID", "counter", "text", "empty".

    A column that the user `wanted` is a feature if it possibly can be.
    """
    if not wanted and named_like_label(column):
        return "label"
    if holds_dates(column):
        return "date"
    if not _holds_numbers(column) or (not wanted and named_like(column.name, "id")):
        return role_of_levels(column, wanted=wanted)
    numbers = parse_numbers(column)[0]
    if not wanted:
        if named_like(column.name, "clock", "moment") and could_be_epoch(numbers):
            return "date"
        if named_like(column.name, "serial") and _distinct_whole(numbers) > 0.9 * len(numbers):
            return "ID"
        if named_like(column.name, "entity") and _distinct_whole(numbers):
            return role_of_levels(column)
    if _plainly_measured(numbers[:_FIRST_LOOK]):
        return "number"
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers):
        return "empty"
    return "number" if wanted else _numeric_role(numbers, str(column.name))


def role_of_levels(column: pd.Series, *, wanted: bool = False) -> str:
    """The role of a column of words or codes."""
    levels = present(as_levels(column))
    counts = pc.value_counts(levels).field("counts").to_numpy()
    distinct = len(counts)
    if not distinct:
        return "empty"
    mostly_distinct = distinct > max(len(levels) / 2, min(FEW_LEVELS, len(levels) - 1), 4)
    if distinct > (MAX_LEVELS if wanted else MAX_ENTITIES) or (mostly_distinct and not wanted):
        spaced = pc.mean(pc.match_substring(levels[:100], " ").cast("int8")).as_py() > 0.5
        return "text" if spaced else "ID"
    # The share of rows whose level is seen once estimates how often a new one comes (Good 1953).
    often_new = (counts == 1).sum() > 0.01 * len(levels)
    named = named_like(column.name, "entity")
    many = distinct > _MANY_LEVELS or (distinct > FEW_LEVELS and (often_new or named))
    return "entity" if many else "category"


def id_column(frame: pd.DataFrame, schema: Schema) -> str | None:
    """The column by which a person would look a row up: its own ID, or else a repeated one."""

    def having(*roles: str) -> list[str]:
        names = (name for name, role in schema.roles.items() if role in roles and name in frame)
        # A frame's saved index only repeats the line number.
        return [name for name in names if not named_like(name, "saved index")]

    named = [
        name for name in having("ID", "counter") if named_like(name, "id", "serial", "position")
    ]
    named += [name for name in having("ignored") if named_like(name, "id", "serial")]
    repeated = sorted(having("entity"), key=lambda name: not named_like(name, "id", "serial"))
    return next(iter([*named, *having("ID"), *repeated]), None)


def row_numbers(frame: pd.DataFrame, schema: Schema) -> list[str]:
    """The columns that give each row an ID of its own, and say nothing else about it."""
    named = [
        name
        for name, role in schema.roles.items()
        if role in ("ID", "counter", "ignored") and named_like(name, "id", "serial", "position")
    ]
    # A customer's ID is named alike, but two customers who bought the same are no copies.
    others = [name for name in named if role_of(frame[name]) == "counter"]
    return [
        name
        for name in filter(None, [id_column(frame, schema), *others])
        if pc.count_distinct(as_levels(frame[name])).as_py() > 0.95 * len(frame)
    ]


def counts_rows_or_time(column: pd.Series, times: Floats | None) -> bool:
    """Whether a counter measures nothing: a row number, a running ID, or a second clock."""
    if named_like(column.name, "clock", "serial", "position"):
        return True
    steps = np.diff(parse_numbers(column)[0])
    waits = np.ones(len(steps)) if times is None else np.diff(times)
    with np.errstate(divide="ignore", invalid="ignore"):
        return _steady(steps) or _steady(steps / waits)


def _steady(steps: Floats) -> bool:
    steps = steps[np.isfinite(steps)]
    usual = np.median(steps) if len(steps) else 0.0
    return bool(usual and (np.abs(steps / usual - 1) < 1e-6).mean() >= 0.9)


def _holds_numbers(column: pd.Series) -> bool:
    """A few dirty cells do not make a sensor a category, nor a few numbers the reverse."""
    if column.dtype.kind in "fiubm":
        return True
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    sample = spread_sample(column)
    numbers, words = parse_numbers(sample)
    numbers = numbers[~np.isnan(numbers)]
    kinds = pc.unique(as_levels(sample[words]))
    if _are_codes(numbers, kinds):
        return False
    return len(numbers) > 9 * words.sum() or len(np.unique(numbers)) > 2 * len(kinds) + 1


def _are_codes(numbers: Floats, words: pa.Array) -> bool:
    """Whether long whole numbers of one length stand among the like of 85123A and C536379."""
    if len(words) < 3 or not len(numbers) or (numbers % 1).any() or numbers.min() < 0:
        return False
    lengths = np.log10(numbers.clip(1, _HUGE)).astype(np.int64) + 1
    digits = int(np.median(lengths))
    coded = matches(words, rf"^([a-z]+[-_]?\d{{{digits}}}[a-z]*|\d{{{digits}}}[-_]?[a-z]{{1,2}})$")
    return bool(digits >= 4 and (lengths == digits).mean() > 0.9 and coded.sum() >= 3)


def _distinct_whole(numbers: Floats) -> int:
    """How many distinct values there are, if they are many and all whole. Otherwise 0."""
    distinct = pd.unique(numbers[np.isfinite(numbers)])
    return len(distinct) if len(distinct) > FEW_LEVELS and (distinct % 1 == 0).all() else 0


def _plainly_measured(first: Floats) -> bool:
    """Whether its first numbers rule out a counter and an ID, which spares a pass over the rest."""
    first = first[np.abs(first) < _HUGE]
    steps = np.diff(first)
    wanders = min((steps > 0).sum(), (steps < 0).sum()) > len(steps) / 10
    return bool(wanders and ((first != first.round()).any() or len(np.unique(first)) < len(first)))


def _numeric_role(numbers: Floats, name: str) -> str:
    if len(numbers) < _FEWEST_FOR_A_PATTERN or np.abs(numbers).max() > _HUGE:
        return "number"
    steps = np.diff(numbers)
    if could_be_epoch(numbers) and _steady(steps) and not named_like(name, "serial", "position"):
        return "date"
    steps *= 1 if (steps > 0).sum() > (steps < 0).sum() else -1
    whole, many = bool((numbers == numbers.round()).all()), len(steps) >= 50
    if steps.min() >= 0 and steps.max() > 0:
        # A table sorted by a measurement also rises, but by very uneven steps.
        steady = steps.std() <= (1.3 if many else 0.2) * steps.mean()
        if steady or (whole and many and steps.min() > 0) or named_like(name, "clock"):
            return "counter"
    if whole and many and (steps == 1).mean() >= 0.98:
        return "counter"  # One that starts again, as where files were joined.
    packed = whole and len(numbers) >= 50 and np.ptp(numbers) < len(numbers) ** 2 / 40
    if packed and steps.all() and len(pd.unique(numbers)) == len(numbers):
        return "ID"  # A measurement with so few possible values would have repeated one.
    return "number"
