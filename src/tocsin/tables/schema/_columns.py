"""The kinds of column that a model uses, and how each becomes features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import notice
from tocsin._types import Bools, Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.tables.parsing import (
    BLANK,
    MISSING,
    Clock,
    as_levels,
    as_numbers,
    as_text,
    calendar_zone,
    parse_numbers,
    spelled,
)

Kind = Literal["number", "level", "indicator", "entity", "hour", "weekday"]

_MOST_INDICATORS = 12
_RARITY = " (rarity)"
_HOUR, _DAY = 3_600, 86_400
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Past this share of its cells, text is how a column says "missing", and no finding.
_ROUTINE_TEXT = 0.02


@part("number_column")
@dataclass(frozen=True)
class Number:
    """A number or a boolean.

    Text in it is read as missing. Unless `placeholders` is None, text that is not among them is
    also a finding.
    """

    name: str
    placeholders: list[str] | None = None

    @classmethod
    def learn(cls, column: pd.Series, *, within: bool) -> Self:
        """A repeated word is a placeholder. If `within` (as in `detect`), it must be common."""
        if column.dtype.kind in "fiubm":
            return cls(str(column.name), [])
        words = as_levels(column[parse_numbers(column)[1]]).to_pandas().value_counts()
        routine = max(_ROUTINE_TEXT * len(column), 2)
        common = words > (routine if within else 1)
        if words[~common].sum() > routine:
            return cls(str(column.name))
        return cls(str(column.name), words.index[common].tolist())

    @property
    def features(self) -> list[str]:
        return [self.name]

    @property
    def kinds(self) -> list[Kind]:
        return ["number"]

    def encode(self, column: pd.Series) -> Floats:
        return as_numbers(column)[:, None]

    def stray_text(self, column: pd.Series) -> Bools:
        if self.placeholders is None or column.dtype.kind in "fiubm":
            return np.zeros(len(column), dtype=bool)
        return parse_numbers(column)[1] & ~spelled(as_levels(column), frozenset(self.placeholders))


@dataclass(frozen=True)
class _Levels:
    """`levels` are in falling order of `counts`.

    A level seen once counts as unseen, as it would had its own row been held out.
    """

    name: str
    levels: list[str]
    counts: Ints
    blanks: list[str]

    def __post_init__(self) -> None:
        if self.counts.shape != (len(self.levels),):
            raise ValueError("a category needs one count for each level")

    @classmethod
    def learn(cls, column: pd.Series, **settings: bool) -> Self:
        coded = as_levels(column).dictionary_encode()
        _, firsts, sizes = np.unique(coded.indices, return_index=True, return_counts=True)
        counts = pd.Series(sizes, index=coded.dictionary.to_pylist()).sort_index()
        spellings = dict(
            zip(coded.dictionary.to_pylist(), as_text(column).take(firsts).to_pylist(), strict=True)
        )
        counts = counts.sort_values(ascending=False, kind="stable")
        blanks = set(BLANK)
        others = counts.index.difference(list(MISSING))
        if len(others) and all(len(level) in (2, 3, 4) for level in others) and any(
            len(level) == 2 and level not in ("ok", "ng", "no", "on") for level in others
        ):  # fmt: skip
            blanks.remove("na")  # Among codes it is Namibia, or North America.
        counts = counts[(counts > 1) & ~counts.index.isin(blanks)]
        levels = [spellings[level] for level in counts.index]
        return cls(str(column.name), levels, counts.to_numpy(np.int64), sorted(blanks), **settings)

    def relearned(self, column: pd.Series) -> Self:
        new = self.learn(column)
        return replace(self, levels=new.levels, counts=new.counts, blanks=new.blanks)

    @cached_property
    def _known(self) -> pa.Array:
        return as_levels(pd.Series(self.levels, dtype=object))

    def _positions(self, levels: pa.Array) -> Ints:
        """Each cell's position in `levels`, or -1."""
        found = pc.index_in(levels, known := self._known.cast(levels.type))
        if found.null_count and pc.match_substring(levels, "\u00a0").true_count:
            # Text that was copied from a web page has no-break spaces.
            found = found.fill_null(pc.index_in(pc.replace_substring(levels, "\u00a0", " "), known))
        return found.fill_null(-1).to_numpy()


@part("category_column")
@dataclass(frozen=True)
class Category(_Levels):
    """Encoded as its rarity, then one indicator for each of the commonest levels.

    The rarity is minus the log of the level's count, and 0 for an unseen level. With `untied`,
    equal counts are moved a little apart, so that the rarity alone identifies the level.
    """

    untied: bool = False

    @property
    def features(self) -> list[str]:
        indicators = (f"{self.name}={level}" for level in self.levels[:_MOST_INDICATORS])
        return [self.name + _RARITY, *indicators]

    @property
    def kinds(self) -> list[Kind]:
        indicator: Kind = "indicator"
        return ["level", *[indicator] * len(self.levels[:_MOST_INDICATORS])]

    @cached_property
    def _rarities(self) -> Floats:
        """That of each level, and last that of an unseen one."""
        counts = self.counts.astype(float)
        if self.untied:
            ties = pd.Series(counts).groupby(counts)
            counts -= (0.4 * ties.cumcount() / ties.transform("size")).to_numpy()
        return -np.log(np.append(counts, 1))

    def encode(self, column: pd.Series) -> Floats:
        levels = as_levels(column)
        codes = self._positions(levels)
        encoded = np.empty((len(column), len(self.features)))
        encoded[:, 0] = self._rarities[codes]
        encoded[:, 1:] = codes[:, None] == np.arange(encoded.shape[1] - 1)
        encoded[spelled(levels, frozenset(self.blanks))] = np.nan
        return encoded

    def level(self, rarity: float) -> str | None:
        """The level with this rarity, or None for an unseen one."""
        return [*self.levels, None][np.abs(self._rarities - rarity).argmin()]


@part("entity_column")
@dataclass(frozen=True)
class Entity(_Levels):
    """A repeated ID, such as a customer. A rare or a new one is ordinary, so it is only context.

    Encoded as a code from 1, with 0 for a new, one-off or missing one.
    """

    @property
    def features(self) -> list[str]:
        return [self.name]

    @property
    def kinds(self) -> list[Kind]:
        return ["entity"]

    def encode(self, column: pd.Series) -> Floats:
        return (self._positions(as_levels(column))[:, None] + 1).astype(float)

    def level(self, code: float) -> str | None:
        return [None, *self.levels][int(np.clip(round(code), 0, len(self.levels)))]


@part("calendar_column")
@dataclass(frozen=True)
class DatePart:
    """The hour (0 to 24) or the weekday (Monday is 0) of a date in a table, by the wall clock."""

    name: str
    part: Literal["hour", "weekday"]
    zone: str | None = None

    @classmethod
    def learn(cls, column: pd.Series, zone: str | None = None) -> list[Self]:
        """The parts whose cycle the dates cover twice. With less, unseen hours would alarm."""
        times = wall_clock(column)
        if np.isnan(times).mean() > 0.05:
            return []
        if zone := calendar_zone(column, zone):
            times = wall_clock(column, zone)
        times = times[~np.isnan(times)]
        days = np.unique(times // _DAY)
        has_hours = len(pd.unique(times % _DAY // _HOUR)) > 2  # Summer time gives midnight two.
        parts = []
        if has_hours and (np.ptp(times) >= 2 * _DAY or not days.any()):
            parts.append(cls(str(column.name), "hour", zone))
        if len(days) >= 10 and np.ptp(days) >= 13 and np.median(np.diff(days)) < 7:
            parts.append(cls(str(column.name), "weekday", zone))
        return parts

    @property
    def features(self) -> list[str]:
        return [f"{self.name} ({self.part})"]

    @property
    def kinds(self) -> list[Kind]:
        return [self.part]

    def encode(self, column: pd.Series) -> Floats:
        times = wall_clock(column, self.zone)[:, None]
        # The first of January 1970 was a Thursday.
        return times % _DAY / _HOUR if self.part == "hour" else (times // _DAY + 3) % 7

    def level(self, value: float) -> str:
        """A feature's value as people write it: "03:20", or "Sunday"."""
        if self.part == "weekday":
            return _WEEKDAYS[int(np.clip(round(value), 0, 6))]
        return "{:02}:{:02}".format(*divmod(int(np.clip(round(value * 60, 3), 0, 24 * 60)), 60))


def wall_clock(column: pd.Series, zone: str | None = None) -> Floats:
    """Local seconds since 1970. Dates that cannot be read are no reason to refuse a table."""
    try:
        clock = Clock.read(column, epoch=True).in_zone(zone)
    except TocsinError as error:
        notice(f"The dates in {str(column.name)!r} are not used. {error}")
        return np.full(len(column), np.nan)
    return clock.times + clock.offsets


def as_frame(values: Floats, features: Sequence[str], kinds: Sequence[str]) -> pd.DataFrame:
    """Features as columns again. A level with no indicator is known only by its rarity."""
    columns: dict[str, Any] = {}
    for feature, kind, own in zip_longest(features, kinds, values.T):
        if kind == "level":
            name = feature.removesuffix(_RARITY)
            columns[name] = own.astype(str).astype(object)
        elif kind == "indicator":
            columns[name][own == 1] = feature.removeprefix(f"{name}=")
        else:
            columns[feature] = own
    return pd.DataFrame(columns)


Column = Number | Category | Entity | DatePart
