"""The keywords of `fit`, and the columns and the detector that they lead to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import pandas as pd

from tocsin._checks import require_choice
from tocsin._feedback import notice
from tocsin.calibration import RULES, check_rate
from tocsin.detectors.base import Detector
from tocsin.ensembles import AutoEnsemble
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.model.scoring import with_accepted
from tocsin.model.training._guidance import (
    check_constraints,
    checked_context,
    checked_direction,
    checked_exclusions,
    checked_limits,
    checked_timezone,
    checked_tolerance,
    incidents_per_second,
)
from tocsin.model.training._machine import MISSING
from tocsin.series import Monitor
from tocsin.series.base import checked_region
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import Exclusion, Span, Wanted, find_column, find_columns
from tocsin.tables.schema import Prepared, by_columns, checked_roles, prepare


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `tocsin.fit`."""

    label: str | None = None
    anomaly_label: object = None
    time: str | bool = "auto"
    by: str | Sequence[str] | None = None
    group: str | None = None
    columns: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    roles: Mapping[str, str] | None = None
    detector: Any = "auto"
    false_alarm_rate: float | None = None
    calibration: str | None = None
    missing: str = "auto"
    adapt: bool | str = "auto"
    relearn_after: str | int | None = None
    false_incidents: str | None = None
    direction: str | Mapping[str, str] | None = None
    limits: Mapping[str, tuple[float | None, float | None]] | None = None
    tolerance: Mapping[str, float | str] | None = None
    context: Sequence[str] | None = None
    exclude: Sequence[tuple[Any, Any]] | None = None
    timezone: str | None = None
    holidays: str | None = None
    accept: Any = None
    random_state: int | None = 0
    n_jobs: int | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Those of a function's arguments that are options."""
        return cls(
            **{own.name: arguments[own.name] for own in fields(cls) if own.name in arguments}
        )

    def check(self) -> None:
        """Refuse whatever is wrong for any data."""
        require_choice("`missing`", self.missing, MISSING)
        if self.calibration is not None:
            require_choice("`calibration`", self.calibration, RULES)
        if self.false_alarm_rate is not None:
            check_rate(self.false_alarm_rate)
        if self.relearn_after is not None:
            Span.parse(self.relearn_after, "`relearn_after`", zero=False)
        if self.group is not None and self.by is None:
            raise TocsinError("`group` says which machines are peers, so it needs `by`.")
        if self.adapt not in ("auto", True, False):
            raise TocsinError(f'`adapt` is true, false or "auto"; got {self.adapt!r}.')
        Exclusion.each(self.exclude)
        checked_roles(self.roles)
        checked_timezone(self.timezone)
        check_constraints(self.direction, self.limits, self.tolerance)
        self._budget()
        detector = self.choose_detector(in_time=self.time is not False)
        if detector.tags.series and self.time is False:
            name = type(detector).__name__
            raise TocsinError(f"{name} is for series, but the data was declared a plain table.")

    def read(self, data: Any) -> pd.DataFrame:
        return read_table(data, ReadOptions(wanted=Wanted.by_fit(self.columns, self.ignore)))

    def set_up(self, frame: pd.DataFrame, *, within: bool = False) -> tuple[Prepared, Detector]:
        """Settle the roles and the unfitted detector, for `fit` or, `within`, for `detect`."""
        prepared = self.prepare(frame, within=within)
        detector = self.choose_detector(in_time=prepared.in_time, within=within)
        return self.in_time_for(detector, prepared), detector

    def prepare(self, frame: pd.DataFrame, *, within: bool = False) -> Prepared:
        self.check()
        default = isinstance(self.detector, str) and self.detector == "auto"
        tags = self.choose_detector(in_time=True, within=within).tags
        group, ignore = None if self.group is None else find_column(frame, self.group), self.ignore
        if group and group not in find_columns(frame, by_columns(self.by)):
            ignore = [*by_columns(ignore), group]
        timed = self._must_adapt or self.false_incidents or self.holidays or self.exclude
        prepared = prepare(
            frame, label=self.label, anomaly_label=self.anomaly_label, time=self.time, by=self.by,
            columns=self.columns, ignore=ignore, roles=self.roles, timezone=self.timezone,
            within=within, keeps_counters=default or tags.follows_growth,
            wants_series=bool(timed or (tags.series and not default)),
        )  # fmt: skip
        guidance = replace(
            prepared.guidance,
            direction=checked_direction(prepared, self.direction),
            limits=checked_limits(prepared, self.limits),
            tolerance=checked_tolerance(prepared, self.tolerance),
            context=checked_context(prepared, self.context),
            exclude=checked_exclusions(prepared, self.exclude),
            timezone=self.timezone,
            incidents_per_second=self._budget(),
        )
        schema = with_accepted(prepared.schema, self.accept, in_time=prepared.in_time)
        return replace(prepared, schema=replace(schema, group=group), guidance=guidance)

    def _budget(self) -> float | None:
        if self.false_incidents is None:
            return None
        if self.false_alarm_rate is not None:
            raise TocsinError("Give a false-alarm rate or a budget of false incidents, not both.")
        if self.calibration not in (None, "held_out"):
            raise TocsinError("A budget of false incidents needs the calibration 'held_out'.")
        return incidents_per_second(self.false_incidents)

    def choose_detector(self, *, in_time: bool, within: bool = False) -> Detector:
        if not (isinstance(self.detector, str) and self.detector == "auto"):
            detector = make_detector(self.detector)
        elif in_time:
            detector = make_detector("hindsight" if within else "monitor")
        else:
            detector = AutoEnsemble("mixed" if within else "normal")
        given = {
            name: getattr(self, name) for name in ("false_alarm_rate", "calibration", "n_jobs")
        }
        detector.set_params(**{name: value for name, value in given.items() if value is not None})
        # A seed that the user set on the estimator is kept, unless it is the default.
        if getattr(detector, "random_state", "none") in (0, None):
            detector.set_params(random_state=self.random_state)
        if self._must_adapt:
            self._make_adaptive(detector)
        elif isinstance(detector, Monitor) and self.detector in ("auto", "monitor"):
            detector.set_params(adapt=self.adapt)
        if self.holidays is not None:
            if "holidays" not in detector.get_params(deep=False):
                raise TocsinError(
                    "`holidays` is for a series with a clock of dates, and its default detector. "
                    "If these rows are one, name the clock with `time`."
                )
            detector.set_params(holidays=checked_region(self.holidays))
        return detector

    @property
    def _must_adapt(self) -> bool:
        return self.adapt not in ("auto", False) or self.relearn_after is not None

    def _make_adaptive(self, detector: Detector) -> None:
        if not self.adapt:
            raise TocsinError(
                "`relearn_after` is for a model that adapts. Leave `adapt=False` out."
            )
        if detector.tags.adapts and self.relearn_after is None:
            return
        if "adapt" not in detector.get_params(deep=False):
            raise TocsinError(
                f"{type(detector).__name__} cannot adapt. `adapt` is for a series, with its "
                "default detector. If these rows are one, say so with `time` or `time=True`."
            )
        detector.set_params(adapt=True)
        if self.relearn_after is not None:
            detector.set_params(relearn_after=self.relearn_after)

    def in_time_for(self, detector: Detector, prepared: Prepared) -> Prepared:
        """A detector for series makes row order time, unless the user has said it is not."""
        if prepared.in_time or not detector.tags.series:
            return prepared
        notice(f"{type(detector).__name__} is for series, so row order is taken as time.")
        return replace(prepared, in_time=True)
