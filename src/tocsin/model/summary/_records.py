"""What a model learned from and promises, and what a run found. Field names are JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from tocsin._plain import Record
from tocsin.calibration import Calibration, Drift

_DAY = 86_400
# A model floods when it alarms on this share of rows, and this many times as often as promised.
_FLOOD_SHARE, _FLOOD_EXCESS = 0.03, 10


def flood_share(rate: float | None) -> float:
    """The share of normal rows that may alarm before a model that promised `rate` has failed."""
    if rate is None:
        return 0.5
    return min(max(_FLOOD_SHARE, _FLOOD_EXCESS * rate), (1 + rate) / 2)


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
    false_incidents_per_week: float | None = None

    @classmethod
    def of(cls, calibration: Calibration, step_seconds: float | None) -> Self:
        rate = calibration.rate if calibration.promise != "none" else None
        budget = calibration.incident_rate
        return cls(
            calibration.rule, calibration.rate, calibration.promise, calibration.interval,
            calibration.rows, calibration.threshold, calibration.later_rate,
            rate and step_seconds and rate * _DAY / step_seconds,
            budget and step_seconds and round(budget * 7 * _DAY / step_seconds, 9),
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


@dataclass(frozen=True)
class Sensitivity(Record):
    """The smallest step, and the smallest slow drift, that would alarm. None if none would."""

    step: float | None
    drift_per_row: float | None


@dataclass(frozen=True)
class Criteria(Record):
    """How well a detector with a density fits its training rows."""

    log_likelihood: float
    aic: float
    bic: float


@dataclass(frozen=True)
class Stretch(Record):
    """Rows of a history that were taken for a fault in `column`. They count from 1."""

    first_row: int
    last_row: int
    start: str | None
    end: str | None
    column: str


@dataclass(frozen=True, kw_only=True)
class MachineSummary(Record):
    name: str | None = None
    rows: RowCounts
    step_seconds: float | None
    calibration: Promise
    likelihood: Criteria | None = None
    sensitivity: dict[str, Sensitivity] | None = None
    set_aside: list[Stretch] | None = None
    notices: Sequence[str] = ()


@dataclass(frozen=True)
class Fleet(Record):
    """The false alarms of all machines together, and the lowest and highest figures among them."""

    false_alarms_per_day: float | None
    false_alarms_per_day_range: tuple[float, float] | None
    later_rate_range: tuple[float, float] | None
    step_seconds_range: tuple[float, float] | None
    false_incidents_per_week: float | None = None
    # By key, and only if they differ.
    step_seconds: dict[str, float | None] | None = None

    @classmethod
    def of(cls, by_key: dict[str, MachineSummary]) -> Self:
        def ends(figures: list[float | None]) -> tuple[float, float] | None:
            known = [figure for figure in figures if figure is not None]
            return (min(known), max(known)) if known else None

        machines, steps = (
            by_key.values(),
            {key: machine.step_seconds for key, machine in by_key.items()},
        )
        per_day = [machine.calibration.false_alarms_per_day for machine in machines]
        return cls(
            sum(filter(None, per_day)) or None,
            ends(per_day),
            ends([machine.calibration.later_rate for machine in machines]),
            ends(list(steps.values())),
            sum(machine.calibration.false_incidents_per_week or 0 for machine in machines) or None,
            steps if len(set(steps.values())) > 1 else None,
        )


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


@dataclass(frozen=True)
class SelectionStep(Record):
    action: str
    column: str | None
    n_columns: int
    score: float


@dataclass(frozen=True)
class SelectionSummary(Record):
    columns: list[str]
    direction: str
    criterion: str
    path: list[SelectionStep]


@dataclass(frozen=True, kw_only=True)
class ModelSummary(MachineSummary):
    """In a fleet, rows are added up. Other figures are from the machine with fewest rows."""

    kind: str
    detector: str
    columns: list[str]
    left_out: dict[str, str]
    time: str | None
    by: str | list[str] | None
    n_machines: int
    machines: dict[str, MachineSummary] = field(default_factory=dict)
    provenance: Provenance
    selection: SelectionSummary | None = None
    recalibration: Recalibration | None = None
    fleet: Fleet | None = None
    adapt: bool | None = None
    direction: dict[str, str] | None = None
    limits_by_column: dict[str, tuple[float | None, float | None]] | None = None
    tolerance: dict[str, float | str] | None = None
    context: list[str] | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if len(self.machines) > 1:  # A run's summary drops the machines, and keeps this.
            object.__setattr__(self, "fleet", Fleet.of(self.machines))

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
    """`row` and `line` count from 1, within their `file`. `id` is the cell in `id_column`."""

    row: int
    time: str | None
    machine: str | None = None
    score: float
    p_value: float
    reason: str
    file: str | None = None
    line: int | None = None
    id_column: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Flood(Record):
    """Alarms that have not let up since their `onset`: on `alarm_rate` of the last `rows` rows."""

    onset: TopAlarm
    rows: int
    alarm_rate: float


@dataclass(frozen=True, kw_only=True)
class NewNormal(Record):
    """A lasting change that an adapting stream took as normal at this row, which counts from 1."""

    row: int
    time: str | None
    machine: str | None = None
    column: str
    old: float
    new: float

    def __str__(self) -> str:
        when = self.time or f"row {self.row:,}"
        where = "" if self.machine is None else f" on {self.machine!r}"
        return f"{when}{where}: {self.column} went from {self.old:.4g} to {self.new:.4g}"


@dataclass(frozen=True)
class SilentMachine(Record):
    """A machine that stopped before the rest of its fleet. With no `last` time, it sent nothing."""

    machine: str
    last: str | None


@dataclass(frozen=True)
class CellChange(Record):
    alarm: TopAlarm
    column: str
    old: str
    new: float | None


@dataclass(frozen=True)
class CleanedCells(Record):
    """What was written to `file`. `first` are the first changes, and `changes_file` has all."""

    file: str
    changes_file: str
    emptied: int
    filled: int
    first: list[CellChange]


@dataclass(frozen=True)
class LabelCounts(Record):
    """A run against its labels, as in `PointMetrics`. One in chunks has only the `confusion`."""

    confusion: list[list[int]]
    accuracy: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    false_alarm_rate: float | None = None
    false_alarm_interval: tuple[float | None, float | None] | None = None
    auroc: float | None = None
    average_precision: float | None = None
    undefined: dict[str, str] | None = None

    def to_dict(self) -> dict[str, Any]:
        """An undefined figure stays, as None."""
        return dict.fromkeys(self.undefined or ()) | super().to_dict()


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
    labels: LabelCounts | None = None
    drift: Drift | None = None
    floods: list[Flood] | None = None
    new_normals: list[NewNormal] | None = None
    changed: int | None = None
    events: int | None = None
    silent: list[SilentMachine] | None = None
    cleaned: CleanedCells | None = None

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        del data["model"]["machines"]
        return data

    @property
    def scored(self) -> int:
        return self.rows - self.unscored
