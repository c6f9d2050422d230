"""What the monitor's checks are given beside the rows, and what they find."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Bools, Floats, Ints, Singles
from tocsin.registry import part
from tocsin.series.forecasting import Expectation, Levels
from tocsin.series.monitor._chart import ControlChart
from tocsin.series.monitor._checks import Check


class Adjustments(NamedTuple):
    """What a stream that adapts has learned.

    Attributes:
        bias: By check and sensor, what is added to the expected value, in the signal's units.
        gain: By check, side (above, below) and sensor, the factor on the chart's spreads. The last
            check is the one for stuck sensors.
        changed: The sensors that are away from normal, and so cannot vouch for related ones.
        excused: Pairs of a low and a high level. A level between them counts as missing.
    """

    bias: Floats
    gain: Floats
    changed: Bools
    excused: Floats


@part("check_memory")
@dataclass(frozen=True)
class Memory:
    """The last rows as the checks saw them, so that a stream checks each row only once.

    Attributes:
        plain: The levels before anything is taken out of them, in which a sensor may rest.
        passed: For each of the `levels`, how many of the checks, in their order, may read it.
        signals: By check, row and sensor, what the charts average over, in single precision.
    """

    plain: Floats
    levels: Floats
    passed: NDArray[np.int8]
    signals: Singles

    def keeping(self, rows: int, sensors: Bools) -> Self:
        """For these sensors, only the levels of the last `rows`, which all checks may read."""
        kept = np.arange(len(self.levels))[:, None] >= len(self.levels) - rows
        passed = np.where(sensors, kept * np.iinfo(np.int8).max, self.passed).astype(np.int8)
        return type(self)(self.plain, self.levels, passed, np.where(sensors, np.nan, self.signals))


class CheckResult(NamedTuple):
    """One check of every sensor in the judged rows.

    `departure` is in spreads, signed, and is that of the signal's mean over `span` rows.
    """

    check: Check
    chart: ControlChart
    expected: Expectation
    signal: Floats
    departure: Floats
    span: Ints


@dataclass(frozen=True)
class Findings:
    """All that the checks say of the judged rows.

    Attributes:
        departures: By check, row and sensor: those of the `results`, then those of stuck sensors.
        run_lengths: For how many rows each sensor has held its value.
        seen: All the rows that the checks read, with the signals from before the judged ones.
    """

    levels: Levels
    results: list[CheckResult]
    departures: Floats
    run_lengths: Ints
    seen: Memory

    @cached_property
    def signals(self) -> Floats:
        return np.array([result.signal for result in self.results])

    @cached_property
    def sources(self) -> list[CheckResult]:
        """For each check, the one that says what a sensor should read. For noise, the forecast."""
        results = self.results
        return [each if each.check.signed else results[at - 1] for at, each in enumerate(results)]

    @cached_property
    def predictions(self) -> Floats:
        """The values of the `sources`, then the spreads that their signals are measured in."""
        return np.array([result.expected for result in self.sources]).swapaxes(0, 1)

    @cached_property
    def expectations(self) -> tuple[Floats, Floats]:
        """Each check's expected levels and their spreads. Where it has none, the first's."""
        values, units = self.predictions
        charts = [result.chart for result in self.sources]
        expected = values + units * np.array([chart.centre for chart in charts])[:, None]
        narrower = np.array([np.minimum(chart.spreads[:1], chart.below[:1]) for chart in charts])
        spreads, unknown = units * narrower, np.isnan(expected)
        return np.where(unknown, expected[0], expected), np.where(unknown, spreads[0], spreads)

    def memory_after(self, count: int) -> Memory:
        """The memory of a stream that has taken the first `count` of the judged rows."""
        seen, rows = self.seen, len(self.run_lengths)
        kept = slice(count, count - rows or None)
        new = self.signals[:, :count][:, -seen.signals.shape[1] :]
        signals = np.concatenate([seen.signals[:, count:], new], axis=1, dtype=np.float32)
        plain, levels = seen.plain[kept].copy(), seen.levels[kept].copy()
        return Memory(plain, levels, seen.passed[kept].copy(), signals)


def picked(by_check: Floats, checks: Ints) -> Floats:
    """For each row and sensor, the entry of the check that is named for it."""
    _, rows, width = by_check.shape
    return by_check[checks, np.arange(rows)[:, None], np.arange(width)]
