"""Run every detector on every fold, and gather the outcomes."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from tocsin._feedback import Notice, counted, notice, progress
from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.kernels import parallel_map
from tocsin.validation.base import (
    Fold,
)
from tocsin.validation.cross_validation._figures import FoldOutcome, FoldRunner
from tocsin.validation.cross_validation._requirements import Requirement
from tocsin.validation.cross_validation._result import Validation


def run_folds(
    runner: FoldRunner, detectors: dict[str, Detector], folds: list[Fold], optional: list[str]
) -> dict[str, list[FoldOutcome]]:
    """A baseline that nobody asked for may fail without failing the others."""
    outcomes = {}
    with progress("Validating", len(detectors) * len(folds)) as advance:

        def measure(detector: Detector, fold: Fold) -> FoldOutcome:
            outcome = runner.measure(detector, fold)
            advance(1)
            return outcome

        for name, detector in detectors.items():
            by_fold = parallel_map(partial(measure, detector), folds)
            errors = [outcome.error for outcome in by_fold if outcome.error]
            if len(errors) == len(folds) and name not in optional:
                raise TocsinError(f"{name} could not be fitted in any fold. {errors[-1]}")
            if errors:
                notice(f"{name} failed in {len(errors)} of {len(folds)} folds. {errors[-1]}")
            if len(errors) < len(folds):
                outcomes[name] = by_fold
            if name not in optional:
                _pass_on_notices(name, [outcome for outcome in by_fold if not outcome.error])
    return outcomes


def _pass_on_notices(name: str, outcomes: list[FoldOutcome]) -> None:
    for text in outcomes[-1].notices:  # Other folds say the same with other numbers.
        notice(f"{name}, in one fold: {text}")
    if unscored := sum(int(np.isnan(outcome.held_out.scores).sum()) for outcome in outcomes):
        notice(f"{name} left {counted(unscored, 'row')} unscored: no alarm, and ranked last.")


def assemble(
    runner: FoldRunner,
    folds: list[Fold],
    outcomes: dict[str, list[FoldOutcome]],
    metric: str,
    requirements: tuple[Requirement, ...],
    notices: list[Notice],
) -> Validation:
    rows = np.concatenate([fold.test for fold in folds])
    order, labels = np.argsort(rows), runner.prepared.labels

    def by_row(columns: Mapping[str, list[np.ndarray]]) -> pd.DataFrame:
        joined = {name: np.concatenate(parts)[order] for name, parts in columns.items()}
        return pd.DataFrame(joined, index=runner.prepared.frame.index[rows[order]])

    tested = {"fold": [np.full(len(fold.test), at) for at, fold in enumerate(folds, 1)]}
    return Validation(
        split=runner.split,
        metric=metric,
        folds=pd.DataFrame(
            {"detector": name, "fold": at, **outcome.figures}
            for name, by_fold in outcomes.items()
            for at, outcome in enumerate(by_fold, 1)
        ),
        tested=by_row(tested if labels is None else tested | {"label": [labels[rows]]}),
        scores=by_row(
            {name: [o.held_out.scores for o in by_fold] for name, by_fold in outcomes.items()}
        ),
        alarms=by_row(
            {name: [o.held_out.alarms for o in by_fold] for name, by_fold in outcomes.items()}
        ),
        promised={
            name: next((outcome.promised for outcome in by_fold if outcome.promised), None)
            for name, by_fold in outcomes.items()
        },
        undefined={
            name: {key: why for outcome in by_fold for key, why in outcome.undefined.items()}
            for name, by_fold in outcomes.items()
        },
        notices=tuple(notices),
        _requirements=requirements,
    )
