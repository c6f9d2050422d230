"""An ensemble's AU-ROC, drawn beside those of its members."""

import numpy as np

from tocsin.detectors import Hotelling
from tocsin.ensembles import FeatureBagging
from tocsin.report import figures
from tocsin.validation import member_auroc


def test_members_are_a_box_and_the_ensemble_a_square():
    history, rows = np.random.default_rng(0).normal(size=(2, 100, 4))
    rows[:10, 0] += 4
    bagged = FeatureBagging(Hotelling(), n_estimators=6, calibration="quota").fit(history)
    aurocs = member_auroc(bagged, rows, np.arange(100) < 10)
    box, square = figures(aurocs)["members"].data
    assert (list(box.x), list(square.x)) == (aurocs.tolist()[:-1], [aurocs["ensemble"]])
    several = figures({"<b>one</b>": aurocs, "two": aurocs})["members"]
    assert [trace.type for trace in several.data] == ["box", "box", "scatter"]
    assert "<b>" not in several.layout.yaxis.ticktext[0]
