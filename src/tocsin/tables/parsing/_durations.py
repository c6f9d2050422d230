"""Lengths of time as users write them."""

import math
import re
from datetime import timedelta

import pandas as pd


def duration_seconds(duration: object) -> float:
    """The length of a time such as "10min", "14d" or "2w". NaN if it is none, or has no unit."""
    # pandas wants days and weeks in capitals, and takes a bare number for nanoseconds.
    text = re.sub(r"(?<=[\d ])[dw](?![a-z])", lambda unit: unit[0].upper(), str(duration))
    try:
        seconds = pd.Timedelta(
            duration if isinstance(duration, timedelta) else text
        ).total_seconds()
    except ValueError:
        return math.nan
    return seconds if seconds >= 1e-3 else math.nan
