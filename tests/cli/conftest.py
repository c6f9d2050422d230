import numpy as np
import pandas as pd
import pytest

import tocsin


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    first = rng.normal(size=300)
    return pd.DataFrame({"a": first, "b": first + rng.normal(size=300) / 5}).round(4)


@pytest.fixture(scope="session")
def saved_model(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.tocsin"
    tocsin.fit(table, detector="hotelling").save(path)
    return path


@pytest.fixture
def data(table, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"
