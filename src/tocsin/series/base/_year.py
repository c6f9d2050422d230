"""What the time of year adds to each sensor."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from tocsin._types import Floats, Singles
from tocsin.registry import part
from tocsin.series.base._calendar import DAY, steady_shape
from tocsin.series.base._gaps import bridged_columns
from tocsin.series.base._steadiness import cell_means, known_median

YEAR = 365.2425 * DAY


@part("year")
@dataclass(frozen=True)
class Year:
    """`table[slot, sensor]` is the effect in each month, or in each quarter of a month.

    Times are seconds since 1970 on the wall clock.
    """

    table: Singles

    @classmethod
    def learn(cls, levels: Floats, times: Floats, step: float) -> Self | None:
        """None unless two years or more show a common shape about their trend."""
        dated = np.abs(times) < 1e12
        if not dated.any() or np.ptp(times[dated]) + 2 * max(step, 7 * DAY) < 2 * YEAR:
            return None
        slots = 12 if step > 8 * DAY else 48
        cells = np.floor(_months(times[dated]) * (slots / 12)).astype(np.int64)
        first = cells.min()
        count = cells.max() - first + 1
        if count > 200 * slots:  # A mistyped year.
            return None
        means = cell_means(levels[dated], cells - first, count)
        rise = np.nan_to_num(known_median(means[slots:] - means[:-slots])) / slots
        means -= rise * np.arange(count)[:, None]
        shape = known_median(_by_year(means, slots))
        # What is left of the trend is smooth once the first guess of the shape is out of it.
        left = bridged_columns(means - shape[np.arange(count) % slots])
        years = _by_year(means - uniform_filter1d(left, slots, axis=0), slots)
        shape = known_median(years)
        years = np.where(np.isnan(years), shape, years) - np.nan_to_num(known_median(shape))
        whole = years[: max(2, round(count / slots))]
        table = np.roll(steady_shape(whole, np.zeros(shape.shape)), first % slots, axis=0)
        return cls(table.astype(np.float32)) if table.any() else None

    def at(self, times: Floats) -> Floats:
        """Each sensor's effect at each time, or 0 for no time."""
        dated, slots = np.abs(times) < 1e12, len(self.table)
        places = _months(np.where(dated, times, 0.0)) * (slots / 12)
        # A monthly figure may be dated by any day of its month.
        left, share = np.divmod(np.floor(places) if slots == 12 else places - 0.5, 1)
        before, after = (self.table[(left.astype(np.int64) + k) % slots] for k in (0, 1))
        return (before + share[:, None] * (after - before)) * dated[:, None]


def _months(times: Floats) -> Floats:
    """Months since 1970, with the share of the month that has passed at noon of each day."""
    days = (times // DAY).astype(np.int64).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    start, end = (each.astype("datetime64[D]") for each in (months, months + 1))
    passed = ((days - start).astype(float) + 0.5) / (end - start).astype(float)
    return months.astype(np.int64) + passed


def _by_year(means: Floats, slots: int) -> Floats:
    padded = np.pad(means, ((0, -len(means) % slots), (0, 0)), constant_values=np.nan)
    return padded.reshape(-1, slots, means.shape[1])
