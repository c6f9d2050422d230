"""Saved models still load. A table's keeps its scores, and a series' nearly all its verdicts."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from promises.frozen_models import FOLDER, STREAMED, agreement, rows_for

import tocsin


def assert_as_frozen(result, path, start=0):
    expected = pd.read_csv(path.with_suffix(".csv"))[start:]
    if tocsin.load(path.with_suffix(".tocsin")).summary["kind"] == "table":
        assert_frame_equal(result[expected.columns], expected, check_dtype=False, rtol=1e-4)
    elif path.stem == "adapting":
        # All these rows are unlike the history. What it then relearned, it now carries as changed.
        assert (result["alarm"] | (result["status"] == "changed")).all()
        assert (result["alarm"] & ~expected["alarm"]).sum() <= 6 and result["alarm"].iloc[-5]
    else:
        assert agreement(result["alarm"], expected["alarm"]).mean() >= 0.97
        assert result["alarm"].iloc[-5] >= expected["alarm"].iloc[-5]  # The gross fault.


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.tocsin")), ids=lambda path: path.stem)
def test_a_frozen_model_gives_its_scores(path):
    model = tocsin.load(path)
    assert_as_frozen(model.score(rows_for(model)), path)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.stream")), ids=lambda path: path.stem)
def test_a_frozen_stream_resumes(path):
    model = tocsin.load(path.with_suffix(".tocsin"))
    assert_as_frozen(model.stream(path).update(rows_for(model)[STREAMED:]), path, STREAMED)
