"""Whether dated rows are one series, a series for each machine, or separate records."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Floats, Ints
from tocsin.tables.parsing import as_levels, parse_numbers, runs_in_order
from tocsin.tables.schema._machines import MAX_MACHINES, By, by_columns, largest, machine_rows
from tocsin.tables.schema._names import named_like

_ROWS_JUDGED = 5_000
# Fewer rows show neither a pace nor a correlation.
_FEWEST_ROWS = 30
_LEAST_CORRELATION = 0.3
_MOST_KEY_COLUMNS = 8


@dataclass(frozen=True)
class _Evidence:
    """What the first rows show, in time order.

    `following` has the number columns that correlate with their previous row. `shuffled` has the
    columns of levels that change from row to row, as the customer does in a ledger.
    """

    regular: bool
    numbers: pd.DataFrame
    following: list[str]
    shuffled: dict[str, Ints]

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
        least = max(_LEAST_CORRELATION, 3 / np.sqrt(len(first) + 1))
        following = [name for name, own in ranks.items() if _autocorrelation(own) > least]
        return cls(is_regular(times[rows]), pd.DataFrame(ranks), following, shuffled)

    def is_series(self, roles: dict[str, str]) -> bool:
        numbers, following = self.numbers.shape[1], len(self.following)
        if not self.shuffled:
            return self.regular or 4 * following >= numbers
        if self.regular:
            return following > 0 or not any(
                roles[name] == "entity" or self._explains_a_number(codes)
                for name, codes in self.shuffled.items()
            )
        return 2 * following >= numbers + len(self.shuffled)

    def _explains_a_number(self, codes: Ints) -> bool:
        residuals = self.numbers - self.numbers.groupby(codes).transform("mean")
        return bool((residuals.var() < self.numbers.var() / 2).any())


def are_readings(frame: pd.DataFrame, roles: dict[str, str], times: Floats, by: By) -> bool:
    """Whether the rows keep a steady pace, or follow from one another. Records do neither."""
    machines = largest(machine_rows(frame, by))
    if len(machines[0]) < _FEWEST_ROWS:
        return True
    if not {"category", "entity"} & set(roles.values()) and is_regular(times[machines[0]]):
        return True  # The usual series, for which the columns need not be read.
    votes = [_Evidence.of(frame, roles, times, rows).is_series(roles) for rows in machines]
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
    counts = {name: frame[name].nunique() for name in candidates}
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
    machines = machine_rows(frame, by)
    tried = [rows for rows in largest(machines) if len(rows) >= _FEWEST_ROWS]
    if len(tried) < 2 or not all(
        runs_in_order(times[rows]) and _repeated(times[rows]) <= 0.02 for rows in tried
    ):
        return False
    numbers = {
        name: role
        for name, role in roles.items()
        if role == "number" and name not in by_columns(by)
    }
    each = [_Evidence.of(frame, numbers, times, rows) for rows in tried]
    following = [2 * len(own.following) > own.numbers.shape[1] for own in each]
    if not all(own.regular or follows for own, follows in zip(each, following, strict=True)):
        return False
    # A shift or a mode also cuts a series into series, but those take turns.
    together = np.sort(np.concatenate(tried))
    if _repeated(times[together]) > 0.1 or _cover_the_same_span([times[rows] for rows in tried]):
        return True
    return all(following) and not _Evidence.of(frame, numbers, times, together).following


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
    return float(centred[1:] @ centred[:-1] / (centred @ centred))
