"""Learn from normal history."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.api._counting import counting_for
from tocsin.deploy.dask import connect, fit_by_machine
from tocsin.errors import TocsinError
from tocsin.model import Model, fitted_of
from tocsin.model.persistence import load_model
from tocsin.model.scoring import Fitted, wanted_by
from tocsin.model.training import JobFacts, Options, recalibrated, train
from tocsin.tables.io import (
    ReadOptions,
    all_or_nothing,
    bounded_sample,
    check_outputs,
    first_rows,
    is_dask_frame,
    read_table,
)
from tocsin.validation.inspection import notice_constant_flags, notice_if_series
from tocsin.validation.selection import Selector, select_and_train


def fit(
    data: Any,
    *,
    label: str | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | Sequence[str] | None = None,
    group: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    detector: Any = "auto",
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    missing: str = "auto",
    select: str | None = None,
    criterion: str | None = None,
    n_columns: int | None = None,
    adapt: bool | str = "auto",
    relearn_after: str | int | None = None,
    false_incidents: str | None = None,
    direction: str | Mapping[str, str] | None = None,
    limits: Mapping[str, tuple[float | None, float | None]] | None = None,
    tolerance: Mapping[str, float | str] | None = None,
    context: Sequence[str] | None = None,
    exclude: Sequence[tuple[Any, Any]] | None = None,
    timezone: str | None = None,
    holidays: str | None = None,
    accept: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Model:
    """Learn what is normal from `data`, and set a threshold that keeps a false-alarm rate.

    Parameters:
        data: A path, a pandas or Polars frame, an Arrow table or an array. A Dask frame of
            series with `by` is fitted machine by machine on Dask. Of any other, a random sample of
            at most 200,000 rows is used.
        label: The column of labels. Rows labelled anomalous are kept out of an unsupervised fit.
        anomaly_label: The label of an anomaly, if it is not 1, true or "anomaly".
        time: "auto" takes a date that runs in order as the clock, unless the rows are records.
            Otherwise a column's name, True (row order is time) or False (a plain table).
        by: The column that names machines, or several that do. Each machine gets its own model.
        group: The column in which machines that are peers have one value. A machine that is new,
            or has few rows, is judged by what its group has learned.
        columns: Use only these.
        ignore: Use none of these.
        roles: By column, "number", "category", "id" or "counter", in place of the guess.
        detector: "auto", a registered name, the path of a TOML recipe, or an estimator.
        false_alarm_rate: None keeps the detector's own, 0.0027.
        calibration: "held_out", "chi2", "sigma" or "quota". None keeps the detector's own.
        missing: "drop" incomplete rows, "impute" them, or "auto": drop up to a fifth of the rows.
        select: Choose the columns first: "forward", "backward" or "stepwise".
        criterion: What `select` judges by: "f1" (default), another label metric, "aic" or "bic".
        n_columns: How many columns `select` keeps. None goes on until no step helps.
        adapt: Whether a series' streams go on learning, and carry a lasting change as "changed".
            "auto" does so with a clock of dates and about three days of history.
        relearn_after: How long a change alarms before an adapting stream carries it as "changed":
            a time such as "12h", or a count of rows.
        false_incidents: A budget for each machine, such as "1/week", in place of a rate. Alarms at
            most 10 rows apart are one incident.
        direction: "up" or "down", for all columns or by column. Only departures that way alarm.
        limits: By column, (low, high). Outside these a row always alarms. Either may be None.
        tolerance: By column, an amount, or a share of the expected value such as "5%". A smaller
            departure never alarms.
        context: Columns that shape what is expected of the others, and never alarm.
        exclude: Periods, each (start, end), that teach nothing and raise no alarm. Limits hold.
        timezone: The zone of the calendar, such as "Europe/Berlin". None is the clock's own.
        holidays: A country or region, such as "DE" or "US-CA". On its public holidays a series
            may leave its weekly pattern.
        accept: For a table: rows that a person reviewed and found right, as a frame, a file or a
            list of them. Rows like them do not alarm. In a workbook with verdicts, those count
            whose verdict is "right".
        random_state: The seed, for a detector that was not given one of its own.
        n_jobs: Threads. None is every core. Results do not depend on it.

    >>> from tocsin.datasets import make_production_line
    >>> history, today = make_production_line()
    >>> result = fit(history, label="label").score(today)
    >>> list(result.columns)
    ['score', 'p_value', 'alarm', 'status', 'reason']
    """
    options = Options.among(locals())
    selector = Selector.asked(select, criterion, n_columns, random_state)
    with collect_notices() as notices:
        facts = JobFacts(Path(data).name if isinstance(data, str | PathLike) else None, notices)
        if is_dask_frame(data):
            return Model(_fitted_on_dask(data, options, selector, facts))
        return Model(_fitted(options.read(data), options, selector, facts))


def fit_file(
    source: str,
    reading: ReadOptions,
    options_for: Callable[[pd.DataFrame], Options],
    selector: Selector | None,
    output: Path,
    report: Path | None,
    cluster: str | None = None,
    bucket: str | None = None,
) -> Model:
    """`tocsin fit`. The options are made once the table's columns are known."""
    check_outputs(model=output, report=report, inputs=[source])
    with collect_notices() as notices:
        frame = read_table(source, reading)
        options, facts = options_for(frame), JobFacts(Path(source).name, notices)
        with connect(cluster) if cluster else nullcontext():
            fitted = _fitted(frame, options, selector, facts, parts=[frame] if cluster else None)
    schema = replace(fitted.schema, time_format=reading.time_format, bucket=bucket)
    model = Model(replace(fitted, schema=schema))
    with all_or_nothing():
        model.save(output)
        if report:
            from tocsin.report.pages import model_page

            model_page(fitted_of(model), frame).write(report, source)
    return model


def recalibrate_file(
    model_file: Path,
    source: str,
    reading: ReadOptions,
    output: Path,
    n_jobs: int | None,
    label: str | None,
    anomaly_label: object,
    rate: float | None,
) -> Model:
    """`tocsin recalibrate`."""
    check_outputs(model=output, inputs=[model_file, source])
    old = replace(load_model(model_file), n_jobs=n_jobs)
    with collect_notices() as notices:
        reading = replace(reading, wanted=wanted_by(old.schema, label))
        reading = counting_for(old, reading, None, label, anomaly_label)
        table = read_table(source, reading)
        model = Model(recalibrated(old, table, label, anomaly_label, rate, notices))
    model.save(output)
    return model


def _fitted_on_dask(
    data: Any, options: Options, selector: Selector | None, facts: JobFacts
) -> Fitted:
    """A fleet of series is fitted whole, machine by machine. Anything else is sampled."""
    with collect_notices(mute=True):
        prepared = options.by and options.set_up(options.read(head := first_rows(data)))[0]
    if prepared and prepared.in_time and selector is None:
        return _fitted(options.read(head), options, None, facts, parts=data.to_delayed())
    sample, sampled = bounded_sample(data, options.random_state)
    return _fitted(options.read(sample), options, selector, facts, sampled=sampled)


def _fitted(
    frame: pd.DataFrame,
    options: Options,
    selector: Selector | None,
    facts: JobFacts,
    *,
    sampled: bool = False,
    parts: Sequence[Any] | None = None,
) -> Fitted:
    """Given the `parts` of a whole table, Dask fits those, and `frame` only settles the columns."""
    prepared, detector = options.set_up(frame)
    if sampled and prepared.in_time:
        raise TocsinError(
            "This Dask frame is a series, which a random sample would break. Pass a stretch "
            f"of it of up to {len(frame):,} rows, name its machines with `by`, or give "
            "`time=False` to fit it as a plain table."
        )
    if options.time == "auto" and not prepared.in_time:
        notice_if_series(prepared)
    notice_constant_flags(prepared)
    if parts is not None:
        if selector is not None or prepared.schema.by is None:
            raise TocsinError("A cluster shares out machines, so it needs `by`, and no `select`.")
        elsewhere = partial(fit_by_machine, parts, options)
        return train(prepared, detector, options.missing, elsewhere, facts)
    if selector is not None:
        selector.check(prepared, detector)
    return select_and_train(prepared, detector, options.missing, selector, facts)[0]
