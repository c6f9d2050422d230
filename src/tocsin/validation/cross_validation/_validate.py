"""Compare detectors on the same folds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tocsin._checks import require_choice
from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._types import Ints
from tocsin.detectors.base import Detector
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring import Fitted
from tocsin.model.training import MISSING, Options
from tocsin.tables.io import read_table
from tocsin.tables.parsing import find_column
from tocsin.tables.schema import Prepared, by_columns
from tocsin.validation.backtesting import Replay
from tocsin.validation.base import (
    RANKING_METRICS,
    choose_split,
    complete_rows,
    in_order,
    make_folds,
    named_detectors,
    note_empty_folds,
    with_rows,
)
from tocsin.validation.cross_validation._figures import FoldRunner
from tocsin.validation.cross_validation._fold_results import LABEL_FREE_METRICS, LABEL_METRICS
from tocsin.validation.cross_validation._requirements import Requirement
from tocsin.validation.cross_validation._result import Validation
from tocsin.validation.cross_validation._running import assemble, run_folds
from tocsin.validation.inspection import alike_neighbours
from tocsin.validation.selection import Selector


def validate(
    data: Any,
    *,
    label: str | None = None,
    detectors: Any = None,
    folds: int = 5,
    split: str | None = None,
    group: str | None = None,
    gap: int | None = None,
    metric: str | None = None,
    require: str | Iterable[str] = (),
    backtest: bool | None = None,
    budgets: str | Sequence[str] | None = None,
    history: str | int | None = None,
    select: str | None = None,
    criterion: str | None = None,
    n_columns: int | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    missing: str = "auto",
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
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Validation:
    """Test detectors on rows they did not see. Each fold runs all of `tocsin.fit` afresh.

    Parameters:
        detectors: One, a list, or a mapping from names. None is "auto" beside a few baselines.
        split: "stratified", "blocks", "plain", "group" or "forward". None is "group" given a
            group, "forward" for a series, "blocks" if neighbouring rows are alike, and otherwise
            "stratified".
        group: A column whose groups are never split between training and test. Not a feature.
        gap: For "forward", the rows skipped before each test block. None is a tenth of a block.
        metric: What ranks the detectors: "f1" by default, or "stability" without labels.
        require: Such as "f1>=0.8". `passed` tells whether the first detector meets them all.
        backtest: Whether to replay the rows as they arrived, with the first detector, and count
            incidents and events found. None does so if there is a day or more to replay.
        budgets: The budgets of false incidents that it tries, such as ["1/day", "1/week"].
        history: How much it fits on before the replay, such as "14d". None is the first half.
        missing: As in `fit`, but "drop" also keeps a table's incomplete rows out of the tests.

    The other parameters are those of `tocsin.fit`.

    >>> from tocsin.datasets import make_production_line
    >>> train, _ = make_production_line()
    >>> validate(train, label="label", detectors="hotelling", require="auroc>=0.9").passed
    True
    """
    options = Options.among(locals() | {"group": None})  # Here it names folds, not peers.
    require_choice("missing", missing, MISSING)
    metric, requirements = _metric_and_requirements(label is not None, metric, require)
    with collect_notices() as notices, thread_limit(n_jobs):
        frame = options.read(data)
        if group is not None:
            group = find_column(frame, group)
            ignore = [*([ignore] if isinstance(ignore, str) else ignore or ()), group]
        selector = Selector.asked(select, criterion, n_columns, random_state, group)
        options = replace(options, ignore=ignore, n_jobs=None)
        named = named_detectors(["auto"] if detectors is None else detectors)
        # Roles are settled once for all detectors, so a series detector, if any, decides them.
        series = (
            choice
            for choice in named.values()
            if choice != "auto" and make_detector(choice).tags.series
        )
        options = replace(options, detector=next(series, next(iter(named.values()))))
        prepared = options.prepare(frame)
        if group in by_columns(prepared.schema.by):
            raise TocsinError(f"With `by={group!r}`, a held-out group has no model. Use only one.")
        baselines = _baselines(prepared) if detectors is None and selector is None else []
        # No baseline can adapt, or knows of holidays.
        frozen = replace(options, adapt=False, relearn_after=None, holidays=None)
        chosen = {
            name: replace(settings, detector=choice).choose_detector(in_time=prepared.in_time)
            for settings, choices in (
                (options, named),
                (frozen, {name: name for name in baselines}),
            )
            for name, choice in choices.items()
        }
        for detector in chosen.values():
            prepared = options.in_time_for(detector, prepared)
            if selector is not None:
                selector.check(prepared, detector)

        alike = [] if prepared.in_time else alike_neighbours(prepared)
        split = choose_split(
            split, in_time=prepared.in_time, grouped=group is not None, alike=bool(alike)
        )
        _notice_neighbours(alike, split)
        prepared = _testable(in_order(prepared), missing)
        splits = make_folds(
            split, len(prepared.frame), folds, labels=prepared.labels, gap=gap,
            groups=None if group is None else prepared.frame[group], random_state=random_state,
        )  # fmt: skip
        if prepared.labels is not None:
            note_empty_folds(splits, prepared.labels, split)
        by = prepared.schema.by
        clock = prepared.schema.with_role("clock") or prepared.in_time
        options = replace(options, time=clock, by=by)
        runner = FoldRunner(prepared, options, split, selector)
        replay = Replay.asked(prepared, backtest, budgets, history)
        outcomes = run_folds(runner, chosen, splits, optional=baselines)
        name, first = next(iter(chosen.items()))
        fit = partial(_fit_for_budget, runner, first)
        replayed = replay.run(name, fit, false_incidents) if replay else None
    return replace(
        assemble(runner, splits, outcomes, metric, requirements, notices), backtest=replayed
    )


def _fit_for_budget(
    runner: FoldRunner, detector: Detector, rows: Ints, budget: str | None
) -> Fitted:
    if budget is not None:
        options = replace(runner.options, false_incidents=budget, false_alarm_rate=None)
        runner = replace(runner, options=options)
    return runner.fit(detector, rows)[0]


def cross_validate(
    detector: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """One detector's counts and figures, with a row per fold. `options` are those of `validate`.

    `y` and `groups` have a value for each row of `X`, matched by position.

    >>> from tocsin.datasets import make_production_line
    >>> train, _ = make_production_line()
    >>> cross_validate("hotelling", train[["temp2", "temp3"]], train["label"])["anomalies"].tolist()
    [4, 4, 4, 4, 4]
    """
    frame = read_table(X)
    for keyword, name, given in (("label", "y", y), ("group", "groups", groups)):
        if given is None:
            continue
        values = np.ravel(given)
        if len(values) != len(frame):
            raise TocsinError(f"{name} has {len(values):,} values, but X has {len(frame):,} rows.")
        while name in frame:
            name += "_"
        frame, options[keyword] = frame.assign(**{name: values}), name
    options.setdefault("backtest", False)
    result = validate(frame, detectors=[detector], **options)
    return result.folds_of(result.detectors[0])


def _metric_and_requirements(
    labelled: bool, metric: str | None, require: str | Iterable[str]
) -> tuple[str, tuple[Requirement, ...]]:
    texts = [require] if isinstance(require, str) else require
    requirements = tuple(
        Requirement.parse(text, dict.fromkeys((*LABEL_METRICS, *LABEL_FREE_METRICS)))
        for text in texts
    )
    metric = metric or ("f1" if labelled else "stability")
    require_choice("metric", metric, (*RANKING_METRICS, *LABEL_FREE_METRICS[1:]))
    for name in (metric, *(need.metric for need in requirements)):
        if name not in (LABEL_METRICS if labelled else LABEL_FREE_METRICS):
            raise TocsinError(
                f"{name} is measured only without labels. Leave out `label`."
                if labelled
                else f"{name} needs labels. Give `label`, or use {', '.join(LABEL_FREE_METRICS)}."
            )
    return metric, requirements


def _baselines(prepared: Prepared) -> list[str]:
    if prepared.in_time:
        return ["autoregression", "hotelling"]
    return ["hotelling", "knn", "isolation_forest", *["logistic"] * (prepared.labels is not None)]


def _testable(prepared: Prepared, missing: str) -> Prepared:
    if missing == "drop" and not prepared.in_time:
        complete = complete_rows(prepared)
        if dropped := len(prepared.frame) - len(complete):
            notice(f"Dropped {counted(dropped, 'row')} with missing values before making folds.")
            prepared = with_rows(prepared, complete)
    if prepared.labels is not None and (unlabelled := int(np.isnan(prepared.labels).sum())):
        notice(f"The figures leave out {counted(unlabelled, 'row')} with no label.")
    return prepared


def _notice_neighbours(alike: list[str], split: str) -> None:
    effects = {
        "blocks": "each fold is made of unbroken stretches",
        "stratified": "shuffled folds will flatter every detector",
    }
    if alike and split in effects:
        notice(
            f"Neighbouring rows are alike in {listing(alike)}, so {effects[split]}. If the rows "
            "are a series, use `time=True`, or name the clock with `time`."
        )
