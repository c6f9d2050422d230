"""Any table detector on sliding windows."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np

from tocsin._checks import require_choice
from tocsin._types import Floats, Ints
from tocsin.detectors.base import Cause, Detector, Rows, Scaling, Symptom
from tocsin.ensembles import AutoEnsemble
from tocsin.ensembles.base import learn_as_member, make_detector
from tocsin.errors import TocsinError
from tocsin.kernels import FEATURES, blocks, project, segment_means, window_features
from tocsin.series.base import culprits
from tocsin.series.windows._base import FilledSensor, WindowDetector, training_shift
from tocsin.series.windows._shapes import sample_of

_MOST_SEGMENTS = 32
_VALUES_IN_ALL = 256
_MOST_WINDOWS = 20_000
_LEAST_WINDOWS = 512
_MOST_CELLS = 2**22
_DONORS = 128
# A feature's least spread, in its sensor's standard deviations, and the share of its spread that
# is rounding. The mean over each cycle of a noiseless wave must count as constant.
_RESOLUTION = 1e-4
_ROUNDING = 1e-6


class Windowed(WindowDetector):
    """A table detector or ensemble whose rows are windows of all the sensors together.

    Its "values" are the piecewise aggregate approximation (Keogh et al. 2001).

    Parameters:
        detector: An estimator or a registered name. None is the default for tables.
        features: What describes each sensor's window: any of "mean", "spread", "range", "slope",
            "min", "max" and "values", the window itself as at most 32 means of its parts.

    >>> from tocsin.detectors import KNN
    >>> noise = np.random.default_rng(0).normal(size=(1200, 1))
    >>> noise[1100:] *= 4
    >>> detector = Windowed(KNN(), window=20).fit(noise[:1000])
    >>> detector.predict(noise[1000:])[[50, 150]]
    array([ 1, -1])
    """

    detector: Any = None
    _: KW_ONLY
    window: int | str = "auto"
    features: str | Sequence[str] = ("mean", "spread", "range", "slope")
    random_state: int | None = 0

    def learn(self, rows: Rows) -> None:
        assert rows.steps is not None
        detector, rng = self._new_detector(rows), self.seeded_generator()
        self._choose_window(rows)
        self.kinds_ = self._kinds(rows.width)
        # Windows a row apart are near copies, so only one in each stride is learned from. All in a
        # stride share an id, which keeps that copy from being their neighbour.
        self.stride_ = max(1, min(self.window_ // 2, len(rows) // _LEAST_WINDOWS))
        sensors, shift = self._sensors(rows), training_shift(rows) or 0
        usable = np.array([sensor.usable[rows.steps] for sensor in sensors])
        self._notice_unwatched([not own.any() for own in usable], rows)
        ends = rng.permutation(rows.steps[usable.any(axis=0)])
        ends = ends[np.unique((ends + shift) // self.stride_, return_index=True)[1]]
        if len(ends) < 2:
            self.detector_ = None
            return
        most = max(_LEAST_WINDOWS, _MOST_CELLS // (rows.width * len(self.kinds_)))
        ends = sample_of(ends, min(most, _MOST_WINDOWS), int(rng.integers(2**31)))
        table = self._table(sensors, ends)
        scaling = Scaling.learn(table)
        self.feature_scaling_ = replace(scaling, spread=np.maximum(scaling.spread, _RESOLUTION))
        fullest = np.lexsort([rng.random(len(table)), np.isnan(table).sum(axis=1)])
        self.donors_ = self.feature_scaling_.apply(table[fullest[:_DONORS]])
        training = Rows(self._completed(table), (ends + shift) // self.stride_)
        learn_as_member(detector, training, rng)
        self.detector_ = detector
        sample = sample_of(np.arange(len(ends)), _LEAST_WINDOWS, 0)
        self.usual_ = float(np.median(detector.score_all(training.take(sample))))

    def score_rows(self, rows: Rows) -> Floats:
        detector = self.detector_
        if detector is None:
            return np.zeros(len(rows))
        sensors, shift = self._sensors(rows), training_shift(rows)

        def score(ends: Ints) -> Floats:
            table, scores = self._table(sensors, ends), np.full((len(ends), 1), np.nan)
            seen = ~np.isnan(table).all(axis=1)
            ids = None if shift is None else (ends[seen] + shift) // self.stride_
            scores[seen, 0] = detector.score_all(Rows(self._completed(table[seen]), ids))
            return scores

        return np.nan_to_num(self._at_rows(rows, score)[:, 0], nan=self.usual_)

    def explain(self, rows: Rows) -> list[list[Cause]]:
        """Blames the sensors whose features are farthest from their usual values."""
        if self.detector_ is None:
            return [[] for _ in range(len(rows))]
        sensors, scaling = self._sensors(rows), self.scaling_

        def deviations(ends: Ints) -> Floats:
            return np.abs(self.feature_scaling_.apply(self._table(sensors, ends), np.nan))

        sizes = np.nan_to_num(self._at_rows(rows, deviations)).reshape(len(rows), rows.width, -1)
        z_scores = np.where(np.isnan(rows.table), 0.0, sizes.max(axis=2) + 1e-9)
        unusual = [(Symptom.UNUSUAL, self.window_, kind) for kind in self.kinds_]
        return [
            [
                Cause(j, scaling.centre[j], scaling.spread[j], *unusual[sizes[t, j].argmax()])
                for j in columns
            ]
            for t, columns in enumerate(culprits(z_scores, z_scores))
        ]

    def _new_detector(self, rows: Rows) -> Detector:
        if self.detector is None:
            return AutoEnsemble("mixed" if rows.within else "normal")
        detector = make_detector(self.detector)
        if detector.tags.series or detector.tags.supervised:
            raise TocsinError(
                f"Windowed takes an unsupervised table detector, not {type(detector).__name__}."
            )
        return detector

    def _kinds(self, sensors: int) -> list[str]:
        """The kind of each column that one sensor adds to the table."""
        names = self.features if isinstance(self.features, list | tuple) else [self.features]
        for name in names or [""]:
            require_choice("features", name, (*FEATURES, "values"))
        segments = min(self.window_, _MOST_SEGMENTS, max(2, _VALUES_IN_ALL // sensors))
        values = ["values"] * segments if "values" in names else []
        return [name for name in FEATURES if name in names] + values

    def _table(self, sensors: list[FilledSensor], ends: Ints) -> Floats:
        """One row per window, with NaN for a sensor that has no usable window there."""
        chosen = [FEATURES.index(kind) for kind in self.kinds_ if kind != "values"]
        segments = len(self.kinds_) - len(chosen)
        table = np.full((len(ends), len(sensors), len(self.kinds_)), np.nan)
        for j, (series, usable) in enumerate(sensors):
            known = usable[ends]
            if chosen:
                features = window_features(series, ends[known], self.window_)
                table[known, j, : len(chosen)] = features[:, chosen]
            if segments:
                means = segment_means(series, ends[known], self.window_, segments)
                table[known, j, len(chosen) :] = means
        return table.reshape(len(ends), -1)

    def _completed(self, table: Floats) -> Floats:
        """Standardised, with a missing sensor's features taken from the most similar donor."""
        points, known = self.feature_scaling_.apply(table), ~np.isnan(table)
        incomplete = np.flatnonzero(~known.all(axis=1))
        for block in blocks(len(incomplete), _LEAST_WINDOWS):
            rows = incomplete[block]
            lengths = project(known[rows].astype(np.float64), self.donors_.T**2)
            nearest = (lengths - 2 * project(points[rows], self.donors_.T)).argmin(axis=1)
            points[rows] = np.where(known[rows], points[rows], self.donors_[nearest])
        points[np.abs(points) < _ROUNDING] = 0.0
        return points
