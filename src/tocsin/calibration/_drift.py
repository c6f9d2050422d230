"""Compare recent rows with those at calibration, and tell a stale model from a fault.

When the normal state moves, all scores slide together, so near misses grow faster than alarms.
A fault adds a separate group of rows, far past the threshold, or silences a sensor.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betainc

from tocsin._plain import Record
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration._in_time import burst_length
from tocsin.calibration._rules import Calibration
from tocsin.calibration._runs import PLAINLY_STUCK, RunLengths
from tocsin.kernels import held_for
from tocsin.registry import part

# From the least to the most urgent.
VERDICTS = ("unknown", "steady", "stale", "broken")
LEAST_ROWS = 100
WINDOW = 1_000

_LENGTHS = (LEAST_ROWS, 250, 500, WINDOW)
_MOST_CELLS = 2**21
_MOST_STRETCHES = 32
_LEAST_BLOCKS = 8
# In deviations. A gross value counts as this much, so that a few cannot move a mean.
_CLIP = 10.0
# A column that never varied would otherwise move by infinitely many spreads.
_LARGEST_MOVE = 1e6
# A move must be this many standard errors, and also large enough to matter.
_ERRORS = 5.0
_LEAST_SHIFT = 0.5
_LEAST_P_SHIFT = 0.1
_UNIFORM_SPREAD = 12**-0.5
# Alarms are in excess at this many times the expected rate, and this unlikely by chance.
_EXCESS = 2.0
_CHANCE = 1e-4
# Near misses are a band of p-values ten times as wide as the alarms', within these bounds.
_NEAR_MISSES = (0.05, 0.25)
_MORE_MISSING = 0.25
# An alarm among this many of the last rows may belong to a fault that is still open.
_LATEST = 20


@dataclass(frozen=True)
class Drift(Record):
    """The verdict on the last `rows` rows. `shift` is the largest move of a column, in spreads.

    For a fleet it is that of the most urgent `machine`, with every machine's under `machines`.
    """

    verdict: str
    rows: int
    alarm_rate: float | None
    mean_p_value: float | None
    columns: list[str]
    findings: list[str]
    alarming: bool
    shift: float = 0.0
    machine: str | None = None
    machines: dict[str, "Drift"] | None = None

    @classmethod
    def unknown(cls, rows: int) -> Self:
        return cls("unknown", rows, None, None, [], [], alarming=False)

    @property
    def urgency(self) -> tuple[int, float, float]:
        return VERDICTS.index(self.verdict), self.shift, self.alarm_rate or 0.0


class Recent(NamedTuple):
    """Scored rows in arrival order. A row that was not fully scored has a p-value of NaN."""

    values: Floats
    p_values: Floats
    alarms: Bools


class _Move(NamedTuple):
    spreads: float
    column: str
    now: float
    before: float

    def __str__(self) -> str:
        return f"{self.column} averages {self.now:.5g}, and was {self.before:.5g}"


@part("drift_reference")
@dataclass(frozen=True)
class Reference:
    """What the features and their scores looked like at calibration.

    Means are of standardised and clipped values. `wander` has a row for each window length: the
    variance of a window's mean beyond that of independent rows. Its last column is the p-value's.
    """

    rows: int
    centre: Floats
    spread: Floats
    means: Floats
    wander: Floats
    missing: Floats
    runs: RunLengths
    mean_p_value: float
    alarm_rate: float
    burst: float

    @classmethod
    def learn(cls, values: Floats, scores: Floats, calibration: Calibration) -> Self:
        """From normal rows in their order. A row that was not scored has a score of NaN."""
        known = scores[~np.isnan(scores)]
        rate = max(float(calibration.alarms(known).mean()), calibration.rate or 1 / len(known))
        if calibration.interval is not None:
            rate = max(rate, calibration.interval[1])
        rows = _stretches(len(values), values.shape[1])
        values, scores = values[rows], scores[rows]
        centre, spread = _centre_and_spread(values)
        p_values = np.where(np.isnan(scores), np.nan, calibration.p_values(scores))
        points = np.c_[_standardised(values, centre, spread), p_values / _UNIFORM_SPREAD]
        means = _means(points)
        return cls(
            rows=len(values),
            centre=centre,
            spread=spread,
            means=means[:-1],
            wander=np.array([_wander(points - means, length) for length in _LENGTHS]),
            missing=np.isnan(values).mean(axis=0),
            runs=RunLengths.learn(_gaps_as_values(values), np.arange(len(values)), most=WINDOW),
            mean_p_value=float(means[-1] * _UNIFORM_SPREAD),
            alarm_rate=rate,
            burst=burst_length(known, rate) if len(known) >= LEAST_ROWS else 1.0,
        )

    def check(self, recent: Recent, names: Sequence[str], exempt: Collection[str] = ()) -> Drift:
        """The verdict on `recent`, with findings on the features `names`, less those `exempt`."""
        count = len(recent.alarms)
        if count < LEAST_ROWS:
            return Drift.unknown(count)
        wander = self.wander[np.searchsorted(_LENGTHS, count, side="right") - 1]
        limits = _ERRORS * np.sqrt(1 / count + 1 / self.rows + wander)
        dead = dict(self._dead_columns(recent.values, names))
        dead = {name: finding for name, finding in dead.items() if name not in exempt}
        moved = [
            move
            for move in self._moves(recent.values, limits[:-1], names)
            if move.column not in dead and move.column not in exempt
        ]
        findings = list(dead.values())
        if excess := self._alarms_in_excess(recent.alarms):
            findings.append(
                f"{recent.alarms.mean():.1%} of rows alarm, where up to "
                f"{100 * self.alarm_rate:.2g}% were expected"
            )
        p_values = recent.p_values[~np.isnan(recent.p_values)]
        if slide := self._slide(recent, wander[-1]):
            findings.append(slide)
        findings += map(str, moved)
        verdict = "stale" if findings else "steady"
        if dead or (excess and self._alarms_stand_apart(recent)):
            verdict = "broken"
        # A fault that grew slowly leaves as many near misses as a drift does.
        if findings and recent.alarms[-_LATEST:].mean() > (1 + self.alarm_rate) / 2:
            verdict = "broken"
        return Drift(
            verdict=verdict,
            rows=count,
            alarm_rate=float(recent.alarms.mean()),
            mean_p_value=float(p_values.mean()) if len(p_values) else None,
            columns=[*dead, *(move.column for move in moved)],
            findings=findings,
            alarming=excess or bool(recent.alarms[-_LATEST:].any()),
            shift=moved[0].spreads if moved else 0.0,
        )

    def _dead_columns(self, values: Floats, names: Sequence[str]) -> Iterator[tuple[str, str]]:
        missing, filled = np.isnan(values).mean(axis=0), _gaps_as_values(values)
        rests = held_for(filled, len(filled) - 1, len(filled))[0]
        silent = (self.runs.evidence(filled[-1], rests) > PLAINLY_STUCK) & (2 * rests >= LEAST_ROWS)
        for at in np.flatnonzero(silent | (missing > self.missing + _MORE_MISSING)).tolist():
            name, last = names[at], values[-1, at]
            if not silent[at]:
                yield name, f"{name} is missing in {missing[at]:.0%} of rows"
            elif np.isnan(last):
                yield name, f"{name} has been missing for {rests[at]:,} rows"
            elif self.spread[at] > 0:
                yield name, f"{name} has been stuck at {last:.6g} for {rests[at]:,} rows"

    def _moves(self, values: Floats, limits: Floats, names: Sequence[str]) -> list[_Move]:
        """The largest first. Clipped values say whether a column moved, and raw ones how far."""
        points = _standardised(values, self.centre, self.spread)
        shifts, latest = (_means(own - self.means) for own in (points, _last_quarter(points)))
        lasting = latest * np.sign(shifts) > _LEAST_SHIFT
        moved = lasting & (np.abs(shifts) > np.maximum(limits, _LEAST_SHIFT))
        means = _centre_and_spread(values)[0]
        sizes = np.abs(_standardised(means, self.centre, self.spread, _LARGEST_MOVE))
        moves = (
            _Move(float(sizes[at]), names[at], means[at], self.centre[at])
            for at in np.flatnonzero(moved).tolist()
        )
        return sorted(moves, key=lambda move: -move.spreads)

    def _alarms_in_excess(self, alarms: Bools) -> bool:
        count, rate = int(alarms.sum()), self.alarm_rate
        if count <= min(_EXCESS * rate, (1 + rate) / 2) * len(alarms):
            return False
        # Bursts of geometric length multiply the variance of a count by 2 × mean − 1.
        variance = 2 * self.burst - 1
        return bool(betainc(count / variance, (len(alarms) - count) / variance + 1, rate) < _CHANCE)

    def _alarms_stand_apart(self, recent: Recent) -> bool:
        quiet = recent.p_values[~recent.alarms & ~np.isnan(recent.p_values)]
        band = np.clip(10 * self.alarm_rate, *_NEAR_MISSES)
        near = (quiet <= self.alarm_rate + band).sum() - band * len(quiet)
        return bool(recent.alarms.sum() - self.alarm_rate * len(recent.alarms) > near)

    def _slide(self, recent: Recent, wander: float) -> str | None:
        """Whether the rows that do not alarm have moved too, and have not come back."""
        quiet = recent.p_values[~recent.alarms & ~np.isnan(recent.p_values)]
        if len(quiet) < LEAST_ROWS // 2:
            return None
        error = _UNIFORM_SPREAD * np.sqrt(1 / len(quiet) + 1 / self.rows + wander)
        # Training rows score lower than unseen ones, whose p-values average one half.
        low, high = sorted((self.mean_p_value, 0.5))
        high += self.alarm_rate / 2
        mean, latest = quiet.mean(), _last_quarter(quiet).mean()
        limit = max(_ERRORS * error, _LEAST_P_SHIFT)
        if mean < low - limit and latest < low - _LEAST_P_SHIFT:
            return f"ordinary rows score higher (mean p-value {mean:.2f}, expected {low:.2f})"
        if mean > high + limit and latest > high + _LEAST_P_SHIFT:
            return f"ordinary rows score lower (mean p-value {mean:.2f}, expected {high:.2f})"
        return None


def _stretches(length: int, width: int) -> Ints:
    """A bounded sample in unbroken stretches, which keep a series' slow movements."""
    count = int(np.clip(_MOST_CELLS // (width * WINDOW), 1, _MOST_STRETCHES))
    if length <= count * WINDOW:
        return np.arange(length)
    starts = np.linspace(length - WINDOW, 0, count).astype(np.int64)[::-1]
    return (starts[:, None] + np.arange(WINDOW)).ravel()


def _centre_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Computed in units of each column's largest value, so that no square overflows."""
    unit = np.fmax.reduce(np.abs(values), initial=np.finfo(float).tiny)
    centre = _means(values / unit)
    return centre * unit, np.sqrt(_means((values / unit - centre) ** 2)) * unit


def _standardised(values: Floats, centre: Floats, spread: Floats, clip: float = _CLIP) -> Floats:
    with np.errstate(over="ignore"):
        points = (values - centre) / np.maximum(spread, 1e-9 * np.abs(centre) + 1e-300)
    return points.clip(-clip, clip)


def _means(values: Floats) -> Floats:
    """Along the first axis, without the NaNs. Zero where there is nothing else."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _wander(deviations: Floats, length: int) -> Floats:
    """A history too short for blocks of `length` is judged by shorter ones, which vary more."""
    length = max(1, min(length, len(deviations) // _LEAST_BLOCKS))
    blocks = deviations[: len(deviations) // length * length]
    means = _means(blocks.reshape(-1, length, blocks.shape[1]).swapaxes(0, 1))
    # Half as much again as independent rows give is still within chance, with so few blocks.
    return np.maximum((means**2).mean(axis=0) - 1.5 / length, 0.0)


def _gaps_as_values(values: Floats) -> Floats:
    """A run of missing values is then judged as a run of any other value is."""
    return np.where(np.isnan(values), np.inf, values)


def _last_quarter(values: Floats) -> Floats:
    return values[-(len(values) // 4) :]
