"""Whole numbers that name a person, a firm or a product, found by what they explain.

Rows with the same ID are alike, and rows with neighbouring IDs are not. With a measurement, both
are alike or neither is.
"""

import numpy as np
import pandas as pd

from tocsin._types import Floats, Ints
from tocsin.tables.parsing import parse_numbers
from tocsin.tables.schema._names import named_like
from tocsin.tables.schema._roles import FEW_LEVELS, MAX_ENTITIES

_MOST_CANDIDATES, _MOST_COMPARED = 24, 40
_ROWS_COMPARED, _ROWS_PER_ID = 4_000, 12
_MANY_VALUES = 64  # Trees can tell fewer apart while they remain numbers.
_EVEN = 0.42  # Of the rows for each ID. A Poisson count with a mean of 6 varies less.
_LEAST_Z = 4.0
_CORRELATED = 0.7
_FIXED = 0.9


def numbered_entities(frame: pd.DataFrame, roles: dict[str, str], chosen: set[str]) -> list[str]:
    """Among the columns that were guessed to be numbers, and are none of those `chosen`."""
    used = [name for name in roles if roles[name] in ("number", "counter", "category", "entity")]
    # In a wide table, IDs stand at either end.
    used = list(dict.fromkeys(used[: _MOST_COMPARED - 5] + used[-5:]))
    numbers = {
        name: parse_numbers(frame[name])[0] for name in used if roles[name] in ("number", "counter")
    }
    candidates = [
        name
        for name, values in numbers.items()
        if name not in chosen and not named_like(name, "calendar", "clock") and _repeats(values)
    ]
    found = {}
    for name in candidates[:_MOST_CANDIDATES]:
        rows = _whole_groups(numbers[name])
        sample = pd.DataFrame({
            other: numbers[other][rows] if other in numbers else _codes(frame[other].iloc[rows])
            for other in used
        }).drop_duplicates()  # fmt: skip
        if _explains_as_a_name(sample, name, list(numbers), numbers[name]):
            found[name] = sample
    # A person's salary also tells persons apart. It stays a number, which their ID can check.
    keys = [name for name in used if roles[name] in ("category", "entity")]
    keys += sorted(found, key=lambda name: (not _sorted(numbers[name]), _sparsity(numbers[name])))
    return [
        name
        for name, sample in found.items()
        if not any(
            _fixes(frame, key, name)
            and (keys.index(key) < keys.index(name) or not _fixes(sample, name, key))
            for key in keys
            if key != name
        )
    ]


def _repeats(values: Floats) -> bool:
    """Whether there are many whole values, most rows share theirs, and none dominates."""
    values = values[np.isfinite(values)]
    if (values[:1000] % 1).any() or (values < 0).any():
        return False
    counts = pd.Series(values).value_counts().to_numpy()
    many = FEW_LEVELS < len(counts) <= min(len(values) / 2, MAX_ENTITIES)
    return bool(many and counts[0] < len(values) / 5)


def _whole_groups(values: Floats) -> Ints:
    """A sample in order of value, and in random order within one, with several rows of each."""
    rows = np.flatnonzero(np.isfinite(values))
    count = min(len(rows), _ROWS_PER_ID * len(pd.unique(values)))
    rows = np.random.default_rng(0).choice(rows, count, replace=False)
    first = max(0, (len(rows) - _ROWS_COMPARED) // 2)
    return rows[np.argsort(values[rows], kind="stable")][first : first + _ROWS_COMPARED]


def _explains_as_a_name(
    sample: pd.DataFrame, name: str, numbers: list[str], values: Floats
) -> bool:
    same = np.diff(sample[name]) == 0
    if min(same.sum(), (~same).sum()) < FEW_LEVELS:
        return False
    others = sample.drop(columns=name)
    ranks, measured = others.rank(pct=True).to_numpy(float), others.columns.isin(numbers)

    def differences(ranks: Floats) -> np.ma.MaskedArray:
        steps = np.abs(np.diff(ranks, axis=0))
        return np.ma.masked_invalid(np.where(measured, steps, np.ceil(steps)))

    steps = differences(ranks)
    by_chance = differences(np.random.default_rng(0).permutation(ranks)).mean(axis=0)
    within, between = steps[same].mean(axis=0), steps[~same].mean(axis=0)
    error = (
        sum(part.var(axis=0) / part.count(axis=0) for part in (steps[same], steps[~same])) ** 0.5
    )
    explained = (within < between / 2) & (between > by_chance / 3)
    explained = np.ma.filled(explained & (between - within > _LEAST_Z * error), False)
    if not explained.any():
        return False
    if _sorted(values):
        return True
    # Amounts repeat unevenly and crowd at the low end. Neighbouring postcodes are somewhat alike.
    sizes = pd.Series(values).value_counts().sort_index()
    if sizes.std() > _EVEN * sizes.mean():
        if measured.all():  # Among nothing but numbers, that is too little to go by.
            return False
        places = (sizes.index - sizes.index[0]) / (sizes.index[-1] - sizes.index[0])
        even = np.abs(places - np.linspace(0, 1, len(places))).max() < 0.2
        explained &= (even and len(sizes) > _MANY_VALUES) & np.ma.filled(
            between > 0.8 * by_chance, False
        )
    # A flight's distance names its route, but its size also tells the time in the air.
    varying = others.loc[:, measured & np.ma.filled(within > between / 20, False)]
    with np.errstate(invalid="ignore", divide="ignore"):
        by_size = varying.rank().corrwith(sample[name].rank()).abs() > _CORRELATED
    return bool(explained.any() and not by_size.any())


def _fixes(frame: pd.DataFrame, key: str, name: str) -> bool:
    """Whether rows with the same `key` nearly always have the same value of `name`."""
    keys, values = _codes(frame[key].iloc[:50_000]), _codes(frame[name].iloc[:50_000])
    order = np.lexsort((np.random.default_rng(0).random(len(keys)), keys))
    same = np.diff(keys[order]) == 0
    return bool(same.any() and (np.diff(values[order]) == 0)[same].mean() > _FIXED)


def _codes(column: pd.Series) -> Floats:
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def _sorted(values: Floats) -> bool:
    return bool((np.diff(values) < 0).sum() <= len(pd.unique(values)) / 20)


def _sparsity(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values)) / len(pd.unique(values))
