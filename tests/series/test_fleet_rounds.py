"""Machines that are advanced side by side get exactly the verdicts that they get alone."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant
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
