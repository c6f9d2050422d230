"""What users say about their columns, and about how often they may be paged."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tocsin.tables.parsing import Exclusion


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """Keywords of `tocsin.fit`, checked, and under the names that the table has for its columns."""

    direction: Mapping[str, str] = field(default_factory=dict)
    limits: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)
    tolerance: Mapping[str, float | str] = field(default_factory=dict)
    context: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()
    exclude: tuple[Exclusion, ...] = ()
    timezone: str | None = None
    incidents_per_second: float | None = None
