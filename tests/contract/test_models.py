"""The invariants again, for a `Model` around each detector that `fit` accepts."""

import functools

import numpy as np
import pandas as pd
import pytest
from contract.subjects import NAMES, data, make, new_rows
from pandas.testing import assert_frame_equal

import tocsin

COLUMNS = ["a", "b", "c"]
CAUSAL = [name for name in NAMES if not make(name).tags.looks_ahead]


def history(name):
    values, labels = data(name)
    frame = pd.DataFrame(values, columns=COLUMNS)
    frame.loc[[33, 34], "b"] = np.nan
    return frame.assign(label=0 if labels is None else labels)


def today(name):
    frame = pd.DataFrame(new_rows(name, 300), columns=COLUMNS, index=np.arange(300)[::-1])
    frame.iloc[20, 0] = frame.iloc[40, :] = np.nan
    return frame


@functools.cache
def model_of(name):
    return tocsin.fit(history(name), label="label", detector=make(name), false_alarm_rate=0.05)


@pytest.mark.parametrize("name", CAUSAL)
def test_every_row_gets_a_verdict_and_every_alarm_a_reason(name):
    rows = today(name)
    result = model_of(name).score(rows)
    assert_frame_equal(rows, today(name))
    assert list(result.columns) == ["score", "p_value", "alarm", "status", "reason"]
    assert result.index.equals(rows.index)
    assert result["status"].iloc[[20, 40]].tolist() == ["partial", "unscored"]
    assert result["score"].isna().sum() == 1
    assert result["alarm"].equals(result["p_value"] <= 0.05)
    assert result["alarm"].any()
    assert (
        result["reason"]
        .str.contains(r"\b[abc] = .*(?:expected|over the last)")
        .equals(result["alarm"])
    )


@pytest.mark.parametrize("name", CAUSAL)
def test_a_stream_of_chunks_equals_one_batch(name):
    rows, stream = today(name), model_of(name).stream()
    chunks = [stream.update(rows.iloc[a:b]) for a, b in [(0, 1), (1, 70), (70, 71), (71, 300)]]
    assert_frame_equal(pd.concat(chunks), model_of(name).score(rows), check_exact=True)


@pytest.mark.parametrize("name", CAUSAL)
def test_scoring_and_loading_change_nothing(name, tmp_path):
    model = model_of(name)
    model.save(tmp_path / "before")
    result = model.score(today(name))
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    loaded = tocsin.load(tmp_path / "before")
    assert_frame_equal(loaded.score(today(name)), result, check_exact=True)
    assert loaded.summary == model.summary


@pytest.mark.parametrize("name", [name for name in NAMES if not make(name).tags.supervised])
def test_detect_judges_every_row_and_ignores_labels(name):
    rows = today(name)
    result = tocsin.detect(rows, detector=make(name))
    assert result.index.equals(rows.index)
    assert result["score"].isna().sum() == 1
    assert (result["reason"] != "").equals(result["alarm"])
    labelled = rows.assign(label=np.arange(300) % 2)
    assert_frame_equal(tocsin.detect(labelled, label="label", detector=make(name)), result)


def test_fit_refuses_a_detector_that_looks_ahead():
    with pytest.raises(tocsin.TocsinError, match="looks ahead"):
        tocsin.fit(history("hindsight"), detector="hindsight")
