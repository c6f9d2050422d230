import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant


def two_machines(rows, seed, **options):
    pumps = [
        make_plant(rows, seed=seed + at, **options).assign(pump=name)
        for at, name in enumerate(["north", "south"])
    ]
    return pd.concat(pumps).sort_values("time", kind="stable", ignore_index=True)


@pytest.fixture(scope="session")
def monitor():
    return tocsin.fit(two_machines(800, 0, anomalies=()), by="pump")


@pytest.fixture(scope="session")
def readings():
    """Two machines in turn, with faults, a gap, missing cells, and a stamp far in the future."""
    data = two_machines(1200, 5, anomalies=["spike", "level_shift"], start="2025-03-01")
    data.loc[np.arange(50, 2400, 170), "flow_m3_h"] = np.nan
    data.loc[901, "time"] += pd.Timedelta(days=6)
    return data.drop(index=range(590, 610)).reset_index(drop=True)
