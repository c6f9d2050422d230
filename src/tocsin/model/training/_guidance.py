"""Check what users say they know, and turn it into a detector's constraints."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tocsin._checks import require_choice
from tocsin._feedback import listing
from tocsin.detectors.base import Constraints
from tocsin.errors import TocsinError
from tocsin.tables.parsing import Exclusion, find_column, is_zone
from tocsin.tables.schema import Guidance, Number, Prepared, Schema

_SIGNS = {"up": 1, "down": -1}
_SECONDS = {"hour": 3600, "day": 86_400, "week": 604_800, "month": 2_629_800, "year": 31_557_600}
_PERCENTAGE = re.compile(r"(\d{1,6}\.?\d*|\.\d+) ?%")
_BUDGET = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*/\s*({'|'.join(_SECONDS)})\s*", re.IGNORECASE)


def incidents_per_second(budget: object) -> float:
    """From a budget such as "1/week"."""
    found = _BUDGET.fullmatch(budget) if isinstance(budget, str) else None
    if found is None or not float(found[1]) > 0:
        raise TocsinError(
            f"A budget of false incidents is a number above 0 for each {', '.join(_SECONDS)}, "
            f"such as '1/week'; got {budget!r}."
        )
    return float(found[1]) / _SECONDS[found[2].lower()]


def check_constraints(direction: Any, limits: Any, tolerance: Any) -> None:
    """Their values. Only the data can show whether they name the right columns."""
    ways = [direction] if isinstance(direction, str) else _mapping("direction", direction).values()
    for way in ways:
        require_choice("`direction`", way, tuple(_SIGNS))
    for name, pair in _mapping("limits", limits).items():
        sides = pair if isinstance(pair, tuple | list) and len(pair) == 2 else (None, None)
        given = [side for side in sides if side is not None]
        if not (given and all(map(_is_number, given)) and given == sorted(given)):
            raise TocsinError(
                f"The limits of {name!r} are a low and a high number, in that order. One of them "
                f"may be left open. Got {pair!r}."
            )
    for name, amount in _mapping("tolerance", tolerance).items():
        is_share = isinstance(amount, str) and _PERCENTAGE.fullmatch(amount)
        if not (is_share or (_is_number(amount) and 0 <= amount < math.inf)):
            raise TocsinError(
                f"The tolerance of {name!r} is a number from 0 up, or a percentage such as '5%'; "
                f"got {amount!r}."
            )


def checked_direction(prepared: Prepared, direction: Any) -> dict[str, str]:
    if isinstance(direction, str):
        direction = dict.fromkeys(_numbers(prepared.schema), direction)
    return _by_column(prepared, "direction", direction)


def checked_limits(prepared: Prepared, limits: Any) -> dict[str, Any]:
    return {
        name: tuple(None if side is None or math.isinf(side) else float(side) for side in sides)
        for name, sides in _by_column(prepared, "limits", limits).items()
    }


def checked_tolerance(prepared: Prepared, tolerance: Any) -> dict[str, float | str]:
    amounts = _by_column(prepared, "tolerance", tolerance)
    return {name: a if isinstance(a, str) else float(a) for name, a in amounts.items()}


def checked_context(prepared: Prepared, context: str | Iterable[str] | None) -> tuple[str, ...]:
    given = [context] if isinstance(context, str) else () if context is None else context
    names = tuple(_used(prepared.frame, "context", name, prepared.schema.names) for name in given)
    if set(names) == set(prepared.schema.names):
        raise TocsinError("Every column is context, so none is left to raise an alarm.")
    return names


def checked_exclusions(prepared: Prepared, exclude: Any) -> tuple[Exclusion, ...]:
    periods, schema = Exclusion.each(exclude), prepared.schema
    if periods and schema.with_role("clock") is None:
        raise TocsinError("`exclude` names periods, so the rows need a clock. Name it with `time`.")
    if any(period.dated != schema.dated for period in periods):
        kind = "dates" if schema.dated else "plain numbers"
        raise TocsinError(f"The clock holds {kind}, so the periods of `exclude` must too.")
    return periods


def checked_timezone(timezone: str | None) -> str | None:
    if timezone is not None and not is_zone(timezone):
        raise TocsinError(f"There is no time zone {timezone!r}. Name one such as Europe/Berlin.")
    return timezone


def constraints_of(schema: Schema, guidance: Guidance, step_seconds: float | None) -> Constraints:
    """For one machine, whose rows come every `step_seconds`."""
    budget = guidance.incidents_per_second
    if budget and not step_seconds:
        raise TocsinError("A budget of false incidents needs a series with a clock of dates.")
    names = [schema.columns[owner].name for owner in schema.owners]
    limits = np.array([guidance.limits.get(name, (None, None)) for name in names], dtype=float)
    amounts = [guidance.tolerance.get(name, 0.0) for name in names]
    relative = np.array([isinstance(amount, str) for amount in amounts])
    return Constraints(
        schema.owners,
        np.array([_SIGNS.get(guidance.direction.get(name, ""), 0) for name in names]),
        np.array([float(a[:-1]) / 100 if isinstance(a, str) else a for a in amounts]),
        np.array([name in guidance.context for name in names]),
        np.array([name in guidance.counters for name in names]),
        np.where(np.isnan(limits[:, 0]), -np.inf, limits[:, 0]),
        np.where(np.isnan(limits[:, 1]), np.inf, limits[:, 1]),
        budget and step_seconds and budget * step_seconds,
        schema.kinds,
        relative if relative.any() else None,
    )


def _mapping(keyword: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping | None):
        raise TocsinError(
            f"`{keyword}` takes a value for each column that it names; got {given!r}."
        )
    return given or {}


def _by_column(prepared: Prepared, keyword: str, given: Any) -> dict[str, Any]:
    numbers, values = _numbers(prepared.schema), _mapping(keyword, given)
    return {_used(prepared.frame, keyword, name, numbers): values[name] for name in values}


def _used(frame: pd.DataFrame, keyword: str, name: str, allowed: list[str]) -> str:
    if (found := find_column(frame, name)) not in allowed:
        raise TocsinError(f"`{keyword}` cannot name {found!r}. It takes these: {listing(allowed)}.")
    return found


def _numbers(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns if isinstance(column, Number)]


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not math.isnan(value)
