"""The fitted model."""

import copy
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.model._recalibration import recalibrated
from tocsin.model._stream import Stream, bound_rows, saved_tracks
from tocsin.model.persistence import read_archive, write_archive
from tocsin.model.scoring import Scorer, Track, normal_ranges
from tocsin.model.summary import Tally, describe
from tocsin.tables.schema import Schema


class Model:
    """Columns, detector and threshold, frozen together. Get one from `fit` or `load`.

    Scoring never changes it, so any number of threads may share it. `print(model)` describes it.
    `n_jobs` is the number of threads it scores with; None is every core.
    """

    def __init__(
        self,
        schema: Schema,
        scorers: dict[str, Scorer],
        summary: dict[str, Any],
        n_jobs: int | None = None,
    ) -> None:
        self._schema, self._scorers, self._summary = schema, scorers, summary
        self.n_jobs = n_jobs

    @property
    def columns(self) -> list[str]:
        """The columns that it scores."""
        return self._schema.names

    @property
    def summary(self) -> dict[str, Any]:
        """What it learned from and what it promises, as plain data."""
        return copy.deepcopy(self._summary)

    @property
    def detector(self) -> Detector:
        """The fitted detector."""
        if len(self._scorers) > 1:
            raise TocsinError("This model has one detector per machine; see its summary.")
        return next(iter(self._scorers.values())).detector

    def score(self, data: Any) -> pd.DataFrame:
        """Score rows, starting with no history.

        Returns a frame on the input's index with `score`, `p_value`, `alarm`, `status` and
        `reason`. Its `attrs["summary"]` counts them.
        """
        with collect_notices() as notices:
            frame = bound_rows(self._schema, data)
            result = self.stream()._advance(frame)
            tally = Tally(self)
            tally.add(frame, result)
        result.attrs["summary"] = tally.summary(notices)
        return result

    def normal_range(self, data: Any) -> pd.DataFrame:
        """For a conditional model, each row's `normal_low` and `normal_high` response."""
        with collect_notices():
            return normal_ranges(self._schema, self._scorers, bound_rows(self._schema, data))

    def stream(self, state: str | PathLike[str] | None = None) -> Stream:
        """A new stream, or one that resumes from a file written by `Stream.save`."""
        return Stream(self, {} if state is None else saved_tracks(state, self._schema.features))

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
        return recalibrated(self, data, label, anomaly_label, false_alarm_rate)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file. An existing file is replaced whole or not at all."""
        state = {"summary": self._summary, "schema": self._schema, "scorers": self._scorers}
        write_archive(path, "model", state)

    def __str__(self) -> str:
        return describe(self._summary)

    def __repr__(self) -> str:
        return f"<tocsin.Model: {self._summary['detector']} on {len(self.columns)} columns>"


def load(path: str | PathLike[str]) -> Model:
    """Open a model file. No code in the file is run."""
    return read_archive(path, "model", _working_model)


def _working_model(state: Any) -> Model:
    """Try the model out, so that damage shows now and not in the middle of a run."""
    model = Model(state["schema"], state["scorers"], state["summary"])
    probe = np.zeros((1, len(model._schema.features)))
    for scorer in model._scorers.values():
        verdicts, _, _ = scorer.judge(probe, None, Track(), explain=True)
        if not np.isfinite(scorer.detector.calibration_.p_values(verdicts.scores)).all():
            raise ValueError("it gives no score")
    cells = {"number": 0.0, "category": "x", "machine": next(iter(model._scorers))}
    row = {name: [cells[role]] for name, role in model._schema.roles.items() if role in cells}
    with collect_notices(mute=True):
        model.score(pd.DataFrame(row))
    str(model)
    return model
