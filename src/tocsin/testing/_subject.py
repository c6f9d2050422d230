"""A detector under test, with data that suits it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from tocsin._types import Floats, Ints
from tocsin.api import fit
from tocsin.detectors import Detector
from tocsin.model import Model

COLUMNS = ["a", "b", "c"]
MODEL_RATE = 0.05


@dataclass
class Subject:
    template: Detector

    def make(self, **parameters: Any) -> Detector:
        return clone(self.template).set_params(**parameters)

    def data(self, rows: int = 300, seed: int = 0) -> tuple[Floats, Ints | None]:
        """Three related columns, and labels for a detector that needs them."""
        mixing = np.array([[1, 0.6, 0], [0, 0.8, 0.3], [0, 0, 1]])
        values = np.random.default_rng(seed).normal(size=(rows, 3)) @ mixing
        if self.template.tags.series:
            values = 0.2 * values + np.sin(np.arange(rows)[:, None] * np.pi / 10 + [0, 1, 2])
        if not self.template.tags.supervised:
            return values, None
        labels = np.arange(rows) % 10 == 0
        return values + 2 * labels[:, None], labels.astype(np.int64)

    def new_rows(self, rows: int = 600) -> Floats:
        """More rows than one chunk, with a few strange ones among them."""
        values = self.data(rows, seed=1)[0]
        values[70::100] += [6, -6, 3]
        return values

    def new_frame(self) -> pd.DataFrame:
        """With a missing cell in row 20, and nothing at all in row 40."""
        frame = pd.DataFrame(self.new_rows(300), columns=COLUMNS, index=np.arange(300)[::-1])
        frame.iloc[20, 0] = frame.iloc[40, :] = np.nan
        return frame

    @cached_property
    def fitted(self) -> Detector:
        return self.make().fit(*self.data())

    @cached_property
    def model(self) -> Model:
        values, labels = self.data()
        frame = pd.DataFrame(values, columns=COLUMNS).assign(label=0 if labels is None else labels)
        frame.loc[[33, 34], "b"] = np.nan
        return fit(frame, label="label", detector=self.make(), false_alarm_rate=MODEL_RATE)
