"""Put the sensors of many machines side by side, as if they were one machine's, and back."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np

from tocsin.series.forecasting import NestedRegression, Spread

_Part = TypeVar("_Part")
# These arrays are the same for all sensors. Every other has the sensor as its last axis.
_SHARED = ("spans",)


def layout(part: Any) -> Hashable:
    """Parts with equal layouts can be `joined`."""
    if isinstance(part, np.ndarray):
        return part.shape
    if isinstance(part, dict):
        return tuple((name, layout(each)) for name, each in part.items())
    if is_dataclass(part):
        return tuple(layout(getattr(part, name)) for name in _names(part.__class__))
    return part


def joined(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, np.ndarray):
        return np.concatenate(parts, axis=-1)
    if isinstance(first, dict):
        return {name: joined([each[name] for each in parts]) for name in first}
    if not is_dataclass(first):
        return first
    kind: Any = type(first)
    columns = {name: [getattr(each, name) for each in parts] for name in _names(kind)}
    if isinstance(first, NestedRegression):
        # Its targets come first, and its inputs are blocks that each have all the sensors.
        whole = {name: np.concatenate(each) for name, each in columns.items()}
        width, count = len(first.columns), len(whole["columns"])
        block, sensor = np.divmod(whole["columns"], width)
        whole["columns"] = block * count + sensor + np.arange(count)[:, None] // width * width
    else:
        whole = {
            name: each[0] if name in _SHARED else joined(each) for name, each in columns.items()
        }
    if isinstance(first, Spread):
        counts, width = whole["counts"], len(first.counts)
        whole["counts"] = np.where(counts < 0, -1, counts + np.arange(len(counts)) // width * width)
    return kind(**whole)


def parted(whole: _Part, count: int) -> list[_Part]:
    """Each machine's part of a dataclass of arrays. Copies, so that none keeps the whole alive."""
    kind: Any = type(whole)
    arrays = (getattr(whole, name) for name in _names(kind))
    shares = (np.moveaxis(array.reshape(*array.shape[:-1], count, -1), -2, 0) for array in arrays)
    return list(map(kind, *([each.copy() for each in share] for share in shares)))


def _names(kind: Any) -> Collection[str]:
    return kind.__dataclass_fields__
