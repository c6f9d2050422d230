"""Put the sensors of many machines side by side, as if they were one machine's."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import is_dataclass
from typing import Any, NamedTuple

import numpy as np

from tocsin._types import Floats
from tocsin.series.base import Calendar
from tocsin.series.forecasting import NestedRegression, Spread

# These arrays are the same for all sensors. Every other has the sensor as its last axis.
_SHARED = ("spans",)


class _Calendars(NamedTuple):
    """A row reads little of a calendar, so they are asked in turn and not copied."""

    each: Sequence[Calendar]

    def at(self, times: Floats) -> Floats:
        return np.concatenate([calendar.at(times) for calendar in self.each], axis=1)


def layout(part: Any) -> Hashable:
    """Parts with equal layouts can be `joined`."""
    if isinstance(part, np.ndarray):
        return part.dtype.str, part.shape
    if isinstance(part, Calendar):
        return "calendar"
    if isinstance(part, dict):
        return tuple((name, layout(each)) for name, each in part.items())
    if is_dataclass(part):
        return tuple(
            tuple(getattr(part, name).tolist()) if name in _SHARED else layout(getattr(part, name))
            for name in _names(part.__class__)
        )
    return part


def leaves(part: Any) -> list[Any]:
    """Its arrays and calendars, in a fixed order."""
    if isinstance(part, np.ndarray | Calendar):
        return [part]
    if is_dataclass(part):
        part = {name: getattr(part, name) for name in _names(type(part)) if name not in _SHARED}
    return [leaf for each in part.values() for leaf in leaves(each)] if type(part) is dict else []


def joined(first: Any, machines: Iterable[Sequence[Any]]) -> Any:
    """Parts of the `first` one's layout as one, from the `leaves` of each."""
    return assembled(first, zip(*machines, strict=True))


def assembled(first: Any, stacks: Iterator[Any]) -> Any:
    """The same, from `stacks` that each hold one leaf of all the machines."""
    if isinstance(first, np.ndarray):
        beside = np.moveaxis(np.asarray(next(stacks)), 0, -2).copy()
        return beside.reshape(*first.shape[:-1], -1)
    if isinstance(first, Calendar):
        return _Calendars(next(stacks))
    if isinstance(first, dict):
        return {name: assembled(each, stacks) for name, each in first.items()}
    if not is_dataclass(first):
        return first
    kind: Any = type(first)
    whole = {name: getattr(first, name) for name in _names(kind)}
    if isinstance(first, NestedRegression):
        # Its targets come first, and its inputs are blocks that each have all the sensors.
        stacked = {name: np.array(next(stacks)) for name in whole}
        whole = {
            name: each.reshape(len(each) * each.shape[1], *each.shape[2:])
            for name, each in stacked.items()
        }
        width, count = len(first.columns), len(whole["columns"])
        block, sensor = np.divmod(whole["columns"], width)
        whole["columns"] = block * count + sensor + np.arange(count)[:, None] // width * width
    else:
        whole |= {name: assembled(whole[name], stacks) for name in whole if name not in _SHARED}
    if isinstance(first, Spread):
        counts, width = whole["counts"], len(first.counts)
        whole["counts"] = np.where(counts < 0, -1, counts + np.arange(len(counts)) // width * width)
    return kind(**whole)


def _names(kind: Any) -> Collection[str]:
    return kind.__dataclass_fields__
