"""Learning from a few labelled anomalies and many unlabelled rows."""

from dataclasses import KW_ONLY, replace
from typing import Self

import numpy as np

from tocsin._checks import require_count
from tocsin._feedback import collect_notices, counted, notice
from tocsin._types import Bools, Floats
from tocsin.calibration import DEFAULT_RATE, pruned
from tocsin.detectors.base import Basis, Cause, Rows, Scaling, Supervised, Symptom, Tags
from tocsin.ensembles.base import learn_as_member
from tocsin.ensembles.default._auto import AutoEnsemble
from tocsin.ensembles.default._likeness import grow_likeness

_LEAST_LIKENESS = 0.05
_STRANGENESS_WEIGHT = 0.15
# The share of the false-alarm rate that is spent on rows unlike the labelled anomalies.
_FOR_NEW_KINDS = 0.2
# The slopes of such a row's score, below and above the threshold.
_STEEP, _SLOW = 30.0, 0.125
# An unlabelled row is taken for an anomaly at these tail probabilities of the normal rows.
_ALIKE, _GROSS = 0.003, 1e-6
_MOST_GROSS = 0.015  # A larger group of strange rows may well be normal.


class Guided(Supervised):
    """Ranks rows by their likeness to the labelled anomalies. Takes `fit(X, y)`.

    Rows labelled 0 may hide more anomalies. Those that plainly are such are set aside, and the rest
    set the threshold (Liu et al. 2002). A row of a kind that nobody labelled still alarms if it is
    very strange to the default ensemble.

    Parameters:
        n_estimators: How many trees measure the likeness.

    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> X[:20, 0] += 6
    >>> guided = Guided(50).fit(X, np.arange(500) < 5)
    >>> guided.predict([[6, 0, 0], [0, 0, -12], [0, 0, 0]])
    array([-1, -1,  1])
    """

    n_estimators: int = 200
    _: KW_ONLY
    false_alarm_rate: float | None = DEFAULT_RATE
    random_state: int | None = 0

    tags = Tags(supervised=True, few_labels=True, explains=True, fills=True, reads_entities=True)

    def learn(self, rows: Rows) -> None:
        self._learn(rows)

    def score_rows(self, rows: Rows) -> Floats:
        return np.maximum(*self._as_known_and_new_kind(rows))

    def explain(self, rows: Rows) -> list[list[Cause]] | None:
        found = self.ensemble_.cells_.explain(rows)
        for at in np.flatnonzero(np.greater(*self._as_known_and_new_kind(rows))):
            found[at] = [
                cause._replace(symptom=Symptom.LIKE_LABELLED, basis=Basis.ROW)
                for cause in found[at][:1]
            ]
        return found

    def _as_known_and_new_kind(self, rows: Rows) -> tuple[Floats, Floats]:
        strangeness = self.ensemble_.score_all(rows)
        known_kind = _known_kind(self.forest_.mean_depths(self._points(rows)), strangeness)
        # From the knee on, strangeness alone lifts a row to the threshold, and slowly beyond.
        past = (strangeness - self.knee_) / self.unit_
        new_kind = np.where(past > 0, _SLOW * np.log1p(np.abs(past)), _STEEP * past)
        return known_kind, self.level_ + new_kind

    def fit_rows(self, rows: Rows, *, within: bool = False) -> Self:
        with collect_notices(mute=True):
            hidden = _hidden(*self._learn(rows), self._both_classes(rows))
        if hidden.any():
            notice(
                f"{counted(int(hidden.sum()), 'unlabelled row')} looked like the labelled "
                "anomalies or lay far from all others, and did not count as normal."
            )
        super().fit_rows(rows.take(~hidden), within=within)
        if hidden.any():
            self.training_scores_ = self.score_all(rows)
            if self.calibration_.promise == "guaranteed":
                self.calibration_ = replace(self.calibration_, promise="estimated")
        return self

    def _learn(self, rows: Rows) -> tuple[Floats, Floats]:
        """Returns each row's likeness by the trees that did not see it, and its strangeness."""
        require_count("n_estimators", self.n_estimators)
        labels, rng = self._both_classes(rows), self.seeded_generator()
        self.ensemble_ = AutoEnsemble("mixed")
        learn_as_member(self.ensemble_, rows, rng)
        self.scaling_ = Scaling.learn(rows.table).as_kind("soft", rows.table)
        self.forest_, likeness = grow_likeness(self._points(rows), labels, self.n_estimators, rng)
        strangeness, rate = self.ensemble_.score_all(rows), self.false_alarm_rate or DEFAULT_RATE
        shares = 1 - np.clip([rate * _FOR_NEW_KINDS, rate * (1 - 2 * _FOR_NEW_KINDS)], 0, 1)
        unlike = ~labels & (likeness <= np.quantile(likeness[~labels], 0.98))
        self.knee_ = float(np.quantile(strangeness[unlike], shares[0]))
        self.unit_ = max(self.knee_ - float(np.median(strangeness)), 1.0)
        self.level_ = float(np.quantile(_known_kind(likeness, strangeness)[~labels], shares[1]))
        return likeness, strangeness

    def _points(self, rows: Rows) -> Floats:
        """Without the entities, whose codes have no order."""
        cells = self.ensemble_.cells_
        points, layout = self.scaling_.apply(cells.filled(rows)), cells.judge_.layout
        points[:, layout.features[layout.judged :]] = 0.0
        return points


def _known_kind(likeness: Floats, strangeness: Floats) -> Floats:
    return np.log(likeness + _LEAST_LIKENESS) + _STRANGENESS_WEIGHT * np.arcsinh(strangeness)


def _hidden(likeness: Floats, strangeness: Floats, labels: Bools) -> Bools:
    """Unlabelled rows that stand out from the others, and are as alike as labelled ones are."""
    # One or two labelled rows of a kind of their own must not bring the bar down to normal rows.
    low, median = np.quantile(likeness[labels], [0.1, 0.5])
    alike = likeness > max(pruned(likeness[~labels], _ALIKE).threshold, low, median / 2)
    rest = strangeness[~labels & ~alike]
    gross = strangeness > max(pruned(rest, _GROSS).threshold, np.quantile(rest, 1 - _MOST_GROSS))
    return (alike | gross) & ~labels
