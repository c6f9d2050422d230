"""The options that `fit`, `detect` and `score` share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tocsin.cli import _options as options
from tocsin.cli._guidance import Role, declared_roles
from tocsin.errors import TocsinError

if TYPE_CHECKING:
    from tocsin.tables.io import ReadOptions


@dataclass(frozen=True)
class Modelling:
    label: options.Label = None
    anomaly_label: options.AnomalyLabel = None
    time: options.Time = None
    no_time: options.NoTime = False
    row_order: options.RowOrder = False
    by: options.By = None
    bucket: options.Bucket = None
    columns: options.Columns = None
    ignore: options.Ignore = None
    role: Role = None
    false_alarm_rate: options.FalseAlarmRate = None
    detector: Annotated[str, Option(metavar="NAME", help=options.DETECTOR_HELP)] = "auto"
    calibration: options.Calibration = None
    missing: options.Missing = "auto"
    response: Annotated[
        str | None, Option(metavar="COL", help="Judge this column, given the others.")
    ] = None
    family: Annotated[
        str | None,
        Option(
            metavar="LAW",
            help="The response's law: normal, gamma, poisson, negative_binomial, binomial or auto.",
        ),
    ] = None
    trials: Annotated[
        str | None, Option(metavar="COL", help="The number of trials, for a binomial response.")
    ] = None
    ridge: Annotated[
        float | None, Option(metavar="X", help="A ridge penalty on the response's regression.")
    ] = None
    bayesian: Annotated[
        bool, Option("--bayesian", help="Widen the response's limits where data is thin.")
    ] = False
    random_state: options.Seed = 0
    n_jobs: options.Jobs = None

    def read_as(self, reading: options.ReadingFlags, timezone: str | None = None) -> "ReadOptions":
        """How to read the data. With --bucket, its events are counted on the way."""
        from tocsin.tables.volumes import COUNT, Bucketing

        def volumes(frame: Any) -> Any:
            ignore = options.column_names(self.ignore, frame) or []
            return Bucketing.whole_log(
                frame, str(self.bucket), by=options.column_names(self.by, frame),
                time=self.time or "auto", timezone=timezone, label=self.label,
                anomaly_label=self.anomaly_label, ignore=[name for name in ignore if name != COUNT],
            )  # fmt: skip

        read_as = reading.for_fit(self.columns, self.ignore)
        return read_as if self.bucket is None else replace(read_as, reshape=volumes)

    def keywords(self, frame: Any, **more: Any) -> Any:
        """The keywords of `tocsin.fit` and `tocsin.detect`, for a table with these columns."""
        from tocsin.model.training import Options

        columns = options.column_names(self.columns, frame)
        spelled_otherwise = {
            "time": options.time_setting(self.time, self.no_time, self.row_order),
            "columns": columns and [*columns, *filter(None, (self.response, self.trials))],
            "by": options.column_names(self.by, frame),
            "ignore": options.column_names(self.ignore, frame),
            "roles": declared_roles(self.role),
            "detector": self._detector(frame),
        }
        if self.bucket is not None:
            # Counting has left out the ignored columns, and made each label 0 or 1.
            ignored = options.column_names(self.ignore, frame) or ()
            more |= {"ignore": [name for name in ignored if name in frame], "anomaly_label": None}
        return Options.among(vars(self) | spelled_otherwise | more)

    def _detector(self, frame: Any) -> Any:
        from tocsin.detectors import Conditional
        from tocsin.tables.parsing import find_column

        names = ("response", "family", "trials", "ridge", "bayesian")
        given = {name: getattr(self, name) for name in names if getattr(self, name)}
        if not given:
            return self.detector
        if self.detector not in ("auto", "conditional"):
            raise TocsinError(f"--{next(iter(given))} is for the detector 'conditional' only.")
        for key in given.keys() & {"response", "trials"}:
            given[key] = find_column(frame, given[key])
        return Conditional(**given)


@dataclass(frozen=True)
class Selecting:
    select: Annotated[
        str | None, Option(metavar="HOW", help="Choose columns: forward, backward or stepwise.")
    ] = None
    criterion: Annotated[
        str | None,
        Option(metavar="NAME", help="What --select judges by: f1 (default), auroc, aic, bic, …"),
    ] = None
    n_columns: Annotated[
        int | None, Option(metavar="N", help="How many columns --select keeps.")
    ] = None


@dataclass(frozen=True)
class Events:
    events: Annotated[
        Path | None, Option(metavar="OUT", help="Write the alarms merged into events.")
    ] = None
    min_duration: Annotated[
        str, Option(metavar="SPAN", help="The shortest event: rows, or a time such as 10min.")
    ] = "1"
    quiet_period: Annotated[
        str, Option(metavar="SPAN", help="Alarms with no more than this between are one event.")
    ] = "0"
