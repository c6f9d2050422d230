"""Fit a detector, and obtain the scores that its calibration rule needs."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from tocsin._feedback import collect_notices, counted, notice, progress
from tocsin._types import Floats, Ints
from tocsin.calibration import (
    MAX_CALIBRATION_ROWS,
    Calibration,
    chi_square,
    even_odds,
    held_out,
    pruned,
    quota,
    three_sigma,
)
from tocsin.detectors.base._blocked import fit_in_blocks
from tocsin.detectors.base._method import Method
from tocsin.detectors.base._rescaling import on_final_scale
from tocsin.detectors.base._rows import Rows
from tocsin.errors import TocsinError
from tocsin.kernels import parallel_map

# From this many rows a quarter can be spared for good, which makes the rate a guarantee.
_SPARE_FROM = 8_000
_FOLDS = 5
_WIDE = 1_000  # With more columns, a fit is too slow to repeat for each fold of five.
_FEWEST_WANDERING, _ROWS_CHECKED = 100, 2_000
# A score is far if it lies this many times as far above the median as the top handful begins.
_FAR = 10
_HANDFUL = 0.02


def fit_and_calibrate(detector: Method, rows: Rows, within: bool) -> tuple[Floats, Calibration]:
    """Fit `detector` in place. Returns its training scores and its calibration."""
    if detector.calibration != "held_out" or within or detector.tags.looks_ahead:
        scores = _learn_and_score(detector, rows)
        if within and not detector.tags.series:
            # A category's first feature already tells its level.
            told = [at for at, kind in enumerate(rows.constraints.kinds) if kind != "indicator"]
            scores = _equal_for_equal_rows(rows.table[:, told] if told else rows.table, scores)
        calibration = _from_training_scores(detector, scores[_normal(rows)])
    elif rows.in_time and not detector.tags.supervised:
        scores, calibration = fit_in_blocks(detector, rows)
    else:
        scores, unseen, deployed = _with_unseen_scores(detector, rows)
        rate = detector.false_alarm_rate
        if rate is None:
            calibration = even_odds(unseen)
        elif detector.tags.expects_anomalies:
            calibration = pruned(unseen, rate)
        else:
            calibration = held_out(unseen, rate, by_deployed_scorer=deployed)
            _warn_if_raised_by_outliers(unseen, calibration.threshold, rate)
    if not within and not (scores > calibration.threshold).any():
        _warn_if_deaf(detector, rows, calibration)
    return scores, calibration


def _from_training_scores(detector: Method, scores: Floats) -> Calibration:
    rate = detector.false_alarm_rate
    if detector.calibration == "sigma":
        return three_sigma(scores)
    if rate is None:
        return even_odds(scores)
    if detector.calibration == "quota":
        return quota(scores, rate)
    if detector.calibration == "held_out":
        return pruned(scores, rate)
    if detector._degrees_of_freedom is None:
        raise TocsinError(
            f"The scores of {type(detector).__name__} follow no χ² law. "
            "Use calibration 'held_out', or the detector 'hotelling'."
        )
    return chi_square(detector._degrees_of_freedom, rate, len(scores))


def _with_unseen_scores(detector: Method, rows: Rows) -> tuple[Floats, Floats, bool]:
    """Training scores, scores of unseen normal rows, and whether the final scorer gave those."""
    normal = _normal(rows)
    wanders = not rows.in_time and _wanders(rows.table[normal[:_ROWS_CHECKED]])
    if detector.tags.leaves_one_out and not wanders:
        scores = _learn_and_score(detector, rows)
        return scores, scores[normal], False
    rng = detector.seeded_generator()
    if len(normal) >= _SPARE_FROM and not (rows.in_time or wanders):
        count = min(len(normal) // 4, MAX_CALIBRATION_ROWS)
        spared = normal[rng.choice(len(normal), count, replace=False)]
        detector.learn(_without(rows, spared))
        scores = detector.score_all(rows)
        return scores, scores[spared], True

    scores = _learn_and_score(detector, rows)
    order = normal if rows.in_time or wanders else rng.permutation(normal)
    folds = np.array_split(order, min(_FOLDS if rows.width <= _WIDE else 2, len(order)))
    with collect_notices(mute=True), progress("Calibrating", len(folds)) as advance:

        def score_fold(fold: Ints) -> Floats:
            twin, seen = clone(detector), _without(rows, fold)
            twin.learn(seen)
            advance(1)
            scores = twin.score_all(rows.take(fold))
            if detector.tags.supervised and not detector.tags.few_labels:
                # With fewer normal rows to learn from, its odds ran high.
                return scores + np.log1p(-len(fold) / len(normal))
            return on_final_scale(scores, twin, detector, seen)

        return scores, np.concatenate(parallel_map(score_fold, folds)), False


def _wanders(values: Floats) -> bool:
    """Whether a table is a series with no clock, whose neighbours would vouch for each other.

    Most of its columns then move little from row to row, and farther over several rows. A table
    that is merely sorted or grouped has a column that never turns, or that seldom moves.
    """
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < _FEWEST_WANDERING:
        return False
    shuffled = np.random.default_rng(0).permutation(values)
    with np.errstate(over="ignore"):
        steps = np.diff(values, axis=0)
        near, farther, apart = (
            np.median(np.abs(moves), axis=0)
            for moves in (steps, values[4:] - values[:-4], values - shuffled)
        )
    varies = steps.any(axis=0)
    orders = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0) | ((steps == 0).mean(axis=0) > 0.8)
    wandering = (near < apart / 2) & (near < farther / 1.3)
    return bool(2 * wandering.sum() > varies.sum()) and not (orders & varies).any()


def _learn_and_score(detector: Method, rows: Rows) -> Floats:
    detector.learn(rows)
    return detector.score_all(rows)


def _equal_for_equal_rows(values: Floats, scores: Floats) -> Floats:
    """A sample may hold one of two equal rows, which is then a neighbour only of the other."""
    fingerprints = pd.util.hash_pandas_object(pd.DataFrame(values + 0.0, copy=False), index=False)
    return (
        pd.Series(scores).groupby(fingerprints.to_numpy(), sort=False).transform("min").to_numpy()
    )


def _normal(rows: Rows) -> Ints:
    return np.arange(len(rows)) if rows.labels is None else np.flatnonzero(~rows.labels)


def _without(rows: Rows, positions: Ints) -> Rows:
    kept = np.ones(len(rows), dtype=bool)
    kept[positions] = False
    return rows.take(np.flatnonzero(kept))


def _warn_if_raised_by_outliers(unseen: Floats, threshold: float, rate: float) -> None:
    """A handful of glitches in the history can lift the threshold above most real faults."""
    if not _HANDFUL / 20 <= rate <= _HANDFUL / 2 or len(unseen) * _HANDFUL < 2:
        return
    median, high = np.quantile(unseen, [0.5, 1 - _HANDFUL])
    bar = median + _FAR * (high - median)
    if high > median and min(threshold, unseen.max()) > bar:
        notice(
            f"{counted(int((unseen > bar).sum()), 'row')} of the history, far from all the rest, "
            "raised the threshold a long way, so smaller faults will be missed. `detect` finds "
            "such rows. If they were not normal, label them or leave them out."
        )


def _warn_if_deaf(detector: Method, rows: Rows, calibration: Calibration) -> None:
    """A bounded score can end below its own threshold. Try rows far outside the training data."""
    if detector.tags.series or detector.tags.supervised:
        return
    sample = np.nan_to_num(rows.table[:: max(1, len(rows) // 1000)]).clip(-1e290, 1e290)
    directions = detector.seeded_generator().choice([-1.0, 1.0], size=(32, rows.width))
    far = sample[0] + 1e6 * (np.ptp(sample, axis=0) + 1e-6 * np.abs(sample[0]) + 1) * directions
    try:
        with np.errstate(all="ignore"):
            scores = detector.score_all(Rows.of(far))
    except ValueError:  # Another library's estimator may not take such rows.
        return
    if not (scores > calibration.threshold).any():
        notice(
            f"{type(detector).__name__} may never alarm at this false-alarm rate: rows far outside "
            "the training data still score below its threshold. Give it more rows, ask for a "
            "higher rate, or use the default detector, whose scores have no ceiling."
        )
