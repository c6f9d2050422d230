"""A detector that is written with public names alone can adapt, and its streams can be saved."""

import numpy as np
import pandas as pd

import tocsin
from tocsin.detectors import OnlineDetector


class Follower(OnlineDetector):
    def learn(self, rows):
        self.mean_ = np.nanmean(rows.table, axis=0)

    def start(self):
        return {"level": self.mean_}

    def score_one(self, row, state):
        return np.nanmax(np.abs(row - state["level"]))

    def learn_one(self, row, state):
        return {"level": state["level"] + 0.2 * np.nan_to_num(row - state["level"])}


def test_a_plug_in_learns_as_it_scores_and_its_stream_equals_a_batch(tmp_path):
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=700)})
    rows["time"] = pd.date_range("2025-01-06", periods=700, freq="h")
    rows.loc[600:, "x"] += 20
    rows.loc[640, "x"] = np.nan
    model = tocsin.fit(rows[:500], detector=Follower(), adapt=True)
    whole = model.score(rows[500:])
    assert model.summary["adapt"] and whole["status"][640] == "unscored"
    assert whole["alarm"].loc[600:603].all() and whole["alarm"].loc[620:].sum() <= 1

    stream = model.stream()
    first = stream.update(rows[500:605])
    stream.save(tmp_path / "state")
    rest = model.stream(tmp_path / "state").update(rows[605:])
    pd.testing.assert_frame_equal(pd.concat([first, rest]), whole)
