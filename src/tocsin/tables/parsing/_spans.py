"""Lengths of time or of rows, as a user writes them."""

import math
import re
from datetime import timedelta
from typing import NamedTuple, Self, TypeAlias

import pandas as pd

from tocsin.errors import TocsinError

Duration: TypeAlias = int | str | timedelta


class Span(NamedTuple):
    """A length in rows or, if `timed`, in seconds."""

    length: float
    timed: bool = False

    @classmethod
    def parse(cls, given: object, name: str, *, rows: bool = True, zero: bool = True) -> Self:
        """From a time such as "10min" or "14d" or, if `rows`, a count. Errors start with `name`."""
        text = str(given).strip()
        timed = not re.fullmatch(r"[0-9]{1,15}", text)
        length = _seconds(given) if timed else int(text)
        # pandas takes a number with no unit for nanoseconds.
        if (length >= 1e-3 or (zero and length == 0 and text[:1] == "0")) and (timed or rows):
            return cls(length, timed and length > 0)
        wanted = 'a time such as "30s", "5m", "12h" or "14d"' + ", or a count of rows" * rows
        above = " above 0" if length == 0 and not zero else ""
        raise TocsinError(f"{name} must be {wanted}{above}; got {given!r}.".lstrip())


def _seconds(given: object) -> float:
    # pandas wants days and weeks in capitals.
    text = re.sub(r"(?<=[\d ])[dw](?![a-z])", lambda unit: unit[0].upper(), str(given))
    try:
        return pd.Timedelta(given if isinstance(given, timedelta) else text) / pd.Timedelta(1, "s")
    except (ValueError, OverflowError):
        return math.nan
