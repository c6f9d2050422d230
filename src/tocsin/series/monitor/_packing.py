"""A machine's many small arrays as one string of bytes.

In a fleet, array headers would take as much memory as the numbers, and visiting each of them more
time than the arithmetic. Packed machines are joined with one copy for each kind of array.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakValueDictionary

import numpy as np

from tocsin.series.monitor._side_by_side import assembled, layout, leaves


@dataclass(frozen=True, eq=False)
class Packing:
    """For named parts with the layout of the `template`. Equal layouts share one packing."""

    template: dict[str, Any]
    record: np.dtype[np.void]

    @classmethod
    def of(cls, parts: dict[str, Any]) -> "Packing":
        if (packing := _PACKINGS.get(key := layout(parts))) is None:
            record = np.dtype([("", leaf.dtype, leaf.shape) for leaf in leaves(parts)])
            packing = _PACKINGS[key] = cls(parts, record)
        return packing

    def parted(self, parts: dict[str, Any], count: int) -> list[bytes]:
        """Each machine's share of parts whose arrays have the sensors of `count` machines last."""
        records = np.empty(count, self.record)
        for name, leaf in zip(self.record.names or (), leaves(parts), strict=True):
            records[name] = np.moveaxis(leaf.reshape(*leaf.shape[:-1], count, -1), -2, 0)
        return [record.tobytes() for record in records.view(np.uint8).reshape(count, -1)]

    def joined(self, machines: Sequence[bytes]) -> dict[str, Any]:
        records = np.frombuffer(b"".join(machines), self.record)
        return assembled(self.template, (records[name] for name in self.record.names or ()))


_PACKINGS: WeakValueDictionary[Hashable, Packing] = WeakValueDictionary()


class Packed(NamedTuple):
    packing: Packing
    content: bytes


class Packable:
    """A frozen dataclass that can hold its `PACKED` fields as bytes. Reading one opens them all."""

    PACKED: ClassVar[tuple[str, ...]]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def pack(self) -> Packed:
        """Let go of those fields, and of all that was worked out from them. No value changes."""
        held = vars(self)
        if "_packed" not in held:
            parts = {name: getattr(self, name) for name in self.PACKED}
            content = b"".join(leaf.tobytes() for leaf in leaves(parts))
            held["_packed"] = Packed(Packing.of(parts), content)
        if self.PACKED[0] in held:
            for name in list(held):
                if name in self.PACKED or name not in (*self.__dataclass_fields__, "_packed"):
                    held.pop(name, None)
        return held["_packed"]

    def repacked(self, packed: Packed, **fields: Any) -> Self:
        """`replace`, with new values for the packed fields too."""
        new = object.__new__(type(self))
        vars(new).update(vars(self), _packed=packed, **fields)
        for name in self.PACKED:
            vars(new).pop(name, None)
        return new

    def __getattr__(self, name: str) -> Any:
        if name not in self.PACKED:
            raise AttributeError(name)
        packing, content = vars(self)["_packed"]
        vars(self).update(parts := packing.joined([content]))
        return parts[name]
