"""Results as plain values that JSON can hold, and back."""

import dataclasses
import functools
import math
import typing
from collections.abc import Mapping
from types import UnionType
from typing import Any, Self


def plain(value: Any) -> Any:
    """JSON has no NaN, which becomes None, and no infinity, which becomes "inf"."""
    if isinstance(value, Record):
        return value.to_dict()
    if hasattr(value, "columns"):
        return plain(value.to_dict("records"))
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if type(value).__name__ in ("NaTType", "NAType"):  # By name, so that pandas is not imported.
        return None
    if isinstance(value, str):
        return str(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


@dataclasses.dataclass(frozen=True, kw_only=True)
class Record:
    """A typed summary. Its fields are its JSON keys; an optional one is left out while None."""

    def to_dict(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {
            field.name: plain(value)
            for field, value in values
            if value is not None or field.default is not None
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        kinds = _field_types(cls)
        return cls(**{name: _typed(kinds[name], data[name]) for name in kinds if name in data})


_field_types: Any = functools.cache(typing.get_type_hints)


def _typed(kind: Any, value: Any) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return value if str in parts and isinstance(value, str) else _typed(parts[0], value)
    if origin is list:
        return [_typed(parts[0], item) for item in value]
    if origin is tuple:
        return tuple(value)
    if origin is dict:
        return {key: _typed(parts[1], item) for key, item in value.items()}
    if kind is float:
        return float(value)
    return kind.from_dict(value) if hasattr(kind, "from_dict") else value
