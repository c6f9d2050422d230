import numpy as np
import pytest
from plugin.example.tocsin_example import Farthest, Jump
from sklearn.base import clone

import tocsin
from tocsin.testing import check_detector


@pytest.mark.parametrize("detector", [Farthest(), Jump(lag=3)], ids=repr)
def test_a_sound_detector_passes(detector):
    check_detector(detector)


def test_an_ordinary_init_takes_the_shared_parameters():
    class Heir(Farthest):
        learned_: float

    for cls in (Farthest, Heir):
        copy = clone(cls(2, false_alarm_rate=0.1))
        assert (copy.power, copy.false_alarm_rate, copy.n_jobs) == (2, 0.1, None)


class Inverted(Farthest):
    def score_rows(self, rows):
        return -super().score_rows(rows)


class RescalesEachBatch(Farthest):
    def score_rows(self, rows):
        return np.abs(rows.scaling().apply(rows.table)).max(axis=1)


class CountsItsCalls(Farthest):
    def score_rows(self, rows):
        self.calls_ = getattr(self, "calls_", 0) + 1
        return super().score_rows(rows)


class Unseeded(Farthest):
    def learn(self, rows):
        self.scaling_, self.luck_ = rows.scaling(), np.random.default_rng().random()


class InRawUnits(Farthest):
    def score_rows(self, rows):
        return np.abs(rows.table).max(axis=1).clip(max=1e9)


class Overflows(Farthest):
    def score_rows(self, rows):
        return np.exp(super().score_rows(rows))


class HidesWhatItLearned(Farthest):
    def learn(self, rows):
        self.scaling_, self.factor = rows.scaling(), 2.0

    def score_rows(self, rows):
        return self.factor * super().score_rows(rows)


class Forgetful(Jump):
    history = 0


@pytest.mark.parametrize(
    ("cls", "rule"),
    [
        (Inverted, "ranking"),
        (RescalesEachBatch, "independence"),
        (CountsItsCalls, "purity"),
        (Unseeded, "seed"),
        (InRawUnits, "units"),
        (Overflows, "finite"),
        (HidesWhatItLearned, "saving"),
        (Forgetful, "streaming"),
    ],
)
def test_a_broken_rule_is_named(cls, rule):
    with pytest.raises(AssertionError, match=rf"(?s){cls.__name__} breaks .*\n{rule}: "):
        check_detector(cls())


def test_a_rule_can_be_skipped():
    check_detector(InRawUnits(), skip=["units"])
    with pytest.raises(tocsin.TocsinError, match="skip"):
        check_detector(Farthest(), skip=["unit"])
