"""Which machine and column moved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from tocsin._feedback import counted, listing, notice
from tocsin._types import Bools, Floats, Ints
from tocsin.diagnosis._episode import LATE_START, Episode, onset
from tocsin.diagnosis._findings import Diagnosis, Suspicion, Trace, from_to
from tocsin.diagnosis._outlook import FEWEST_ROWS, Outlook, quantile
from tocsin.diagnosis._ranking import Departure, Ranked, rank
from tocsin.diagnosis._scan import scan
from tocsin.errors import TocsinError

# Once one suspect stands out, weaker ones follow: with this many usual peaks and this share of its
# score, on so many machines.
_WEAK_PEAKS, _WEAK_SCORE, _FEW_MACHINES = 1.3, 0.25, 4
# The sizes, in spreads, that rank a machine and a single column that stopped sending.
_SILENT_MACHINE, _SILENT_COLUMN = 30.0, 6.0


@dataclass(frozen=True)
class _Record:
    """One machine's readings in time order, with the increases of its `counters` in their place.

    The first `known` rows are the reference, and those from `first` on are the episode.
    """

    name: str
    times: Floats
    values: Floats
    counters: Bools
    known: int
    first: int

    @cached_property
    def step(self) -> float:
        return float(np.median(np.diff(np.unique(self.times))))


@dataclass(frozen=True)
class _Excursion:
    """`observed` is NaN if the column fell silent."""

    departure: Departure
    stands_out: bool
    observed: float
    expected: float
    machine: _Record
    column: int


def diagnose_machines(
    episode: Episode,
    machines: Mapping[str, Ints],
    columns: Sequence[str],
    values: Floats,
    depends: Mapping[str, Sequence[str]],
) -> Diagnosis:
    """`machines` has the rows of each by name, or of a single one named ""."""
    named = "" not in machines or len(machines) > 1
    judged = _with_reference(episode, machines, values)
    resolution = np.array([_resolution(column) for column in values.T])
    moves = []
    for machine in judged:
        moves += _moves(machine, columns, resolution, episode, len(judged) * len(columns))
        moves += _silences(machine, columns, episode)
    step = float(np.median([machine.step for machine in judged]))
    moves = moves if any(move.stands_out for move in moves) else []
    ranked = _listed(moves, rank([move.departure for move in moves], depends, step))
    movers = Counter(move.column for move in moves if move.stands_out)
    findings = [_finding(moves[one.index], one, movers, episode, named=named) for one in ranked]
    rows = int(np.median([machine.first for machine in judged]))
    verdict = "Nothing stands out: no column moved much further than it did before the start."
    if findings:
        verdict = f"The likeliest suspect is {findings[0].name}."
    compared = (
        f"Compared {counted(len(columns), 'column')}"
        + f" of {counted(len(judged), 'machine')}" * named
        + f" from {episode.shown(episode.start)} to {episode.shown(episode.end)} with the "
        f"{counted(rows, 'row')} before."
    )
    return Diagnosis(episode, ["machine"] * named + ["column"], findings, verdict, compared)


def _listed(moves: list[_Excursion], ranked: list[Ranked]) -> list[Ranked]:
    """Those that stand out, and weaker ones on the first few machines."""
    machines = list(dict.fromkeys(moves[one.index].machine.name for one in ranked))[:_FEW_MACHINES]
    return [
        one
        for one in ranked
        if moves[one.index].stands_out
        or (moves[one.index].machine.name in machines and one.score > _WEAK_SCORE * ranked[0].score)
    ]


def _with_reference(
    episode: Episode, machines: Mapping[str, Ints], values: Floats
) -> list[_Record]:
    judged, unknown = [], []
    for name, rows in machines.items():
        rows = rows[episode.times[rows] <= episode.end]
        rows = rows[np.argsort(episode.times[rows], kind="stable")]
        times = episode.times[rows]
        first = int(np.searchsorted(times, episode.start))
        if first >= FEWEST_ROWS and times[first - 1] > times[0]:
            safe = np.searchsorted(times, episode.start - LATE_START * episode.dated)
            known = max(int(safe), first - first // 3)
            judged.append(
                _Record(name, times, *_as_rates(times, values[rows], known), known, first)
            )
        elif len(times) > first:
            unknown.append(name)
    if not judged:
        raise TocsinError(
            f"There are fewer than {FEWEST_ROWS} times before `start`, too few to compare with. "
            "Give about twenty."
        )
    if unknown:
        notice(f"Not judged, with under {FEWEST_ROWS} rows before the start: {listing(unknown)}.")
    return judged


def _as_rates(times: Floats, values: Floats, known: int) -> tuple[Floats, Bools]:
    """A total that only grows is judged by its increase in each row."""
    gains, waits = np.diff(values, axis=0, prepend=np.nan), np.diff(times, prepend=np.nan)
    rises, falls = (gains[:known] > 0).sum(axis=0), (gains[:known] < 0).sum(axis=0)
    counter = (rises > 0.9 * (known - 1)) & (falls <= known // 50) & (known >= 10)
    if not counter.any():
        return values, counter
    steps = np.where(waits > 0, waits / np.nanmedian(waits[waits > 0]), np.nan)
    restarted = values < -gains
    rates = np.where(restarted, np.nan, gains) / steps[:, None]
    return np.where(counter, rates, values), counter


def _resolution(column: Floats) -> float:
    """The smallest step that a column's readings take."""
    distinct = np.unique(column[:: max(1, len(column) // 100_000)])
    distinct = distinct[~np.isnan(distinct)]
    return float(np.diff(distinct).min(initial=1.0))


def _moves(
    machine: _Record, columns: Sequence[str], resolution: Floats, episode: Episode, series: int
) -> list[_Excursion]:
    times, values, known = machine.times, machine.values, machine.known
    if machine.first == len(times):
        return []
    outlook = Outlook.of(times, values, known, dated=episode.dated)
    found, moves = scan(outlook, known, machine.first, resolution, series), []
    enough = (~np.isnan(values[:known])).sum(axis=0) >= min(known, FEWEST_ROWS)
    for at in np.flatnonzero(enough & (found.peaks > _WEAK_PEAKS)).tolist():
        rows, shift = found.start[at] + np.arange(found.span[at]), found.shift[at]
        rows = rows[~np.isnan(outlook.beyond[rows, at])]
        moved = outlook.beyond[known : rows[-1] + 1, at] * np.sign(shift)
        since = known + onset(moved, min(abs(shift) / 2, 2 * found.peak[at]))
        rows = rows[rows >= since]
        observed, expected = (one[rows, at].mean() for one in (values, outlook.expected))
        departure = Departure(machine.name, columns[at], found.size[at], times[since])
        stands_out = found.peaks[at] > found.bar[at]
        moves.append(_Excursion(departure, stands_out, observed, expected, machine, at))
    return moves


def _silences(machine: _Record, columns: Sequence[str], episode: Episode) -> list[_Excursion]:
    """The columns that came until about the start, and then stopped for longer than ever before."""
    present, silent = ~np.isnan(machine.values), []
    waited = episode.end - np.where(present, machine.times[:, None], -np.inf).max(axis=0)
    for column in np.flatnonzero(waited > 2.5 * (step := machine.step)).tolist():
        times = machine.times[present[:, column]]
        if len(times) < FEWEST_ROWS or times[-1] < episode.start - max(LATE_START, 2 * step):
            continue
        if waited[column] > 2.5 * np.diff(times).max():
            silent.append((column, times[-1] + step))
    size = _SILENT_MACHINE if len(silent) == present.any(axis=0).sum() else _SILENT_COLUMN
    moves = []
    for at, since in silent:
        departure = Departure(machine.name, columns[at], size, since)
        usual = float(quantile(machine.values[: machine.known, at], 0.5))
        moves.append(_Excursion(departure, True, np.nan, usual, machine, at))
    return moves


def _finding(
    move: _Excursion, ranked: Ranked, movers: Counter[int], episode: Episode, *, named: bool
) -> Suspicion:
    machine, column = move.departure.machine, move.departure.column
    if np.isnan(move.observed):
        reason = f"Readings of {column} stopped."
    elif move.machine.counters[move.column]:
        reason = f"The increase of {column} in a row {from_to(move.expected, move.observed)}."
    else:
        reason = f"{column} {from_to(move.expected, move.observed)}."
    if ranked.explained_by is not None:
        reason += f" {machine} depends on {ranked.explained_by}, which moved too and may be why."
    elif not move.stands_out:
        reason += " That may be noise."
    elif others := movers[move.column] - 1:
        reason += f" It also moved on {counted(others, 'other machine')}."
    elif named:
        reason += " It moved on no other machine."
    return Suspicion(
        f"{column} of {machine}" if named else column,
        ({"machine": machine} if named else {}) | {"column": column},
        move.observed, move.expected, move.departure.since, ranked.score, reason,
        partial(_trace, move.machine, move.column, episode),
    )  # fmt: skip


def _trace(machine: _Record, column: int, episode: Episode) -> Trace:
    values = machine.values[:, [column]]
    outlook = Outlook.of(machine.times, values, machine.known, dated=episode.dated)
    band = outlook.expected[:, 0] + np.array([[-1.5], [1.5]]) * outlook.usual_peak()
    band[:, : machine.known] = np.nan
    return Trace(machine.times, values[:, 0], band)
