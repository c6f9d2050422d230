"""The fitted model."""

from dataclasses import replace
from os import PathLike
from typing import Any

import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.detectors.base import Detector
from tocsin.model._stream import Stream
from tocsin.model.persistence import load_model, load_state, save_model
from tocsin.model.scoring import (
    Batch,
    Explain,
    Fitted,
    Tally,
    normal_ranges,
    result_frame,
    score_batch,
    wanted_by,
)
from tocsin.model.summary import describe
from tocsin.model.training import recalibrated
from tocsin.tables.io import ReadOptions, read_table


class Model:
    """Columns, detector and threshold, frozen together. Get one from `fit` or `load`.

    Scoring never changes it, so any number of threads may share it. `print(model)` describes it.
    `n_jobs` is the number of threads it scores with; None is every core.

    >>> import numpy as np
    >>> import tocsin
    >>> history = np.random.default_rng(0).normal(size=(300, 2))
    >>> model = tocsin.fit(history, detector="hotelling", false_alarm_rate=0.01)
    >>> model.score(np.array([[0, 0], [0, 9]]))["alarm"].tolist()
    [False, True]
    """

    def __init__(self, fitted: Fitted) -> None:
        self._fitted, self.n_jobs = fitted, fitted.n_jobs

    @property
    def columns(self) -> list[str]:
        """The columns that it scores."""
        return self._fitted.schema.names

    @property
    def summary(self) -> dict[str, Any]:
        """What it learned from and what it promises, as plain data."""
        return self._fitted.summary.to_dict()

    @property
    def detector(self) -> Detector:
        """The fitted detector."""
        return self._fitted.only.detector

    def score(self, data: Any, *, details: bool = False, accept: Any = None) -> pd.DataFrame:
        """Score rows, starting with no history.

        Returns a frame on the input's index with `score`, `p_value`, `alarm`, `status` and
        `reason`. Its `attrs["summary"]` counts them. `details` appends the `column` that departs
        most in each row, with its `observed` and `expected` value and its range, `low` to `high`.
        `accept` is as for `fit`, and holds for this call.
        """
        with collect_notices() as notices:
            model, explain = fitted_of(self).accepting(accept), Explain.of(details)
            scored, _ = score_batch(model, Batch.read(model.schema, data), {}, explain)
        summary = Tally().add(model, scored).summary(model, notices)
        return result_frame(scored, summary, details=details)

    def normal_range(self, data: Any) -> pd.DataFrame:
        """For a conditional model, each row's `normal_low` and `normal_high` response."""
        with collect_notices():
            return normal_ranges(self._fitted, Batch.read(self._fitted.schema, data))

    def stream(self, state: str | PathLike[str] | None = None) -> Stream:
        """A new stream, or one that resumes from a file written by `Stream.save`."""
        return Stream(fitted_of(self), {} if state is None else load_state(self._fitted, state))

    def recalibrate(
        self,
        data: Any,
        *,
        label: str | None = None,
        anomaly_label: object = None,
        false_alarm_rate: float | None = None,
    ) -> "Model":
        """A new model with the same detector, and a threshold set on newer normal rows.

        `data` must not be rows that it was fitted on. Rows labelled anomalous are kept out. The
        drift check then compares with these rows. With no rate, the model keeps its own.
        """
        with collect_notices() as notices:
            settings = label, anomaly_label, false_alarm_rate, notices
            reading = ReadOptions(wanted=wanted_by(fitted_of(self).schema, label))
            return Model(recalibrated(fitted_of(self), read_table(data, reading), *settings))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file. An existing file is replaced whole or not at all."""
        save_model(self._fitted, path)

    def __str__(self) -> str:
        return describe(self._fitted.summary)

    def __repr__(self) -> str:
        return f"<tocsin.Model: {self._fitted.summary.detector} on {len(self.columns)} columns>"


def load(path: str | PathLike[str]) -> Model:
    """Open a model file. No code in the file is run."""
    return Model(load_model(path))


def fitted_of(model: Model) -> Fitted:
    """The parts of a model, for the packages that build on it."""
    return replace(model._fitted, n_jobs=model.n_jobs)
