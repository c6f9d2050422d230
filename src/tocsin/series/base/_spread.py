"""How a sensor's spread varies from row to row.

The spread is a product of factors. Each is a table over one thing that is known of a row, such as
its hour, and is learned from what the factors before it leave.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels import scale_by_table
from tocsin.registry import part
from tocsin.series.base._steadiness import known_mean, known_median, shrunk

NODES = 32
# The history is dealt into so many parts, and a factor is their median, so a fault does not count.
PARTS = 5
# A table is kept if it varies by this many standard errors, and one node alone by twice as many.
_ERRORS = 2.0
# A factor that differs from 1 by less than this is not worth its own error.
_LEAST_EFFECT = 0.2
# No row's spread is under this share of the usual one.
_NARROWEST = 0.1


@part("spread")
@dataclass(frozen=True)
class Spread:
    """`tables[name][node, kind, sensor]` is a factor on errors of two kinds: of level, of change.

    A row's place in a table is a number from 0 to `NODES` − 1. Over the history, the product of
    the factors has a mean square of 1.
    """

    tables: dict[str, Singles]

    def __post_init__(self) -> None:
        if len({table.shape for table in self.tables.values()}) != 1:
            raise ValueError("the tables of a spread differ in shape")

    @classmethod
    def learn(
        cls, errors: Floats, finest: Floats, places: Mapping[str, Floats], parts: Ints
    ) -> Self | None:
        """Learn from `errors[kind, row, sensor]`, none of which is known more finely than `finest`.

        `places` are by row and sensor, and NaN where a factor does not apply. None if all are 1.
        """
        sizes = np.abs(errors)
        top = np.quantile(np.nan_to_num(sizes), 0.99, axis=1, keepdims=True)
        usual = np.sqrt([known_mean(kind) for kind in np.minimum(sizes, top) ** 2])[:, None]
        sizes = np.hypot(sizes, np.maximum(finest, _NARROWEST * usual + 1e-9)).clip(0, 1e9)
        tables, factors = {}, np.ones(errors.shape)
        for name, place in places.items():
            logs = np.stack([_profile(kind, place, parts) for kind in sizes / factors], axis=1)
            if logs.any():
                tables[name] = np.exp(logs).astype(np.float32)
                scale_by_table(factors, tables[name], place)
        if not tables:
            return None
        tables[next(iter(tables))] /= np.sqrt(np.mean(factors**2, axis=1)).astype(np.float32)
        return cls(tables)

    def scale(self, factors: Floats, places: Mapping[str, Floats]) -> None:
        """Multiply `factors[kind, row, sensor]` in place. An unknown place takes the widest."""
        for name, table in self.tables.items():
            if table.shape[1:] != factors.shape[::2] or places[name].shape != factors.shape[1:]:
                raise ValueError("a spread does not match its sensors")
            scale_by_table(factors, table, places[name])


def _profile(sizes: Floats, places: Floats, parts: Ints) -> Floats:
    """By node and sensor, the logarithm of the errors' size there, as far as it stands out.

    Size is by the fourth power, since it is the peaks that raise false alarms.
    """
    width, known = sizes.shape[1], np.isfinite(sizes + places)
    left, share = np.divmod(places[known].clip(0, NODES - 1.001), 1)
    rows, sensors = np.nonzero(known)
    cells = (parts[rows] * NODES + left.astype(np.int64)) * width + sensors

    def totals(values: Floats | float) -> Floats:
        """Each row is shared between the two nodes beside it."""
        sums = np.bincount(cells, values * (1 - share), PARTS * NODES * width)
        sums += np.bincount(cells + width, values * share, len(sums))
        return np.asarray(sums, float).reshape(PARTS, NODES, width)

    counts = totals(1.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(totals(np.square(sizes[known] ** 2)) / counts) / 4
        # The fourth powers of a few rows mostly fall short of their mean.
        logs = np.where(counts > 0.5, logs + 0.6 * np.log1p(2 / counts), np.nan)
    seen = np.isfinite(logs).sum(axis=0)
    centre = np.where(seen >= 3, known_median(logs), np.nan)
    # A part's distance from the median is 0 for one part, which is left out of the mean.
    scatter = np.nansum(np.minimum(np.abs(logs - centre), 1.0), axis=0) / (seen - 1).clip(1)
    variance = np.where(seen >= 3, 2 * scatter**2 / seen.clip(1), np.nan)
    noise, effect = known_mean(variance), centre - known_median(centre)
    whole = shrunk(effect, known_mean(effect**2), _ERRORS**2 * noise + _LEAST_EFFECT**2)
    bar = 4 * (_ERRORS**2 * np.fmax(variance, noise) + _LEAST_EFFECT**2)
    table = whole + shrunk(np.maximum(effect - whole, 0.0), (effect - whole) ** 2, bar)
    # What the history hardly showed gets the widest spread.
    return np.where(seen >= 3, table, table.max(axis=0))
