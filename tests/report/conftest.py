import numpy as np
import pandas as pd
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


@pytest.fixture(scope="session")
def fleet():
    """A result and its data, across the start of summer time.

    Pump 7 is at 207 for three rows, pump 3 stops and pump 5 sends nothing. Pump 1 is noisy.
    """
    rng, stem = (
        np.random.default_rng(0),
        "plant.north.building-seven.cooling-water.circuit-two.pump",
    )
    time = pd.date_range("2025-03-01", periods=900, freq="h", tz="Europe/Berlin")
    data = pd.concat(
        pd.DataFrame({"time": time, "pump": f"{stem}-{n}", "heat": rng.normal(60, 1, 900).round(1)})
        for n in range(12)
    )
    model = tocsin.fit(
        data[data.index < 600], by="pump", detector="hotelling", limits={"heat": (0, 90)}
    )
    number = data["pump"].str.rpartition("-")[2].astype(int)
    data.loc[(number == 7) & data.index.isin([650, 651, 652]), "heat"] = 207
    data.loc[(number == 1) & (data.index % 25 == 0), "heat"] = 63.9
    data = data[(data.index >= 600) & (number != 5) & ((number != 3) | (data.index < 800))]
    return model.score(data), data
