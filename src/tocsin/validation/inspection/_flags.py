"""Flags that never changed in the history, which may be labels or switches."""

import numpy as np
import pandas as pd

from tocsin._feedback import listing, notice
from tocsin.tables.parsing import parse_numbers
from tocsin.tables.schema import Number, Prepared

_FIRST_LOOK = 100


def notice_constant_flags(prepared: Prepared) -> None:
    """An attack flag that is 0 throughout a clean history would later "find" every attack."""
    frame, labels = prepared.frame, prepared.labels
    normal = np.arange(len(frame)) if labels is None else np.flatnonzero(labels != 1)
    first = frame.iloc[normal[:_FIRST_LOOK]]
    flags = [
        column.name
        for column in prepared.schema.columns
        if isinstance(column, Number)
        and column.name not in prepared.guidance.context
        and _values(first[column.name]) in ([], [0], [1])
        and _values(frame[column.name].iloc[normal]) in ([0], [1])
    ]
    if flags:
        notice(
            f"Always 0 or always 1 in the history, so any change will alarm: {listing(flags)}. "
            "If one is a label, give it as `label`; if it is a switch, use `context` or `ignore`."
        )


def _values(column: pd.Series) -> list[float]:
    numbers = parse_numbers(column)[0]
    return pd.unique(numbers[~np.isnan(numbers)])[:2].tolist()
