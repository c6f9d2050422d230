"""What a column is for: a feature, or something that would only cause false alarms."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tocsin._types import Floats
from tocsin.tables.parsing import (
    as_levels,
    holds_dates,
    named_like_label,
    parse_numbers,
    present,
    spread_sample,
)

FEATURES = ("number", "category")
MAX_LEVELS = 10_000
_FEW_LEVELS = 20
_FEWEST_FOR_A_PATTERN = 10
_FIRST_LOOK = 1_000
_HUGE = 1e100
_CLOCK_NAME = re.compile(
    r"(?i:t|ts|(unix|epoch|elapsed|date)?[\W_]?(time(stamp)?|date|epoch)([\W_].*)?)"
)
# These also end the names of measurements, so they count only where values hardly repeat.
_SERIAL_NAME = re.compile(r"(?i:(.*[\W_])?(no|nr|num|number|serial|key)\W?)|.*[a-z](No|Nr|Number)")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|unnamed[\W_]+0|__index_level_\d+__)|.*[a-z]I[dD]"
)


def role_of(column: pd.Series, *, wanted: bool = False) -> str:
    """One of `FEATURES`, or "label", "date", "ID", "counter", "text" or "empty".

    A column that the user `wanted` is a feature if it possibly can be.
    """
    if not wanted and named_like_label(column):
        return "label"
    if holds_dates(column):
        return "date"
    named_id = not wanted and _ID_NAME.fullmatch(str(column.name)) is not None
    if _holds_numbers(column) and not named_id:
        numbers = parse_numbers(column)[0]
        if not wanted and _SERIAL_NAME.fullmatch(str(column.name)) and _distinct_whole(numbers):
            return "ID"
        if _plainly_measured(numbers[:_FIRST_LOOK]):
            return "number"
        numbers = numbers[np.isfinite(numbers)]
        if not len(numbers):
            return "empty"
        return "number" if wanted else _numeric_role(numbers, str(column.name))
    levels = present(as_levels(column))
    distinct = len(pc.unique(levels))
    if not distinct:
        return "empty"
    mostly_distinct = distinct > max(len(levels) / 2, min(_FEW_LEVELS, len(levels) - 1), 4)
    if distinct > MAX_LEVELS or (mostly_distinct and not wanted):
        spaced = pc.mean(pc.match_substring(levels[:100], " ").cast("int8")).as_py() > 0.5
        return "text" if spaced else "ID"
    return "category"


def _holds_numbers(column: pd.Series) -> bool:
    """A few dirty cells do not make a sensor a category, nor a few numbers the reverse."""
    if column.dtype.kind in "fiubm":
        return True
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    sample = spread_sample(column)
    numbers, words = parse_numbers(sample)
    numbers = numbers[~np.isnan(numbers)]
    kinds_of_word = len(pc.unique(as_levels(sample[words])))
    return len(numbers) > 9 * words.sum() or len(np.unique(numbers)) > 2 * kinds_of_word + 1


def _distinct_whole(numbers: Floats) -> bool:
    numbers = numbers[np.isfinite(numbers)]
    distinct = len(pd.unique(numbers)) > max(0.9 * len(numbers), _FEW_LEVELS)
    return distinct and bool((numbers % 1 == 0).all())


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
    steps *= 1 if (steps > 0).sum() > (steps < 0).sum() else -1
    whole, many = bool((numbers == numbers.round()).all()), len(steps) >= 50
    if steps.min() >= 0 and steps.max() > 0:
        # A table sorted by a measurement also rises, but by very uneven steps.
        steady = steps.std() <= (1.3 if many else 0.2) * steps.mean()
        if steady or (whole and many and steps.min() > 0) or _CLOCK_NAME.fullmatch(name):
            return "counter"
    if whole and many and (steps == 1).mean() >= 0.98:
        return "counter"  # One that starts again, as where files were joined.
    packed = whole and len(numbers) >= 50 and np.ptp(numbers) < len(numbers) ** 2 / 40
    if packed and steps.all() and len(pd.unique(numbers)) == len(numbers):
        return "ID"  # A measurement with so few possible values would have repeated one.
    return "number"
