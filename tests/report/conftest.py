import pytest

import tocsin
from tocsin.datasets import make_plant, make_production_line


@pytest.fixture(scope="session")
def plant():
    """A model of a series, its history, and later rows with two labelled faults."""
    history = make_plant(1200, anomalies=(), seed=1).drop(columns="label")
    today = make_plant(600, anomalies=("spike", "level_shift"), start="2025-02-20", seed=2)
    return tocsin.fit(history, detector="autoregression"), history, today


@pytest.fixture(scope="session")
def line():
    """An ensemble for a table with holes, its training rows, and its test rows."""
    train, test = make_production_line()
    ensemble = tocsin.ensembles.Ensemble([tocsin.detectors.Hotelling(), tocsin.detectors.KNN()])
    return tocsin.fit(train, label="label", detector=ensemble), train, test
