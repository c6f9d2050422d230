import json

import numpy as np
import pandas as pd
import pytest

from tocsin import TocsinError
from tocsin.datasets import make_plant, make_seasonal
from tocsin.validation import audit

KINDS = ["stuck", "shape_change", "out_of_season", "broken_relation", "drift", "level_shift"]


def detail(found, flaw):
    return found.findings.set_index("flaw").at[flaw, "detail"]


def test_a_sound_series_passes():
    found = audit(make_plant(anomalies=KINDS))
    assert found.findings["verdict"].tolist() == ["sound"] * 4
    assert found.suspects.empty


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 0), (1, 1.7e9)])
def test_triviality_names_the_rule(unit, offset):
    series = make_seasonal(1500, anomalies=["spike"] * 3)
    found = audit(series.assign(value=unit * series["value"] + offset))
    assert found.flaws == ["triviality"]
    assert "rule x on 'value' ranks 3 of 3 events" in detail(found, "triviality")


def test_labels_on_noise_are_not_trivial():
    labels = np.zeros(3000, int)
    labels[1200:1500] = 1
    for seed in range(5):
        values = np.random.default_rng(seed).normal(size=3000)
        assert audit(pd.DataFrame({"value": values, "label": labels})).flaws == []


def test_density_by_share_and_by_closeness():
    series = make_seasonal(1500, anomalies=())
    crowded, wide = series.copy(), series.copy()
    crowded.loc[[700, 702, 704], "label"] = 1
    wide.loc[500:900, "label"] = 1
    assert "2 pairs too close" in detail(audit(crowded), "density")
    assert audit(crowded).flaws == audit(wide).flaws == ["density"]


def test_an_unlabelled_twin_is_located():
    series = make_seasonal(anomalies=["shape_change"] * 2)
    kept, hidden = series.attrs["anomalies"]
    series.loc[hidden["start"] :, "label"] = 0
    suspects = audit(series).suspects
    assert set(suspects["twin_of_row"]) == {kept["start"]}
    assert (suspects["last_row"] >= hidden["start"]).all()
    assert (suspects["first_row"] < hidden["stop"]).all()
    assert suspects["first_time"][0] == str(series["time"][suspects["first_row"][0]])


def test_a_stretch_stranger_than_every_event_is_located_in_the_file_as_given():
    series = make_seasonal(2000, anomalies=["shape_change"])
    series.loc[1800:1803, "value"] += 60
    (suspect,) = audit(series[::-1]).to_dict()["suspects"]
    assert suspect["twin_of_row"] is None
    assert suspect["last_row"] <= 1999 - 1800
    assert suspect["first_row"] >= 1999 - 1803


def test_run_to_failure():
    series = make_seasonal(1500, anomalies=())
    series.loc[1450:, "label"] = 1
    found = audit(series)
    assert found.flaws == ["run_to_failure"]
    assert found.summary.at["run_to_failure", "mean_figure"] == 1


def test_gaps_constants_and_short_series():
    series = make_seasonal(1500, anomalies=["spike"]).assign(flat=1.0, mode="auto")
    series.loc[900:902, "value"] = np.nan
    found = audit(series)
    assert "triviality" in found.flaws
    assert "3 missing values of 'value' bridged by a line." in found.notices
    short = audit(pd.DataFrame({"value": [1, 5, 2, 1], "label": [0, 1, 0, 0]}))
    assert short.summary.at["suspect_labels", "undefined"] == 1
    with pytest.raises(TocsinError, match="`label`"):
        audit(series.drop(columns="label"))


def test_the_command_on_a_file_and_on_a_folder(cli, tmp_path):
    make_seasonal(1000, anomalies=["spike"] * 2).to_csv("spikes.csv", index=False)
    make_seasonal(1000, anomalies=()).to_csv("quiet.csv", index=False)
    (tmp_path / "broken.csv").write_text("value\n1\n2\n")
    assert "Triviality: FLAWED" in cli("audit", "spikes.csv", "--label", "label").out
    summary = cli("audit", ".", "--json").json["summary"]["triviality"]
    assert summary == {"flawed": 1, "sound": 0, "undefined": 1, "failed": 1, "mean_figure": 1}
    assert "FAILED: 'broken.csv'" in cli("audit", ".").out
    assert cli("audit", "broken.csv").code == cli("audit", "absent.csv").code == 2
    (tmp_path / "events.txt").write_text("start,end\n990,999\n")
    run = cli("audit", "quiet.csv", "--true-events", "events.txt", "--json")
    assert json.loads(run.out)["flaws"] == ["run_to_failure"]


def test_a_twin_that_shows_only_against_the_other_sensors():
    plant = make_plant(2000, anomalies=["shape_change"] * 2)
    kept, hidden = plant.attrs["anomalies"]
    plant.loc[hidden["start"] :, "label"] = 0
    suspects = audit(plant).suspects
    assert set(suspects["column"]) == {hidden["column"]}
    assert set(suspects["twin_of_row"]) == {kept["start"]}
