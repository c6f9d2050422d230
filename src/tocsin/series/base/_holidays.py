"""Days on which a sensor may leave its weekly pattern: public holidays, and dates that recur."""

import datetime
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from tocsin._types import Bools, Floats, Ints
from tocsin.errors import TocsinError
from tocsin.registry import part
from tocsin.series.base._calendar import DAY
from tocsin.series.base._gaps import bridged_columns
from tocsin.series.base._steadiness import cell_means, known_median
from tocsin.series.base._transform import Transform

# Seconds from 1970, either way, within which pandas has dates.
_LATEST = 9e9
# A day is known by several keys. This one is a public holiday's, and `_keys` gives the others.
_HOLIDAY = 0
# A day is odd if it is this many times as far from the days around it as a usual day is.
_ODD = 6.0
# The next such day may go farther than those in the history: their ratio is raised to this power.
_MARGIN = 1.25
# Until the history has shown three holidays, one may bring as little as this share of a usual day.
_UNSEEN_LOW = 0.1


@part("special_days")
@dataclass(frozen=True)
class SpecialDays:
    """On a day with one of these `keys`, `ratios[key, side, sensor]` bound what a sensor may read.

    Holidays differ too much for one expected value. So anything is normal from the lowest to the
    highest ratio to an ordinary day that such days have shown. Ratios are of the height above each
    sensor's `floor`. `region` names the public holidays, if the user gave any.
    """

    keys: Ints
    ratios: Floats
    floor: Floats
    region: str | None

    def __post_init__(self) -> None:
        if self.ratios.shape != (len(self.keys), 2, len(self.floor)):
            raise ValueError("the parts of the special days differ in shape")

    @classmethod
    def learn(
        cls,
        transform: Transform,
        explained: Floats,
        rest: Floats,
        times: Floats,
        region: str | None,
        traffic: Bools,
    ) -> Self | None:
        """`traffic` marks the sensors that may all but stop on a holiday."""
        dated = np.abs(times) < _LATEST
        days, day = np.unique((times[dated] // DAY).astype(np.int64), return_inverse=True)
        if not (region or (len(days) and days[-1] - days[0] > 365)):
            return None
        explained, rest = explained[dated], rest[dated]
        daily = bridged_columns(cell_means(rest, day, len(days)))
        around = median_filter(daily, (21, 1), mode="mirror")[day]
        sizes = cell_means(np.abs(rest - around), day, len(days))
        sides = np.sign(cell_means(rest - around, day, len(days)))
        usual = np.fmax(known_median(sizes), np.quantile(np.nan_to_num(sizes), 0.8, axis=0) / 2)
        odd = sides * (sizes > _ODD * usual + 1e-9)
        floor = np.where(transform.low == 0, 0.0, transform.undo(np.full(len(usual), -4.0)))
        ordinary, seen = (transform.undo(explained + each) - floor for each in (around, rest))

        keys, ratios = [], []
        for key, chosen in _grouped(days, region).items():
            departed = odd[chosen] if key == _HOLIDAY else _recurring(odd[chosen], key)
            ratio = np.ones((2, len(floor)))
            for at, sensor in zip(*np.nonzero(np.nan_to_num(departed)), strict=True):
                rows = day == chosen[at]
                low, high = _ratio_range(seen[rows, sensor], ordinary[rows, sensor]) ** _MARGIN
                ratio[:, sensor] = min(ratio[0, sensor], low), max(ratio[1, sensor], high)
            if key == _HOLIDAY and len(chosen) < 3:
                ratio[0, traffic] = np.minimum(ratio[0, traffic], _UNSEEN_LOW)
            if key == _HOLIDAY or (ratio != 1).any():
                keys.append(key)
                ratios.append(ratio)
        return cls(np.array(keys), np.array(ratios), floor, region) if keys else None

    def on(self, times: Floats) -> Bools | None:
        """By row and key, whether the key is that of the row's day. None if it never is."""
        days = np.where(np.abs(times) < _LATEST, times // DAY, 0).astype(np.int64)
        distinct, places = np.unique(days, return_inverse=True)
        keys = np.array([_keys(day, self.region) for day in distinct.tolist()])
        matches = (keys[:, :, None] == self.keys).any(axis=1) & (distinct != 0)[:, None]
        return matches[places] if matches.any() else None

    def ordinary_range(self, matches: Bools, amounts: Floats) -> tuple[Floats, Bools]:
        """The least and most that an ordinary day would have brought, in rows that `on` found.

        Also which of them are on a public holiday. The range is worked back from the `amounts`, so
        it holds however much a business has grown since the history.
        """
        ratios = np.where(matches[:, :, None, None], self.ratios, 1.0)
        low, high = ratios[:, :, 0].min(axis=1), ratios[:, :, 1].max(axis=1)
        height = np.maximum(amounts - self.floor, 0.0)
        most = np.where(low < _UNSEEN_LOW / 10, np.inf, height / np.maximum(low, _UNSEEN_LOW / 10))
        ends = amounts - height + np.array([height / high, most])
        return ends, matches @ (self.keys == _HOLIDAY)


def checked_region(region: object) -> str:
    """A country or region of the `holidays` package, such as "DE" or "US-CA", in its spelling."""
    import holidays

    country, _, subdivision = str(region).strip().replace("_", "-").partition("-")
    known = holidays.list_supported_countries()
    if not isinstance(region, str) or (country := country.upper()) not in known:
        raise TocsinError(
            f"`holidays` is a country's code, or a region's, such as DE or DE-BY; got {region!r}."
        )
    if not subdivision:
        return country
    if (found := {name.upper(): name for name in known[country]}.get(subdivision.upper())) is None:
        regions = ", ".join(known[country]) or "none"
        raise TocsinError(f"`holidays` has no region {region!r}. Those of {country}: {regions}.")
    return f"{country}-{found}"


@lru_cache(maxsize=256)
def _public_holidays(region: str, year: int) -> frozenset[datetime.date]:
    import holidays

    country, _, subdivision = region.partition("-")
    return frozenset(holidays.country_holidays(country, subdivision or None, years=year))


@lru_cache(maxsize=256)
def _easter(year: int) -> datetime.date:
    return (datetime.datetime(year, 1, 1) + pd.offsets.Easter()).date()


@lru_cache(maxsize=2**14)
def _keys(day: int, region: str | None) -> tuple[int, ...]:
    """A day as a holiday, a date, the nth or last such weekday of a month, and by Easter, or −1."""
    date = datetime.date(1970, 1, 1) + datetime.timedelta(day)
    weekday = 10_000 + 100 * date.month + 10 * date.weekday()
    last = (date + datetime.timedelta(7)).month != date.month
    from_easter = (date - _easter(date.year)).days
    return (
        _HOLIDAY if region and date in _public_holidays(region, date.year) else -1,
        100 * date.month + date.day,
        weekday + (date.day - 1) // 7,
        weekday + 9 if last else -1,
        20_000 + from_easter if -48 <= from_easter <= 60 else -1,
    )


def _grouped(days: Ints, region: str | None) -> dict[int, list[int]]:
    """For each key, the places of the days that have it."""
    groups: dict[int, list[int]] = {_HOLIDAY: []} if region else {}
    for place, day in enumerate(days.tolist()):
        for key in _keys(day, region):
            groups.setdefault(key, []).append(place)
    groups.pop(-1, None)
    return groups


def _recurring(odd: Floats, key: int) -> Floats:
    """Those of these days' departures that most of them share. A movable day must show thrice."""
    shared = np.nansum(odd, axis=0)
    least = max(2 if key < 10_000 else 3, len(odd) / 2 + 0.1)
    return odd * (np.abs(shared) >= least) * (odd * shared > 0)


def _ratio_range(seen: Floats, ordinary: Floats) -> Floats:
    """Of one day's rows. A ratio means little at hours that usually have next to nothing."""
    busy = (ordinary > ordinary.max() / 5) & np.isfinite(seen)
    if not busy.any():
        return np.ones(2)
    return np.quantile(seen[busy] / ordinary[busy], [0.1, 0.9]).clip(0.0, 1e6)
