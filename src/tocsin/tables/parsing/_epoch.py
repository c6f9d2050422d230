"""Times written as a count since 1970, in seconds, milliseconds, microseconds or nanoseconds."""

import numpy as np

from tocsin._types import Floats

# The years 1995 to 2060. Each unit is a thousand times the last, so their ranges do not overlap.
_EARLIEST, _LATEST = 7.9e8, 2.9e9
_UNITS = np.array([1, 1e3, 1e6, 1e9])
_UNIT_BOUNDS = 1e11 * _UNITS[:-1]


def epoch_seconds(numbers: Floats) -> Floats:
    """Each number's size gives its unit, so a row reads the same whatever rows come with it."""
    if not (numbers >= _UNIT_BOUNDS[0]).any():
        return numbers
    seconds = numbers / _UNITS[np.searchsorted(_UNIT_BOUNDS, numbers, "right")]
    return seconds.round(6)


def could_be_epoch(numbers: Floats) -> bool:
    """Whether nearly all of them would be times of our era."""
    seconds = epoch_seconds(numbers[:: max(1, len(numbers) // 2_000)])
    seconds = seconds[np.isfinite(seconds)]
    return len(seconds) > 0 and bool(((seconds > _EARLIEST) & (seconds < _LATEST)).mean() >= 0.98)
