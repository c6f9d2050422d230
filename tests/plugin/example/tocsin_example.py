"""A plug-in with one detector for tables and one for series."""

import numpy as np

from tocsin.detectors import Cause, Detector, SeriesDetector


class Farthest(Detector):
    def __init__(self, power=1.0):
        self.power = power

    def learn(self, rows):
        self.scaling_ = rows.scaling()

    def score_rows(self, rows):
        return np.abs(self.scaling_.apply(rows.table)).max(axis=1) ** self.power

    def explain(self, rows):
        worst = np.abs(self.scaling_.apply(rows.table)).argmax(axis=1)
        return [[Cause(at, self.scaling_.centre[at], self.scaling_.spread[at])] for at in worst]


class Jump(SeriesDetector):
    lag: int = 1

    @property
    def history(self):
        return self.lag

    def learn(self, rows):
        self.scaling_ = rows.scaling()

    def score_rows(self, rows):
        windows = rows.windows(self.lag + 1)
        before, now = (self.scaling_.apply(windows[:, at], missing=np.nan) for at in (0, -1))
        return np.nan_to_num(np.abs(now - before)).max(axis=1)
