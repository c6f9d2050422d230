"""The tests that hindsight puts to one sensor, all reported in normal deviations."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from tocsin._types import Bools, Floats, Ints
from tocsin.detectors.base import Basis, Symptom
from tocsin.series.base import baseline, bridged, discounted, misfit, quantile, spread
from tocsin.series.hindsight._analogues import find_analogues
from tocsin.series.hindsight._expectations import interpolation_errors, usual_cycle
from tocsin.series.hindsight._scan import scan

_BASELINE_ROWS = 2048
_APERIODIC_WINDOW = 64
_LEAST_WINDOW = 24
_LEAST_CYCLES = 4
_CLEAR_EVIDENCE = 6.0
# Row-to-row changes have longer tails than levels do, in most real sensors.
_CHANGE_WEIGHT = 0.85


class Finding(NamedTuple):
    """One test's verdict on every row, with the value it expected and the usual error of that."""

    evidence: Floats
    expected: Floats
    spread: float
    symptom: Symptom = Symptom.VALUE
    statistic: str = ""
    basis: Basis = Basis.OWN


def own_findings(series: Floats, period: float | None) -> Iterator[Finding]:
    """Judge a standardised sensor by its own past and future."""
    known = np.isfinite(series)
    if not known.any():
        return
    floor, cycle, window = _least_spread(series[known]), np.zeros(len(series)), _APERIODIC_WINDOW
    if period is not None and known.sum() < _LEAST_CYCLES * period:
        period = None
    if period is not None:
        cycle, window = usual_cycle(series, period), round(period * np.ceil(_LEAST_WINDOW / period))
    filled = cycle + bridged(series - cycle, known)
    usable = known | (_run_lengths(known) <= max(1, window // 32))
    filled -= _lone_spikes(filled - cycle, window, floor)
    analogues = find_analogues(filled, usable, window, floor)
    if period is not None and analogues is not None:
        drifting, fixed = (_unexplained(series - c, window) for c in (analogues.swing, cycle))
        cycle = analogues.swing if drifting < 0.85 * fixed else cycle

    errors = interpolation_errors(series - cycle)
    if period is not None:
        errors = min(errors, interpolation_errors(series), key=misfit)
    level, *others = _findings(series, cycle, errors, floor)
    yield from (level, *others)
    stuck = np.zeros(len(series))
    stuck[known] = _stuck(series[known])
    # A plainly stuck sensor is also off its level, and being stuck is the reason for that.
    stuck = np.where(stuck > 5, np.maximum(stuck, level.evidence), stuck)
    yield level._replace(evidence=stuck, symptom=Symptom.STUCK)
    if analogues is not None:
        expected = np.where(np.isfinite(analogues.swing), analogues.swing + analogues.level, filled)
        yield Finding(analogues.evidence * known, expected, level.spread, Symptom.UNUSUAL, "shape")


def relation_findings(series: Floats, predicted: Floats) -> Iterator[Finding]:
    """Judge a standardised sensor by what the other sensors imply."""
    residuals = series - predicted
    if np.isfinite(residuals).any():
        floor = _least_spread(series[np.isfinite(series)])
        for finding in _findings(series, predicted, interpolation_errors(residuals), floor):
            yield finding._replace(symptom=Symptom.VALUE, statistic="", basis=Basis.OTHERS)


def _findings(series: Floats, explained: Floats, errors: Floats, floor: float) -> list[Finding]:
    """Tests of the level and the size of what is left unexplained, and of its sudden changes."""
    residuals = series - explained
    drift = baseline(bridged(residuals, np.isfinite(residuals)), _BASELINE_ROWS)
    expected = np.where(np.isfinite(explained), explained + drift, series)
    residuals -= drift
    evidence, unit = scan(residuals, floor)
    # Rows that are plainly off their level would mark every wide window that touches them.
    masked = np.where(evidence > _CLEAR_EVIDENCE, np.nan, 0.0)
    # Sizes are skewed, which would pass for evidence. Their roots are close to normal.
    swings = scan(np.sqrt(np.abs(residuals) * unit) + masked, floor, single_rows=False)[0]
    findings = [
        Finding(evidence, expected, unit),
        Finding(swings, expected, unit, Symptom.UNUSUAL, "spread"),
    ]
    sizes = np.abs(errors)
    if (known := np.isfinite(sizes)).any():
        unit, guessed = max(spread(sizes[known]), floor), series - np.nan_to_num(errors)
        jumps = discounted(np.nan_to_num(sizes) / unit, known.sum() / 2)
        noise = scan(sizes + masked, floor, single_rows=False)[0]
        findings.append(Finding(_CHANGE_WEIGHT * jumps, guessed, unit, Symptom.JUMP))
        findings.append(Finding(_CHANGE_WEIGHT * noise, guessed, unit, Symptom.UNUSUAL, "noise"))
    return findings


def _lone_spikes(series: Floats, window: int, floor: float) -> Floats:
    """The height of each rare spike of one row, which would make the shape around it look odd."""
    errors = np.nan_to_num(interpolation_errors(series))
    sizes = np.abs(errors)
    beside = maximum_filter1d(sizes, 2)[np.arange(len(sizes)) - 1]
    beside = np.maximum(beside, np.roll(beside, -3))
    lone = sizes > np.maximum(5 * max(spread(sizes), floor), 2 * beside)
    return errors * lone * (lone.sum() <= max(1, len(series) / (4 * window)))


def _stuck(readings: Floats) -> Floats:
    """How much longer a value is held than the longest hold of a typical stretch."""
    held = _run_lengths(readings)
    stretches = np.array_split(held, int(np.clip(len(held) // 16, 1, 16)))
    usual = np.median([stretch.max() for stretch in stretches])
    return 2.5 * np.sqrt(np.maximum(held / usual - 1, 0.0))


def _run_lengths(values: Floats | Bools) -> Ints:
    run = np.cumsum(np.r_[False, values[1:] != values[:-1]])
    return np.bincount(run)[run]


def _least_spread(readings: Floats) -> float:
    """Without noise, errors of a hundredth of a typical step would pass for anomalies."""
    steps = np.abs(np.diff(readings, prepend=readings[0]))
    return max(0.01 * float(np.minimum(steps, quantile(steps, 0.99)).mean()), 1e-6)


def _unexplained(residuals: Floats, window: int) -> float:
    known = np.isfinite(residuals)
    return misfit(residuals - baseline(bridged(residuals, known), max(128, 2 * window)))
