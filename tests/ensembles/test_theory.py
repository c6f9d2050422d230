"""Why ensembles work (Aggarwal and Sathe 2015; Rayana and Akoglu 2016)."""

import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

import tocsin
from tocsin.detectors import KNN, Detector, Hotelling, IsolationForest
from tocsin.ensembles import Ensemble, IterativeRemoval, Select, VariableSubsampling


class Noise(Detector):
    """Scores that say nothing of a row."""

    random_state: int = 0

    def learn(self, rows):
        self.waves_ = self.seeded_generator().normal(size=rows.width) * 1e4

    def score_rows(self, rows):
        return np.sin(rows.table @ self.waves_)


def test_averaging_lowers_variance():
    rng = np.random.default_rng(0)
    probes = rng.normal(size=(200, 2))

    def variance(n_estimators):
        ensemble = VariableSubsampling(
            KNN(1), n_estimators=n_estimators, min_samples=20, max_samples=60, calibration="quota"
        )
        fits = (ensemble.fit(rng.normal(size=(400, 2))) for _ in range(12))
        return np.var([zscore(fit.anomaly_score(probes)) for fit in fits], axis=0).mean()

    one, five, thirty = variance(1), variance(5), variance(30)
    assert thirty < five / 2 < one / 4


@pytest.mark.parametrize(("detector", "size", "spread"), [(KNN(15), 22, 0.7), (Hotelling(), 70, 1)])
def test_iterative_removal_recovers_a_cluster_that_masks_itself(detector, size, spread):
    rng = np.random.default_rng(0)
    values = np.vstack([rng.normal(size=(1000, 3)), rng.normal(5, spread, size=(size, 3))])
    alone = tocsin.detect(values, detector=detector)["alarm"]
    removal = tocsin.detect(values, detector=IterativeRemoval(detector))["alarm"]
    assert alone[1000:].mean() < 0.2
    assert removal[1000:].all() and removal[:1000].sum() <= 8


@pytest.mark.parametrize("detector", [KNN(), Hotelling(), IsolationForest(30)], ids=repr)
def test_iterative_removal_takes_about_three_in_a_thousand_from_clean_data(detector):
    removal = IterativeRemoval(detector, calibration="quota")
    tables = np.random.default_rng(0).normal(size=(8, 1000, 4))
    lost = np.mean([len(removal.fit(table).removed_) for table in tables]) / 1000
    assert 0.0005 < lost < 0.007


def test_iterative_removal_stops_at_its_caps():
    rng = np.random.default_rng(0)
    values = np.vstack([rng.normal(size=(450, 2)), rng.normal(size=(50, 2)) * 100])
    removal = IterativeRemoval(max_share=0.04, max_rounds=1, calibration="quota").fit(values)
    assert (len(removal.removed_), removal.n_rounds_) == (19, 1)


def test_select_drops_planted_noise_and_beats_the_plain_average():
    rng = np.random.default_rng(0)
    values = np.vstack([rng.normal(size=(950, 4)), rng.normal(size=(50, 4)) * 2.5])
    labels = np.arange(1000) >= 950
    members = [KNN(10), Hotelling(), IsolationForest(50), *[Noise()] * 5]
    select, average = (
        kind(members, calibration="quota").fit(values) for kind in (Select, Ensemble)
    )
    assert select.kept_[0] < 3 and sum(position >= 3 for position in select.kept_) <= 2
    assert len(select.member_scores(values).columns) == len(select.kept_)
    chosen, plain = (roc_auc_score(labels, fit.training_scores_) for fit in (select, average))
    assert chosen > plain + 0.02
