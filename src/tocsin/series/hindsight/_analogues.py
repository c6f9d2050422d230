"""Compare each window of a series with the windows most like it (Lorenz 1969).

A shape can be strange in two ways. It is *novel* if no other window is like it, which finds a
subtle anomaly that happens once. It is *rare* if a small sample of windows seldom holds one like it
(Sugiyama and Borgwardt 2013), which also finds an anomaly that recurs. Both search samples of a
bounded size, so the time is linear in the rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d, minimum_filter1d

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import nearest_windows
from tocsin.series.base import whole_windows
from tocsin.series.hindsight._robust import Norm, discounted, quantile

_LEAST_WINDOWS = 4
# How many of the windows that are judged hold each row.
_NOVEL_OVERLAP, _RARE_OVERLAP = 4, 8
_SAMPLES, _SAMPLE_SIZE = 32, 32
_ANALOGUES = 4
# No spread of distances is taken to be under this share of the usual distance.
_LEAST_SPREAD = 0.05
# Taking the least of several windows lowers their evidence. These put it on the other tests' scale.
_NOVEL_WEIGHT, _RARE_WEIGHT = 1.25, 1.5
_SOFTNESS = 5.0
# The top discord's evidence is raised by this power of its lead over the third, past a lead that
# chance can give, and up to a ceiling that leaves gross faults on top.
_LEAD_POWER, _CHANCE_LEAD, _MOST_RAISED = 12, 1.05, 25.0
# Peaks this many rows apart are separate events.
_EVENT_ROWS = 256


class Analogues(NamedTuple):
    """Where the windows at `starts` have their nearest windows: one row for each of those."""

    window: int
    starts: Ints
    nearest: Ints

    def cycle(self, series: Floats, rows: Ints) -> Floats:
        """What the analogues did at these rows, about their mean. NaN where there are none.

        Unlike a fixed period, this follows cycles that vary in length, such as heartbeats.
        """
        sums = np.r_[0.0, np.cumsum(series)] / self.window
        around = np.searchsorted((self.starts[:-1] + self.starts[1:] + self.window) / 2, rows)
        offsets = rows - self.starts[around]
        values = series.take(self.nearest[:, around] + offsets, mode="clip")
        values -= (sums[self.nearest + self.window] - sums[self.nearest])[:, around]
        trimmed = (values.sum(axis=0) - values.min(axis=0) - values.max(axis=0)) / (_ANALOGUES - 2)
        return np.where((offsets >= 0) & (offsets < 1.25 * self.window), trimmed, np.nan)


class Discord(NamedTuple):
    """The most novel window of a series, and its evidence, raised by its lead over the others."""

    rows: slice
    evidence: float


def novelty(
    series: Floats, usable: Bools, window: int, norm: Norm, sample_size: int
) -> tuple[Floats, Discord | None]:
    """Each row's evidence from the distance between its windows and their nearest neighbours."""
    starts, sample = _windows(usable, window, _NOVEL_OVERLAP, sample_size)
    if not len(starts):
        return np.zeros(len(series)), None
    distance = nearest_windows(series, window, starts, sample[None])[0][0]
    usual, stride = quantile(distance, 0.5), window // _NOVEL_OVERLAP
    unit = norm.spread(np.abs(distance - usual), _NOVEL_OVERLAP, stride)
    unit = max(unit, _LEAST_SPREAD * usual, norm.floor)
    # The windows on both sides must agree, which keeps the evidence close to its cause.
    distance = minimum_filter1d(distance, 3)
    excess = np.maximum(distance - usual, 0.0) / unit
    evidence = _NOVEL_WEIGHT * discounted(excess, 2 * len(starts) / _NOVEL_OVERLAP)

    # A real series has many odd corners. One that stands well above the rest means far more.
    top, third = int(distance.argmax()), third_peak(distance, stride)
    lead = distance[top] / (_CHANCE_LEAD * max(third, usual + unit))
    raised = _MOST_RAISED * np.tanh(evidence[top] * min(lead, 2.0) ** _LEAD_POWER / _MOST_RAISED)
    discord = Discord(slice(starts[top], starts[top] + window), float(raised)) if lead > 1 else None
    return np.interp(np.arange(len(series)), starts + window / 2, evidence), discord


def rarity(
    series: Floats, usable: Bools, window: int, norm: Norm
) -> tuple[Floats, Analogues | None]:
    """Each row's evidence from the mean distance to the nearest window of each small sample."""
    starts, sample = _windows(usable, window, _RARE_OVERLAP, _SAMPLES * _SAMPLE_SIZE)
    if len(sample) < _ANALOGUES * _SAMPLE_SIZE:
        return np.zeros(len(series)), None
    samples = sample[: len(sample) // _SAMPLE_SIZE * _SAMPLE_SIZE].reshape(-1, _SAMPLE_SIZE)
    distances, nearest = nearest_windows(series, window, starts, samples)
    distance = distances.mean(axis=0)
    usual = quantile(distance, 0.5)
    # Distances are skewed, so their spread is measured on the side that alarms.
    unit = max(quantile(distance, 0.84) - usual, _LEAST_SPREAD * usual, norm.floor)
    if norm.intermittent:
        unit = max(unit, norm.spread(distance - usual, _RARE_OVERLAP, window // _RARE_OVERLAP))
    # A soft minimum over the windows that hold a row: one ordinary window all but clears it.
    softened = (np.maximum(distance - usual, 0.0) / unit + _SOFTNESS) ** -2
    excess = (
        convolve1d(softened, np.ones(_RARE_OVERLAP + 1) / (_RARE_OVERLAP + 1)) ** -0.5 - _SOFTNESS
    )
    evidence = _RARE_WEIGHT * discounted(excess, 2 * len(starts) / _RARE_OVERLAP)
    nearest = np.take_along_axis(nearest, np.argsort(distances, axis=0)[:_ANALOGUES], axis=0)
    at_rows = np.interp(np.arange(len(series)), starts + window / 2, evidence)
    return at_rows, Analogues(window, starts, nearest)


def _windows(usable: Bools, window: int, overlap: int, most: int) -> tuple[Ints, Ints]:
    """Where evenly spaced windows start, and a random sample of all. None of either if too few."""
    whole = np.flatnonzero(whole_windows(usable, window))
    if len(whole) < _LEAST_WINDOWS * window:
        return whole[:0], whole[:0]
    sample = np.random.default_rng(0).choice(whole, min(len(whole), most), replace=False)
    return whole[:: window // overlap], sample


def third_peak(values: Floats, stride: int = 1) -> float:
    """The highest value outside the two highest events. There is one for every `stride` rows."""
    rest, apart = values.copy(), _EVENT_ROWS // stride
    for _ in range(2):
        peak = int(rest.argmax())
        rest[max(0, peak - apart) : peak + apart + 1] = 0.0
    return float(rest.max())
