"""Choose a model's columns, by a cross-validated label metric or by an information criterion."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tocsin._checks import require_choice, require_count
from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._plain import plain
from tocsin.detectors import Conditional
from tocsin.detectors.base import Detector, LikelihoodDetector
from tocsin.ensembles.base import make_detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring import Fitted
from tocsin.model.summary import SelectionSummary
from tocsin.model.training import MOST_DROPPED, JobFacts, schema_for, train
from tocsin.tables.schema import Prepared
from tocsin.validation.base import (
    RANKING_METRICS,
    TITLES,
    Fold,
    HeldOut,
    aligned,
    choose_split,
    complete_rows,
    figure,
    in_order,
    make_folds,
    with_columns,
    with_rows,
)
from tocsin.validation.selection._column_search import DIRECTIONS, Merit, Search

_INFORMATION = ("aic", "bic")
_NEED_NO_THRESHOLD = ("auroc", "average_precision", *_INFORMATION)
_MOST_SETS = 10_000
_FOLDS = 5

_Criterion = Callable[[list[str]], Merit]


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The chosen `columns`, and the `path` of steps to them: action, column, n_columns, score.

    The scores chose the columns, so they flatter them. `validate(select=...)` gives fair ones.
    """

    columns: list[str]
    direction: str
    criterion: str
    path: pd.DataFrame

    def to_dict(self) -> dict[str, Any]:
        return plain(vars(self))

    def __str__(self) -> str:
        form = ".2f" if self.criterion in _INFORMATION else ".4f"
        rows = [
            [action, column if isinstance(column, str) else "", str(count), figure(score, form)]
            for action, column, count, score in self.path.itertuples(index=False)
        ]
        heading = [self.direction.title(), "", "Columns", TITLES[self.criterion]]
        return aligned([heading, *rows], left=(0, 1))

    __repr__ = __str__


@dataclass(frozen=True)
class Selector:
    """How to select. `group` names a column whose groups stay whole in the folds."""

    direction: str
    criterion: str
    n_columns: int | None
    random_state: int | None
    group: str | None = None

    @classmethod
    def asked(
        cls,
        direction: str | None,
        criterion: str | None,
        n_columns: int | None,
        random_state: int | None,
        group: str | None = None,
    ) -> Self | None:
        if direction is None:
            if criterion is not None or n_columns is not None:
                raise TocsinError("`criterion` and `n_columns` go with `select`. Add that.")
            return None
        require_choice("select", direction, DIRECTIONS)
        criterion = "f1" if criterion is None else str(criterion).lower()
        require_choice("criterion", criterion, (*RANKING_METRICS, *_INFORMATION))
        if n_columns is not None:
            require_count("n_columns", n_columns)
        return cls(direction, criterion, n_columns, random_state, group)

    def check(self, prepared: Prepared, detector: Detector) -> None:
        """Refuse what cannot work, and warn of what may mislead, before any fit."""
        fixed = _with_named_response(prepared, detector)[1]
        width, count = len(_candidates(prepared, fixed)), self.n_columns or 1
        if count > width:
            raise TocsinError(
                f"Cannot select {counted(count, 'column')}: there are {width:,} to choose from."
            )
        sets = (width**2 - count**2) // 2 if self.direction == "backward" else width * count
        if sets > _MOST_SETS:
            raise TocsinError(
                f"This selection would try {sets:,} sets of columns, past the limit of "
                f"{_MOST_SETS:,}. Narrow them with `columns`, or select a few forward."
            )
        title = TITLES[self.criterion]
        if self.criterion not in _INFORMATION:
            if prepared.labels is None:
                raise TocsinError(
                    f"Selecting by {title} needs labels. Give `label`, or use `criterion='aic'` "
                    "with `n_columns`."
                )
        elif not isinstance(detector, LikelihoodDetector):
            raise TocsinError(
                f"{type(detector).__name__} has no likelihood, so no {title}. Use `detector` "
                "hotelling, gaussian_mixture or conditional, or select by a label metric."
            )
        elif not fixed:  # Likelihoods of one fixed response are comparable; others are not.
            if self.n_columns is None:
                raise TocsinError(
                    f"{title} cannot compare sets of different sizes. Give `n_columns`."
                )
            notice(
                f"{title} over different columns depends on their units, and does not measure "
                "detection: it prefers quiet columns. Select by a label metric if you can."
            )

    def select(self, prepared: Prepared, detector: Detector, missing: str) -> Selection:
        detector, fixed = _with_named_response(prepared, detector)
        if self.criterion in _NEED_NO_THRESHOLD:
            detector.set_params(calibration="quota")  # The one rule that never refits.
        by_likelihood = self.criterion in _INFORMATION
        prepared = _comparable_rows(in_order(prepared), "drop" if by_likelihood else missing)
        judge = (self._likelihood if by_likelihood else self._labels)(prepared, detector, missing)
        candidates = _candidates(prepared, fixed)
        if by_likelihood:
            candidates = _varying(prepared, candidates, self.n_columns or 1)
        search = Search(candidates, lambda columns: judge([*columns, *fixed]), self.n_columns)
        with thread_limit(detector.n_jobs), collect_notices(mute=True):
            steps = list(getattr(search, self.direction)())
        sign = -1 if by_likelihood else 1
        path = pd.DataFrame(
            [
                (step.action, step.column, len(step.columns), sign * step.merit.score)
                for step in steps
            ],
            columns=["action", "column", "n_columns", "score"],
        )
        return Selection([*steps[-1].columns, *fixed], self.direction, self.criterion, path)

    def _likelihood(self, prepared: Prepared, detector: Detector, missing: str) -> _Criterion:
        def judge(columns: list[str]) -> Merit:
            summary = train(with_columns(prepared, columns), detector, missing).summary
            likelihoods = (machine.likelihood for machine in summary.each_machine.values())
            return Merit(-sum(getattr(criteria, self.criterion) for criteria in likelihoods))

        return judge

    def _labels(self, prepared: Prepared, detector: Detector, missing: str) -> _Criterion:
        labels = prepared.labels
        assert labels is not None
        folds = [
            (with_rows(prepared, fold.train), fold.test)
            for fold in self._folds(prepared)
            if (labels[fold.test] == 1).any()
            and (not detector.tags.supervised or (labels[fold.train] == 1).any())
        ]
        if not folds:
            raise TocsinError("No fold holds anomalies to select columns by. Label more rows.")

        def judge(columns: list[str]) -> Merit:
            figures = []
            for training, test in folds:
                model = train(with_columns(training, columns), detector, missing)
                held_out = HeldOut.of(model, prepared, test, with_history=self.group is None)
                metrics = held_out.against(labels[test])
                figures.append([getattr(metrics, self.criterion), metrics.average_precision])
            # Precision with no alarm is undefined, and earns nothing here.
            return Merit(*np.nan_to_num(figures).mean(axis=0).tolist())

        return judge

    def _folds(self, prepared: Prepared) -> list[Fold]:
        labels = prepared.labels
        groups = None if self.group is None else prepared.frame[self.group]
        split = choose_split(None, in_time=prepared.in_time, grouped=groups is not None)
        most = np.sum(labels == 1) if groups is None else groups.nunique()
        if groups is not None and most < 2:
            raise TocsinError("Selecting needs two groups among the training rows. Give more.")
        count = _FOLDS if split == "forward" else int(np.clip(most, 2, _FOLDS))
        return make_folds(
            split, len(prepared.frame), count,
            labels=labels, groups=groups, random_state=self.random_state,
        )  # fmt: skip


def select_and_train(
    prepared: Prepared,
    detector: Detector,
    missing: str,
    selector: Selector | None,
    facts: JobFacts | None = None,
) -> tuple[Fitted, Selection | None]:
    """The last step of `fit`, and of each fold of `validate`."""
    if selector is None:
        return train(prepared, detector, missing, facts=facts), None
    selection = selector.select(prepared, detector, missing)
    detector = _with_named_response(prepared, detector)[0]
    facts = replace(facts or JobFacts(), selection=SelectionSummary.from_dict(selection.to_dict()))
    chosen = with_columns(prepared, selection.columns)
    return train(chosen, detector, missing, facts=facts), selection


def _with_named_response(prepared: Prepared, detector: Detector) -> tuple[Detector, list[str]]:
    """A copy that finds its response by name, not position, and the columns it always needs."""
    detector, schema = make_detector(detector), schema_for(detector, prepared.schema)
    essential = detector.essential_features(tuple(schema.features))
    if isinstance(detector, Conditional):
        names = (schema.features[at] for at in essential)
        detector.set_params(**dict(zip(("response", "trials"), names, strict=False)))
    return detector, [schema.columns[schema.owners[at]].name for at in essential]


def _candidates(prepared: Prepared, fixed: list[str]) -> list[str]:
    """An entity is only context for other columns, and cannot be a model on its own."""
    return [name for name in prepared.schema.without("entity").names if name not in fixed]


def _varying(prepared: Prepared, names: list[str], needed: int) -> list[str]:
    """A constant has no proper density, and would win on likelihood while explaining nothing."""
    frame = prepared.frame if prepared.labels is None else prepared.frame[prepared.labels != 1]
    varying = [name for name in names if frame[name].nunique() > 1]
    if len(varying) < needed:
        raise TocsinError(f"Cannot select {counted(needed, 'column')}: only {len(varying)} vary.")
    if constant := [name for name in names if name not in varying]:
        notice(f"Not selected, as constant in the normal rows: {listing(constant)}.")
    return varying


def _comparable_rows(prepared: Prepared, missing: str) -> Prepared:
    """Sets of columns are compared on the same rows: the complete ones, where that is cheap."""
    complete, total = complete_rows(prepared), len(prepared.frame)
    affordable = len(complete) >= (1 - MOST_DROPPED) * total and not prepared.in_time
    if len(complete) == total or not (missing == "drop" or (missing == "auto" and affordable)):
        return prepared
    if len(complete) < 2:
        raise TocsinError(
            "Columns are compared on rows that have them all, and there are none. "
            "Leave out the emptiest columns with `ignore`."
        )
    notice(f"Columns are compared on the {len(complete):,} of {total:,} rows that have them all.")
    return with_rows(prepared, complete)
