from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant, make_seasonal


@pytest.fixture(scope="module")
def history():
    return make_plant(960, anomalies=(), seed=1).iloc[:, :4]


@pytest.fixture(scope="module")
def model(history):
    return tocsin.fit(history)


@pytest.fixture(scope="module")
def untidy():
    """Anomalies, gaps short and long, holes, and times that are missing, repeated or late."""
    frame = make_plant(2400, seed=2).iloc[:, :4]
    frame.loc[[50, 700, 701], "flow_m3_h"] = np.nan
    frame.loc[800, frame.columns[1:]] = np.nan
    frame.loc[[300, 301], "time"] = pd.NaT
    frame.loc[400, "time"] = frame["time"][399]
    frame.loc[500, "time"] = frame["time"][450]
    frame.loc[2000:, "time"] += pd.Timedelta(days=30)
    return frame.drop(range(1000, 1010))


def streamed(stream, frame, cuts):
    edges = [0, *cuts, len(frame)]
    return pd.concat([stream.update(frame.iloc[a:b]) for a, b in pairwise(edges)])


def assert_same(left, right):
    pd.testing.assert_frame_equal(left, right, check_exact=True)


@pytest.mark.parametrize("detector", ["monitor", "autoregression", "holt_winters"])
def test_any_cutting_gives_the_batch(history, untidy, detector):
    model = tocsin.fit(history, detector=detector)
    batch = model.score(untidy)
    assert batch["alarm"].any()
    awkward = [1, 2, 2, 3, 300, 301, 302, 400, 401, 500, 501, 800, 801, 1000, 1990, 1991]
    for cuts in (awkward, np.sort(np.random.default_rng(0).integers(0, len(untidy), 40))):
        assert_same(streamed(model.stream(), untidy, cuts), batch)


def test_row_by_row_gives_the_batch_with_no_cycle():
    values = np.random.default_rng(0).normal(size=(700, 2)).cumsum(axis=0)
    model = tocsin.fit(values[:500], time=True)
    values[560:640, 1] = values[559, 1]
    stream = model.stream()
    rows = [stream.update(row[None]) for row in values[500:]]
    assert_same(pd.concat(rows, ignore_index=True), model.score(values[500:]))


def test_a_saved_stream_resumes_in_a_loaded_model(model, untidy, tmp_path):
    stream = model.stream()
    stream.update(untidy[:301])
    stream.save(tmp_path / "state")
    model.save(tmp_path / "model")
    resumed = tocsin.load(tmp_path / "model").stream(tmp_path / "state")
    assert_same(resumed.update(untidy[301:]), model.score(untidy)[301:])


def test_the_state_does_not_grow(model):
    frame, stream, kept = make_plant(4000, anomalies=()), model.stream(), []
    for rows in (frame[:1000], frame[1000:]):
        stream.update(rows)
        kept.append(len(stream._state[""].tail))
    assert kept[0] == kept[1] < 1000


def test_a_failed_update_leaves_the_stream_as_it_was(model, untidy):
    stream = model.stream()
    stream.update(untidy[:200])
    with pytest.raises(tocsin.TocsinError, match="flow_m3_h"):
        stream.update(untidy[200:210].drop(columns="flow_m3_h"))
    assert_same(stream.update(untidy[200:300]), model.score(untidy[:300])[200:])


def test_another_models_state_is_refused(model, tmp_path):
    tocsin.fit(make_seasonal(300, anomalies=())).stream().save(tmp_path / "state")
    with pytest.raises(tocsin.TocsinError, match="other columns"):
        model.stream(tmp_path / "state")


def fleet(n_rows, seed):
    pumps = [
        make_seasonal(n_rows, anomalies=(), seed=seed + k).assign(pump=name)
        for k, name in enumerate(["north", "south"])
    ]
    pumps[1]["value"] *= 10
    return pd.concat(pumps).sort_values("time", kind="stable", ignore_index=True)


def test_each_machine_is_modelled_as_if_alone():
    history, today = fleet(800, seed=0), fleet(400, seed=5)
    model = tocsin.fit(history, by="pump")
    batch = model.score(today)
    assert_same(streamed(model.stream(), today, [1, 4, 333]), batch)
    for name, own in history.groupby("pump"):
        rows = today["pump"] == name
        assert_same(batch[rows], tocsin.fit(own.drop(columns="pump")).score(today[rows]))


def test_an_unknown_machine_is_unscored():
    result = tocsin.fit(fleet(300, seed=0), by="pump").score(
        fleet(20, seed=5).replace("north", "west")
    )
    assert (result["status"][::2] == "unscored").all()
    assert result["score"][1::2].notna().all()
    assert "'west'" in " ".join(result.attrs["summary"]["notices"])


def test_a_stream_takes_one_row_in_any_form(model, history):
    expected = model.score(history[:30])
    as_rows, as_records = model.stream(), model.stream()
    assert pd.concat(as_rows.update(row) for _, row in history[:30].iterrows()).equals(expected)
    records = history[:30].to_dict("records")
    assert pd.concat(map(as_records.update, records), ignore_index=True).equals(expected)
    numbers = history[model.columns].to_numpy()
    assert model.score(numbers[0]).equals(model.score(numbers[:1]))
