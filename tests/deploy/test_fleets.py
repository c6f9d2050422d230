"""A fleet scales out by machine, whether it is fitted or adapts."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tocsin
from tocsin.deploy import score_dask
from tocsin.tables.io import _sampling

dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def fleet():
    rng, time = np.random.default_rng(0), pd.date_range("2025-01-06", periods=600, freq="h")
    pumps = [
        pd.DataFrame({"time": time, "pump": name, "flow": rng.normal(level, 1, 600), "label": 0})
        for level, name in enumerate(["A", "B", "C"])
    ]
    data = pd.concat(pumps).sort_values("time", kind="stable", ignore_index=True)
    data.loc[400, ["flow", "label"]] = 50, 1
    data.loc[(data["pump"] == "B") & (data.index > 1300), "flow"] += 20
    return data


def test_a_fleet_too_large_to_sample_is_fitted_whole(fleet, monkeypatch):
    monkeypatch.setattr(_sampling, "MOST_ROWS", 300)
    options = {"by": "pump", "label": "label", "detector": "autoregression"}
    here, there = (tocsin.fit(own, **options) for own in (fleet, dd.from_pandas(fleet, 5)))
    assert_frame_equal(there.score(fleet), here.score(fleet))
    assert there.summary["machines"] == here.summary["machines"]
    assert there.summary["rows"] == here.summary["rows"]


def test_an_adapting_fleet_scores_as_in_one_place(fleet):
    model = tocsin.fit(fleet[:1200], by="pump", label="label", adapt=True, relearn_after=24)
    result = score_dask(model, dd.from_pandas(fleet, 7)).compute()
    assert_frame_equal(result, model.score(fleet), check_dtype=False)


def test_one_adapting_series_scores_as_in_one_place(fleet):
    one = fleet.loc[fleet["pump"] == "A", ["time", "flow"]]
    model = tocsin.fit(one, adapt=True)
    result = score_dask(model, dd.from_pandas(one, 2)).compute()
    assert_frame_equal(result, model.score(one), check_dtype=False)


def test_a_mistyped_time_at_the_edge_of_a_partition(fleet):
    one = fleet.loc[fleet["pump"] == "A", ["time", "flow"]].reset_index(drop=True)
    model = tocsin.fit(one, detector="autoregression")
    one.loc[[20, 199, 400], "time"] = pd.Timestamp("2037-01-01")
    result = score_dask(model, dd.from_pandas(one, 3)).compute()
    assert_frame_equal(result, model.score(one), check_dtype=False)
