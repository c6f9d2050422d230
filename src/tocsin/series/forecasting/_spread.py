"""How a sensor's spread varies from row to row.

The spread is a product of factors: for the count behind a ratio, the plant's mode, the expected
level and the hour of the week. Each is a table, learned from what those before it leave.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tocsin._types import Bools, Floats, Ints, Singles
from tocsin.kernels import scale_by_table
from tocsin.registry import part
from tocsin.series.base import (
    DAY,
    MOST_MODES,
    Transform,
    cell_means,
    known_mean,
    known_median,
    shrunk,
    wrapped,
)

# A table has a node for each hour of a weekday and of a weekend day, with both midnights.
_NODES = 50
# The days are dealt into so many parts, and a factor is their median, so a fault does not count.
_PARTS = 5
# No row's spread is under this share of the usual one.
_NARROWEST = 0.1
# The factors must make the limits of the quietest rows this many times as tight.
_LEAST_GAIN = 2.5
# Peaks of so many times the median error are a heavy tail. A normal law has about five.
_HEAVY_TAIL = 6.5


class Circumstances(NamedTuple):
    """Of each row: its time on the wall clock, and each sensor's amount, effects, mode and age."""

    times: Floats
    amounts: Floats
    explained: Floats
    modes: Ints | None


@part("spread")
@dataclass(frozen=True)
class Spread:
    """`tables[name][node, kind, sensor]` is a factor on errors of two kinds: of level, of change.

    Over the history, their product has a mean square of 1. `counts` has, for a ratio or a mean,
    the column that counts what it was taken over, or else −1. `span` has the lowest and highest
    that the explained part of each sensor was.
    """

    tables: dict[str, Singles]
    counts: Ints
    span: Floats

    def __post_init__(self) -> None:
        if {table.shape for table in self.tables.values()} != {(_NODES, 2, len(self.counts))}:
            raise ValueError("the parts of a spread differ in shape")

    @classmethod
    def learn(
        cls, transform: Transform, counts: Ints, rest: Floats, known: Circumstances, steps: Ints
    ) -> Self | None:
        """Learn from the `rest` of the levels. None if the spread is the same in all rows."""
        parts = np.unique(known.times[steps] // DAY, return_inverse=True)[1]
        if not (hourly := parts.max() + 1 >= _PARTS):
            parts = np.arange(len(steps)) * 4 * _PARTS // len(steps)
        # The few rows after a switch has turned are all needed.
        if known.modes is None and len(steps) > (most := max(200_000 // rest.shape[1], 5_000)):
            chosen = np.sort(np.random.default_rng(0).choice(len(steps), most, replace=False))
            steps, parts = steps[chosen], parts[chosen]
        modes = None if known.modes is None else known.modes[:, steps]
        known = Circumstances(
            known.times[steps], known.amounts[steps], known.explained[steps], modes
        )
        errors = np.array([rest[steps], rest[steps] - rest[steps - 1]])
        sizes = np.abs(wrapped(errors, transform.turn / transform.unit))
        # A flag's only error is a whole step, whenever it comes.
        sizes[:, :, (np.diff(np.sort(known.amounts, axis=0), axis=0) > 0).sum(axis=0) < 2] = np.nan
        span = np.array([known.explained.min(axis=0), known.explained.max(axis=0)])
        applies = {
            "count": counts.max() >= 0,
            "mode": modes is not None,
            "level": np.ptp(span, axis=0).any(),
            "hour": hourly and transform.step < 1.5 * DAY,
        }
        if not (names := [name for name in applies if applies[name]]):
            return None
        top = np.quantile(np.nan_to_num(sizes), 0.99, axis=1, keepdims=True)
        usual = np.sqrt([known_mean(kind) for kind in np.minimum(sizes, top) ** 2])[:, None]
        rounding = transform.resolution / 2 * transform.slope(transform.undo(known.explained))
        sizes = np.hypot(sizes, np.maximum(rounding, _NARROWEST * usual + 1e-9)).clip(0, 1e9)
        logs, factors = {}, np.ones(sizes.shape)
        for name in names:
            places = _places(name, known, counts, span)
            fit, fitted = (_count_law, counts >= 0) if name == "count" else (_profile, counts < 0)
            logs[name] = np.zeros((_NODES, *sizes.shape[::2]))
            for kind, left in enumerate((sizes / factors)[:, :, fitted] if fitted.any() else ()):
                logs[name][:, kind, fitted] = fit(left, places[:, fitted], parts % _PARTS)
            scale_by_table(factors, np.exp(logs[name]).astype(np.float32), places)
        worth = _worth_it(sizes, factors, counts >= 0)
        if not (logs := {name: log for name, log in logs.items() if (log * worth).any()}):
            return None
        logs[next(iter(logs))] -= np.log(np.mean(factors**2, axis=1)) / 2
        tables = {name: np.exp(log * worth).astype(np.float32) for name, log in logs.items()}
        return cls(tables, counts, span)

    def scale(self, factors: Floats, known: Circumstances) -> None:
        """Multiply `factors[kind, row, sensor]` by those of these rows, in place."""
        if factors.shape[2] != len(self.counts):
            raise ValueError("a spread does not match its sensors")
        for name, table in self.tables.items():
            scale_by_table(factors, table, _places(name, known, self.counts, self.span))


def _places(name: str, known: Circumstances, counts: Ints, span: Floats) -> Floats:
    """By row and sensor, the place in a factor's table. NaN takes the widest factor."""
    if name == "count":
        return np.where(counts < 0, 0.0, np.log2(1 + np.maximum(known.amounts[:, counts], 0.0)))
    if name == "mode" and known.modes is not None:
        mode, age = known.modes
        return np.where(mode < 0, np.nan, mode * (_NODES // MOST_MODES) + np.log2(1 + age))
    if name == "level":
        return 8 * ((known.explained - span[0]) / (span[1] - span[0] + 1e-9)).clip(0.0, 1.0)
    day, seconds = np.divmod(known.times[:, None], DAY)
    return np.repeat(seconds / 3_600 + 25 * ((day + 3) % 7 >= 5), len(counts), axis=1)


def _worth_it(sizes: Floats, factors: Floats, counted: Bools) -> Bools:
    """Whether limits that cover the usual peaks are far tighter in quiet rows with these factors.

    A heavy tail has another cause than the factors, and would reach the quiet rows too. Only the
    tail of a ratio with a low count is known to stay where it is.
    """
    starts = np.unique(np.arange(32) * sizes.shape[1] // 32)
    plain, scaled = (
        np.quantile(np.maximum.reduceat(np.nan_to_num(each), starts, axis=1), 0.9, axis=1)
        for each in (sizes, sizes / factors)
    )
    tighter = plain > _LEAST_GAIN * scaled * np.quantile(factors, 0.15, axis=1)
    return tighter & (counted | (scaled < _HEAVY_TAIL * known_median(sizes / factors, axis=1)))


def _count_law(sizes: Floats, places: Floats, parts: Ints) -> Floats:
    """By node and sensor, the logarithm of the likeliest factor (1 + m / count) ** power.

    A mean has a power of a half, and m is the count past which other noise prevails. A rare event
    needs a higher power, since one of them moves the ratio by a whole 1 / count.
    """
    counts = np.maximum(2.0 ** np.arange(_NODES) - 1, 1.0)
    laws = np.array(
        [p * np.log1p(m / counts) for p in (0.5, 0.65, 0.8) for m in 10.0 ** np.arange(-1, 7)]
    )
    misfits = []
    for law in laws:
        logs = np.interp(places, np.arange(_NODES), law)
        peaks = known_median(cell_means((sizes / np.exp(logs)) ** 4, parts, _PARTS))
        misfits.append(np.log(peaks) / 4 + known_mean(logs))
    return laws[np.argmin(np.nan_to_num(misfits), axis=0)].T


def _profile(sizes: Floats, places: Floats, parts: Ints) -> Floats:
    """By node and sensor, the logarithm of the errors' size there, as far as it stands out.

    Size is by the fourth power, since it is the peaks that raise false alarms.
    """
    width, known = sizes.shape[1], np.isfinite(sizes + places)
    left, share = np.divmod(places[known].clip(0, _NODES - 1.001), 1)
    rows, sensors = np.nonzero(known)
    cells = (parts[rows] * _NODES + left.astype(np.int64)) * width + sensors

    def totals(values: Floats | float) -> Floats:
        """Each row is shared between the two nodes beside it."""
        sums = np.bincount(cells, values * (1 - share), _PARTS * _NODES * width)
        sums += np.bincount(cells + width, values * share, len(sums))
        return np.asarray(sums, float).reshape(_PARTS, _NODES, width)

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
    # The table must vary by two standard errors and a fifth, and a node alone by twice that.
    whole = shrunk(effect, known_mean(effect**2), 4 * noise + 0.2**2)
    bar = 4 * (4 * np.fmax(variance, noise) + 0.2**2)
    table = whole + shrunk(np.maximum(effect - whole, 0.0), (effect - whole) ** 2, bar)
    # What the history hardly showed gets the widest spread.
    return np.where(seen >= 3, table, table.max(axis=0))
