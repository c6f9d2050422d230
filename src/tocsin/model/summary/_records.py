"""What a model learned from and promises, and what a run found. Field names are JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from tocsin._plain import Record
from tocsin.calibration import Calibration, Drift

_DAY = 86_400


@dataclass(frozen=True)
class Promise(Record):
    """A threshold, and how far its rate can be trusted. See `Calibration`."""

    rule: str
    false_alarm_rate: float | None
    promise: str
    interval: tuple[float, float] | None
    rows: int
    threshold: float
    later_rate: float | None
    false_alarms_per_day: float | None

    @classmethod
    def of(cls, calibration: Calibration, step_seconds: float | None) -> Self:
        rate = calibration.rate if calibration.promise != "none" else None
        return cls(
            calibration.rule, calibration.rate, calibration.promise, calibration.interval,
            calibration.rows, calibration.threshold, calibration.later_rate,
            rate and step_seconds and rate * _DAY / step_seconds,
        )  # fmt: skip

    @property
    def rate(self) -> float | None:
        """The false-alarm rate, if the rule promises one."""
        return None if self.promise == "none" else self.false_alarm_rate

    @property
    def highest_rate(self) -> float:
        return self.interval[1] if self.interval else 1.0


@dataclass(frozen=True)
class RowCounts(Record):
    """`missing` says what became of the `incomplete` rows: dropped, imputed or bridged."""

    read: int
    labelled_anomalous: int
    incomplete: int
    missing: str
    used: int


@dataclass(frozen=True, kw_only=True)
class MachineSummary(Record):
    name: str | None = None
    rows: RowCounts
    step_seconds: float | None
    calibration: Promise
    likelihood: dict[str, float] | None = None
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Provenance(Record):
    tocsin: str
    fitted: str
    source: str | None = None


@dataclass(frozen=True)
class Recalibration(Record):
    time: str
    rows: int
    alarm_rate_before: float


@dataclass(frozen=True, kw_only=True)
class ModelSummary(MachineSummary):
    """With several machines, rows are added up and the least calibrated one speaks for all."""

    kind: str
    detector: str
    columns: list[str]
    left_out: dict[str, str]
    time: str | None
    by: str | None
    n_machines: int
    machines: dict[str, MachineSummary] = field(default_factory=dict)
    provenance: Provenance
    selection: dict[str, Any] | None = None
    recalibration: Recalibration | None = None

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        return data | {"machines": data["machines"] or None}

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        return super().from_dict({**data, "machines": data.get("machines") or {}})

    @property
    def each_machine(self) -> dict[str, MachineSummary]:
        """By key. A model with no `by` is one machine, with the key ""."""
        return self.machines or {"": self}

    def machine_name(self, key: str) -> str:
        """Machines are keyed in lower case, and shown as the training data spelled them."""
        return self.each_machine[key].name or key


@dataclass(frozen=True, kw_only=True)
class TopAlarm(Record):
    """`row` counts from 1, within its `file` if there are several."""

    row: int
    time: str | None
    machine: str | None = None
    score: float
    p_value: float
    reason: str
    file: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunSummary(Record):
    rows: int
    alarms: int
    partial: int
    unscored: int
    alarm_rate: float | None
    top_alarms: list[TopAlarm]
    model: ModelSummary
    notices: Sequence[str]
    thresholds: dict[str, float] | None = None
    labels: dict[str, Any] | None = None
    drift: Drift | None = None
    events: int | None = None

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        del data["model"]["machines"]
        return data

    @property
    def scored(self) -> int:
        return self.rows - self.unscored
