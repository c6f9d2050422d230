"""Whether dated rows are one series, a series for each machine, or separate records."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Floats, Ints
from tocsin.tables.parsing import as_levels, parse_numbers, present, runs_in_order
from tocsin.tables.schema._machines import MAX_MACHINES, By, by_columns, largest, machine_rows
from tocsin.tables.schema._names import named_like

_ROWS_JUDGED = 5_000
# Fewer rows show neither a pace nor a correlation.
_FEWEST_ROWS = 30
_LEAST_CORRELATION = 0.3
_CLOSE_CORRELATION = 0.7  # The row before then explains half of the variance.
_MANY = 24  # More levels than a state or a wind direction has.
_MOST_KEY_COLUMNS = 8


@dataclass(frozen=True)
class _Evidence:
    """What the first rows show, in time order.

    Attributes:
        regular: Most steps of the clock are near the usual one.
        timed: They are as even as a timer makes them, and people do not.
        batched: Rows share their time in groups of uneven size, as the lines of an order do.
        correlations: For each number, that with the row at the time before.
        least: A lower correlation could be chance.
        shuffled: The columns of levels that change from row to row, as the product in a ledger.
        explained: How many numbers one of those predicts better than the row before does.
        named: Whether a row tells whom or what it is about, among many.
    """

    regular: bool
    timed: bool
    batched: bool
    correlations: Floats
    least: float
    shuffled: int
    explained: int
    named: bool

    @classmethod
    def of(cls, frame: pd.DataFrame, roles: dict[str, str], times: Floats, rows: Ints) -> Self:
        rows = rows[~np.isnan(times[rows])]
        rows = rows[np.argsort(times[rows], kind="stable")]
        first, ranks, shuffled = frame.iloc[rows[:_ROWS_JUDGED]], {}, {}
        for name, role in roles.items():
            if role == "number":
                if (values := pd.Series(parse_numbers(first[name])[0])).nunique() > 1:
                    ranks[name] = values.rank()
            elif role in ("category", "entity"):
                codes = as_levels(first[name]).dictionary_encode().indices.to_numpy()
                if np.count_nonzero(np.diff(codes)) > len(codes) / 3:
                    shuffled[name] = codes
        numbers = pd.DataFrame(ranks, index=range(len(first)))
        _, starts, sizes = np.unique(times[rows[: len(first)]], True, return_counts=True)
        # A fast sensor with a coarse clock repeats each time about equally often.
        batched = len(starts) >= _FEWEST_ROWS and 1.5 < sizes.mean() < 2.5 * sizes.std()
        apart = numbers.iloc[starts] if batched else numbers
        correlations = np.array([_autocorrelation(apart[name]) for name in apart])
        by_level = [_share_explained(numbers, codes) for codes in shuffled.values()]
        best = np.max([np.zeros(len(ranks)), *by_level], axis=0)
        named = [roles[name] == "entity" or own.max() >= _MANY for name, own in shuffled.items()]
        texts = (first[name] for name, role in roles.items() if role == "text")
        named += [len(present(as_levels(text))) > len(first) / 2 for text in texts]
        return cls(
            regular=is_regular(times[rows]),
            timed=is_regular(times[rows], tolerance=0.1),
            batched=bool(batched),
            correlations=correlations,
            least=max(_LEAST_CORRELATION, 3 / np.sqrt(len(apart) + 1)),
            shuffled=len(shuffled),
            explained=int((best > np.maximum(correlations**2, 0.5)).sum()),
            named=any(named),
        )

    @property
    def following(self) -> int:
        """How many numbers correlate with the row before."""
        return int((self.correlations > self.least).sum())

    def is_series(self) -> bool:
        numbers = len(self.correlations)
        if self.timed and (self.following or not self.shuffled):
            return True
        if self.regular and not (self.shuffled and self.named):
            return self.following >= self.explained
        if self.named or self.batched or self.explained:
            # Neighbouring records are a little alike too, through the season or a shared order.
            closely = (self.correlations > max(self.least, _CLOSE_CORRELATION)).sum()
            return bool(2 * closely >= numbers + self.shuffled + self.named)
        return (2 if self.shuffled else 4) * self.following >= numbers + self.shuffled


def are_readings(frame: pd.DataFrame, roles: dict[str, str], times: Floats, by: By) -> bool:
    """Whether the rows keep a steady pace, or follow from one another. Records do neither."""
    machines = largest(machine_rows(frame, by))
    if len(machines[0]) < _FEWEST_ROWS:
        return True
    if not {"category", "entity"} & set(roles.values()) and is_regular(times[machines[0]]):
        return True  # The usual series, for which the columns need not be read.
    votes = [_Evidence.of(frame, roles, times, rows).is_series() for rows in machines]
    return 2 * sum(votes) >= len(votes)


def machine_columns(
    frame: pd.DataFrame, roles: dict[str, str], times: Floats, fixed: set[str]
) -> list[str]:
    """In a long export, the columns that tell apart its series. They are none of those `fixed`."""
    candidates = [
        name
        for name, role in roles.items()
        if name not in fixed
        if role in ("category", "entity") or (role == "number" and named_like(name, "machine"))
    ]
    if not {"number", "counter"} & set(roles.values()):
        return []
    # Where several would do, such as a metric and its unit, the finest names the series.
    counts = {name: len(as_levels(frame[name]).unique()) for name in candidates}
    most = min(MAX_MACHINES, len(frame) // _FEWEST_ROWS)
    for name in sorted(candidates, key=lambda name: -counts[name]):
        if 2 <= counts[name] <= most and _splits_into_series(frame, roles, times, name):
            return [name]
    names = [name for name in candidates if 2 <= counts[name] <= most][:_MOST_KEY_COLUMNS]
    if len(names) < 2 or _repeated(times) < 0.4 or len(key := _least_key(frame, names, times)) < 2:
        return []
    # The series of an export are about equally long, unlike the flights or products of a log.
    lengths = frame.groupby(key, observed=True, dropna=False).size()
    even = len(lengths) <= most and lengths.mean() >= lengths.max() / 2
    return key if even and _splits_into_series(frame, roles, times, key) else []


def _least_key(frame: pd.DataFrame, names: list[str], times: Floats) -> list[str]:
    """Those of `names`, such as host and metric, that are needed to leave one row at each time."""
    rows = np.argsort(times, kind="stable")[: 4 * _ROWS_JUDGED]
    codes = pd.DataFrame({name: pd.factorize(frame[name].iloc[rows])[0] for name in names})

    def machines(key: list[str]) -> float:
        """How many machines the key names, or infinity if they repeat their times."""
        groups = codes.groupby(key).ngroup()
        repeats = pd.DataFrame({"group": groups, "time": times[rows]}).duplicated().mean()
        return groups.max() + 1 if repeats <= 0.02 else np.inf

    if machines(names) == np.inf:
        return []
    while len(names) > 1:
        shorter = [[name for name in names if name != dropped] for dropped in reversed(names)]
        counts = [machines(key) for key in shorter]
        if min(counts) == np.inf:
            break
        names = shorter[np.argmin(counts)]
    return names


def is_regular(times: Floats, tolerance: float = 0.5, share: float = 0.6) -> bool:
    """Whether most steps are near the median. Of random arrivals, 35% are within half of it."""
    steps = np.diff(times[:: 1 if len(times) < 2 or times[0] <= times[-1] else -1][:100_000])
    steps = np.abs(steps[~np.isnan(steps)])
    if not len(steps) or not (step := np.median(steps)):
        return False
    return bool((np.abs(steps - step) <= tolerance * step).mean() >= share)


def _splits_into_series(frame: pd.DataFrame, roles: dict[str, str], times: Floats, by: By) -> bool:
    if len(frame) > 10 * _ROWS_JUDGED:  # Its first rows show a log, and the rest need not be read.
        first = largest(machine_rows(frame[: 4 * _ROWS_JUDGED], by))
        if all(_repeated(times[rows]) > 0.1 for rows in first[:1]):
            return False
    machines = machine_rows(frame, by)
    tried = [rows for rows in largest(machines) if len(rows) >= _FEWEST_ROWS]
    if len(tried) < 2 or not all(
        runs_in_order(times[rows]) and _repeated(times[rows]) <= 0.02 for rows in tried
    ):
        return False
    others = {name: role for name, role in roles.items() if name not in by_columns(by)}
    each = [_Evidence.of(frame, others, times, rows) for rows in tried]
    if 2 * sum(own.is_series() for own in each) < len(each):
        return False
    following = [2 * own.following > len(own.correlations) for own in each]
    if not all(own.regular or follows for own, follows in zip(each, following, strict=True)):
        return False
    # A shift or a mode also cuts a series into series, but those take turns.
    together = np.sort(np.concatenate(tried))
    if _repeated(times[together]) > 0.1 or _cover_the_same_span([times[rows] for rows in tried]):
        return True
    return all(following) and not _Evidence.of(frame, others, times, together).following


def _cover_the_same_span(clocks: list[Floats]) -> bool:
    """Whether the clocks are strictly regular, and fill their joint span more than once."""
    if not all(is_regular(times, 0.25, 0.8) for times in clocks):
        return False
    filled = sum(len(times) * np.nanmedian(np.abs(np.diff(times))) for times in clocks)
    joint = np.concatenate(clocks)
    return bool(filled >= 1.5 * (np.nanmax(joint) - np.nanmin(joint)))


def _repeated(times: Floats) -> float:
    times = times[~np.isnan(times)]
    return 1 - len(pd.unique(times)) / max(len(times), 1)


def _autocorrelation(values: pd.Series) -> float:
    centred = values.dropna().to_numpy() - values.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1.0))


def _share_explained(numbers: pd.DataFrame, codes: Ints) -> Floats:
    """Of each number's variance, by its level's mean, less what that many levels give by chance."""
    residuals = numbers - numbers.groupby(codes).transform("mean")
    freedom = (numbers.count() - len(np.unique(codes))).clip(lower=0) / numbers.count()
    return np.nan_to_num((1 - residuals.var() / freedom / numbers.var()).to_numpy(float), neginf=0)
