import numpy as np
import pandas as pd

import tocsin


def test_a_later_cause_says_that_it_leaves_out_the_rows_of_an_earlier_one():
    times = pd.date_range("2025-03-03", periods=24, freq="min")
    levels = {"time": times, "country": list("ABCDE"), "method": ["card", "cash", "bank", "gift"]}
    rows = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    late = rows["time"] >= times[20]
    rate = 500 * np.where(late & (rows["country"] == "A"), 0.1, 1)
    rate *= np.where(late & (rows["method"] == "card"), 0.6, 1)
    rows["orders"] = np.random.default_rng(0).poisson(rate)
    suspects = tocsin.diagnose(rows, times[20], measure="orders")
    assert suspects["slice"][:2].tolist() == [{"country": "A"}, {"method": "card"}]
    assert suspects["reason"][:2].str.contains("leave out").tolist() == [False, True]
