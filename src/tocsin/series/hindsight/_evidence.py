"""The tests that hindsight puts to one sensor, all reported in normal deviations."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import PLAINLY_STUCK, RunLengths
from tocsin.series.base import bridged
from tocsin.series.hindsight._analogues import Analogues, Discord, novelty, rarity, third_peak
from tocsin.series.hindsight._baseline import expected_level, lasting_steps
from tocsin.series.hindsight._expectations import interpolation_errors, pulse_period, usual_cycle
from tocsin.series.hindsight._robust import Norm, discounted, misfit, scattered
from tocsin.series.hindsight._scan import scan

_NOVEL_WINDOWS = (32, 64)
_LEAST_WINDOW = 16
_STRETCHES_COMPARED = 24
# Rare shapes are sought in whole cycles that span this range of rows, or else in this many rows.
_CYCLE_WINDOWS, _APERIODIC_WINDOW = (96, 512), 256
_LEAST_CYCLES = 4
_EXPLAINING_SHARE, _MOST_EXPLAINED = 0.6, 4.0
_CLEAR_EVIDENCE = 6.0
_GROSS = 25.0
_OVER_RECURRING = 3.0
# Row-to-row changes have longer tails than levels do, in most real sensors.
_CHANGE_WEIGHT = 0.85
# Spikes are lone if there is at most one in this many rows.
_ROWS_PER_SPIKE = 256


class Test(IntEnum):
    LEVEL = auto()
    JUMP = auto()
    NOISE = auto()
    STUCK = auto()
    SHAPE = auto()
    RELATION = auto()


class Finding(NamedTuple):
    """One test's verdict on every row, with the value it expected and the usual error of that."""

    test: Test
    evidence: Floats
    expected: Floats
    spread: float


class Sensor(NamedTuple):
    """A standardised series to test.

    With a `direction` of 1 or −1 it takes only the tests that can tell up from down.
    """

    series: Floats
    norm: Norm
    direction: int


def own_findings(
    sensor: Sensor, readings: Floats, period: float, sample_size: int, related: list[Finding]
) -> list[Finding]:
    """Judge a sensor by its own past and future, starting with its level.

    `period` is 0 if there is none. A novel shape is sought among `sample_size` windows.
    `related` are the findings against it by its relation to other sensors.
    """
    series, norm, direction = sensor
    known, cycle = np.isfinite(series), np.zeros(len(series))
    period = period if known.sum() >= _LEAST_CYCLES * period else 0.0
    errors = interpolation_errors(series)
    spikes = _lone_spikes(errors, norm)
    if period and (cycle := usual_cycle(series, period)).any():
        errors = min(interpolation_errors(series - cycle), errors, key=misfit)

    # Spikes and steps have tests of their own, and would make every shape around them look odd.
    smooth = bridged(series - cycle, known) - spikes
    smooth += cycle - lasting_steps(smooth)[0]
    window = _long_window(period, len(series))
    shape, analogues = rarity(smooth, _bridgeable(known, window), window, norm)
    fixed = bool(cycle.any())
    if period and analogues is not None and _fit_better(analogues, smooth, cycle):
        cycle, fixed = analogues.cycle(smooth, np.arange(len(series))), False

    # Where the pace varies, some part of every cycle fits badly, and that is normal.
    level = _level(sensor._replace(norm=norm if fixed else norm.over(period)), cycle)
    findings = [level, jump := _jump(sensor, errors), _stuck(readings, level)]
    if direction:
        return findings
    # Rows that are plainly off their level would mark every wide window that touches them.
    masked = np.where(level.evidence > _CLEAR_EVIDENCE, np.nan, 0.0)
    # Sizes are skewed, which would pass for evidence. Their roots are close to normal.
    sizes = np.sqrt(np.abs(errors + masked) * jump.spread)
    noise = scan(sizes, norm.over(window), single_rows=False)[0]
    findings.append(jump._replace(test=Test.NOISE, evidence=_CHANGE_WEIGHT * noise))
    plain = np.max([finding.evidence for finding in (level, *related)], axis=0)
    shape = _unless_explained(shape, plain, window)
    findings.append(level._replace(test=Test.SHAPE, evidence=shape))
    if period and pulse_period(series):  # A baseline that wanders would drown a pulse's shape.
        steady = smooth - uniform_filter1d(smooth, round(period / 2))
        np.maximum(shape, rarity(steady, _bridgeable(known, window), window, norm)[0], out=shape)
    discords = []
    for short in _NOVEL_WINDOWS:
        usable = _bridgeable(known, short)
        novel, discord = novelty(smooth, usable, short, norm.over(period), sample_size)
        np.maximum(shape, _unless_explained(novel, plain, short), out=shape)
        discords += [discord] if discord else []
    _raise_discords(discords, findings, known)
    shape *= known
    return findings


def gross_values(series: Floats, norm: Norm) -> Bools:
    """Readings so far from their baseline that they would spoil what is expected around them."""
    known = np.isfinite(series)
    sizes = np.abs(series - expected_level(bridged(series, known)))
    return sizes > _GROSS * max(norm.spread(sizes[known]), norm.floor)


def relation_findings(sensor: Sensor, implied: Floats) -> list[Finding]:
    """Judge a sensor by what the other sensors imply."""
    residuals = sensor.series - implied
    if not np.isfinite(residuals).any():
        return []
    findings = _level(sensor, implied), _jump(sensor, interpolation_errors(residuals))
    return [finding._replace(test=Test.RELATION) for finding in findings]


def _level(sensor: Sensor, explained: Floats) -> Finding:
    """Runs of rows that lie off the baseline, once what is `explained` is taken out."""
    residuals = sensor.series - explained
    level = expected_level(bridged(residuals, np.isfinite(residuals)))
    expected = np.where(np.isfinite(explained), explained + level, sensor.series)
    evidence, unit = scan(residuals - level, sensor.norm, direction=sensor.direction)
    return Finding(Test.LEVEL, evidence, expected, unit)


def _jump(sensor: Sensor, errors: Floats) -> Finding:
    """Single rows that the rows beside them fail to predict."""
    series, norm, direction = sensor
    sizes, known = np.fmax(np.abs(errors), 0.0), np.isfinite(errors)
    unit = max(norm.spread(sizes[known]) if known.any() else 0.0, norm.floor)
    evidence = _CHANGE_WEIGHT * discounted(sizes / unit, known.sum() / 2)
    if direction:
        # The row beside a drop is above its guess too, but only a spike is above both neighbours.
        rises = direction * np.diff(series, prepend=np.nan, append=np.nan)
        evidence *= np.minimum(rises[:-1], -rises[1:]) > sizes / 2
    return Finding(Test.JUMP, evidence, np.where(known, series - errors, series), unit)


def _raise_discords(discords: list[Discord], findings: list[Finding], known: Bools) -> None:
    """Lift each discord, in the last finding, over evidence that recurs but not over lone faults.

    Only its strangest row is raised, so that a discord that came by chance costs little.
    """
    if not discords:
        return
    evidence = np.array([finding.evidence for finding in findings]) * known
    ceiling = _OVER_RECURRING * third_peak(evidence.max(axis=0))
    for rows, raised in discords:
        strangest = rows.start + evidence[:, rows].sum(axis=0).argmax()
        shape = findings[-1].evidence
        shape[strangest] = max(shape[strangest], ceiling * np.tanh(raised / max(ceiling, 1.0)))


def _unless_explained(shape: Floats, plain: Floats, window: int) -> Floats:
    """Keep an odd shape from alarming where `plain` evidence in the same window accounts for it.

    That evidence marks the very rows at fault, and the shape would mark those around them too.
    """
    if plain.max() <= _CLEAR_EVIDENCE:
        return shape
    cause, peak = (maximum_filter1d(each, window + 1) for each in (plain, shape))
    # Rows near an end have the evidence of the last window that fits, so they have its cause too.
    reach = min(window * 3 // 4, (len(shape) - 1) // 2)
    cause = np.maximum(cause, cause[np.arange(len(shape)).clip(reach, len(shape) - 1 - reach)])
    explained = np.flatnonzero((cause > _CLEAR_EVIDENCE) & (cause > _EXPLAINING_SHARE * peak))
    shape[explained] = _MOST_EXPLAINED * np.tanh(shape[explained] / _MOST_EXPLAINED)
    return shape


def _long_window(period: float, length: int) -> int:
    shortest, longest = _CYCLE_WINDOWS
    window = period * np.ceil(shortest / period) if 0 < period <= longest else _APERIODIC_WINDOW
    return max(_LEAST_WINDOW, min(round(window), length // 8))


def _bridgeable(known: Bools, window: int) -> Bools:
    """The known rows, and those in gaps that are too short to change the shape of a window."""
    return known if known.all() else known | (_run_lengths(known) <= max(1, window // 32))


def _fit_better(analogues: Analogues, series: Floats, cycle: Floats) -> bool:
    """Whether the analogues follow a series clearly better than its fixed cycle does."""
    span = 2 * analogues.window
    starts = scattered(len(series) - span, _STRETCHES_COMPARED)
    rows = (starts[:, None] + np.arange(span)).ravel()

    def unexplained(expected: Floats) -> float:
        residuals = (series[rows] - expected).reshape(-1, span)
        return misfit((residuals - residuals.mean(axis=1, keepdims=True)).ravel())

    return unexplained(analogues.cycle(series, rows)) < 0.85 * unexplained(cycle[rows])


def _lone_spikes(errors: Floats, norm: Norm) -> Floats:
    """The height of each rare spike of one row, which would make the shape around it look odd."""
    sizes, heights = np.fmax(np.abs(errors), 0.0), np.zeros(len(errors))
    large = np.flatnonzero(sizes > 5 * max(norm.spread(sizes), norm.floor))
    beside = sizes[(large[:, None] + np.array([-2, -1, 1, 2])).clip(0, len(sizes) - 1)]
    lone = large[sizes[large] > 2 * beside.max(axis=1)]
    if len(lone) <= max(1, len(errors) / _ROWS_PER_SPIKE):
        heights[lone] = errors[lone]
    return heights


def _stuck(readings: Floats, level: Finding) -> Finding:
    """Each row of a run is judged by the whole run's length, against a typical stretch's runs."""
    known, evidence = np.isfinite(readings), np.zeros(len(readings))
    column, count = readings[known, None], int(known.sum())
    runs = RunLengths.learn(column, np.arange(count), most=count, parts=min(16, 1 + count // 16))
    evidence[known] = runs.evidence(column, _run_lengths(column[:, 0])[:, None])[:, 0]
    # A plainly stuck sensor is also off its level, and being stuck is the reason for that.
    np.maximum(evidence, level.evidence, out=evidence, where=evidence > PLAINLY_STUCK)
    return level._replace(test=Test.STUCK, evidence=evidence)


def _run_lengths(values: Floats | Bools) -> Ints:
    lengths = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    return np.repeat(lengths, lengths)
