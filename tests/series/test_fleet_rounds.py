"""Machines that are advanced side by side get exactly the verdicts that they get alone."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant
from tocsin.model import fitted_of
from tocsin.series.monitor import _fleet

HISTORY, ROUNDS = 5 * 96, 110


def fleet(lag):
    pumps = [
        make_plant(HISTORY + ROUNDS, anomalies=(), seed=seed % 2).iloc[:, :4] for seed in range(6)
    ]
    for at, pump in enumerate(pumps):
        pump.iloc[:, 1:] *= 1 + at
        pump.iloc[:, 0] += pd.Timedelta(seconds=lag * at)
    pumps[0].iloc[HISTORY + 10 : HISTORY + 70, 1] *= 2
    pumps[1].iloc[HISTORY + 20, 2] = np.nan
    pumps[2] = pumps[2].drop(HISTORY + 30)
    return pd.concat(pump.assign(pump=f"p{at}") for at, pump in enumerate(pumps)).sort_index(
        kind="stable"
    )


@pytest.mark.parametrize(("lag", "rows", "options"), [(0, 1, {}), (7, 3, {"direction": "up"})])
def test_rounds_equal_one_batch(lag, rows, options, monkeypatch):
    data, together, advance = fleet(lag), [], _fleet._advance
    monkeypatch.setattr(_fleet, "_advance", lambda *given: together.append(1) or advance(*given))
    model = tocsin.fit(data.loc[: HISTORY - 1], by="pump", **options)
    stream = model.stream()
    pieces = [stream.update(data.loc[: HISTORY - 1], details=True)]
    for start in range(HISTORY, HISTORY + ROUNDS, rows):
        pieces.append(stream.update(data.loc[start : start + rows - 1], details=True))
    whole = model.score(data, details=True)
    pd.testing.assert_frame_equal(pd.concat(pieces), whole, check_exact=True)
    assert len(together) > ROUNDS / 2 and (whole["status"] == "changed").any()


def test_a_packed_stream_is_saved_whole_and_goes_on(tmp_path):
    data = fleet(0)
    model = tocsin.fit(data.loc[: HISTORY - 1], by="pump")
    model.save(tmp_path / "before")
    stream = model.stream()
    for rows in (slice(HISTORY + 3), slice(HISTORY + 4, HISTORY + 4)):
        stream.update(data.loc[rows])
    panels = [scorer.detector.panel_ for scorer in fitted_of(model).scorers.values()]
    assert not any("charts" in vars(panel) for panel in panels)
    stream.save(tmp_path / "state")
    model.save(tmp_path / "after")
    rest, whole = data.loc[HISTORY + 5 :], model.score(data).loc[HISTORY + 5 :]
    for name in ("before", "after"):
        resumed = tocsin.load(tmp_path / name).stream(tmp_path / "state")
        pd.testing.assert_frame_equal(resumed.update(rest), whole, check_exact=True)
