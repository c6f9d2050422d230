"""Refuse a setting that is out of range, in the same words everywhere."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from tocsin.errors import TocsinError


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise TocsinError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def require_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    whole = isinstance(value, Integral) and least <= int(value) <= most
    if not whole or isinstance(value, bool):
        span = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise TocsinError(f"{name} must be a whole number, {span}; got {value!r}.")


def require_between(name: str, value: object, low: float, high: float = math.inf) -> None:
    """Neither end is allowed."""
    if not isinstance(value, Real) or not low < float(value) < high:
        raise TocsinError(f"{name} must be a number between {low:g} and {high:g}; got {value!r}.")


def require_within(name: str, value: object, low: float, high: float = math.inf) -> None:
    """Both ends are allowed, but not infinity."""
    if not isinstance(value, Real) or not low <= float(value) <= high or math.isinf(value):
        span = f"from {low:g} up" if high == math.inf else f"from {low:g} to {high:g}"
        raise TocsinError(f"{name} must be a number {span}; got {value!r}.")
