"""The shipped contract, and a few more rules, for every registered detector."""

import pytest
from contract.subjects import NAMES, make, subject
from pandas.testing import assert_frame_equal

import tocsin
from tocsin.registry import detector_class, stable_name
from tocsin.testing._checks import CHECKS

CAUSAL = [name for name in NAMES if not make(name).tags.looks_ahead]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("name", [*NAMES, "adapting"])
def test_it_keeps_the_contract(name, check):
    check(subject(name))


@pytest.mark.parametrize("name", NAMES)
def test_its_name_leads_to_it_and_back(name):
    assert stable_name(detector_class(name)) == name
    assert subject(name).fitted.training_scores_.shape == (300,)


@pytest.mark.parametrize(
    "setting", [{"false_alarm_rate": 5}, {"calibration": "guess"}, {"n_jobs": 0}], ids=str
)
@pytest.mark.parametrize("name", NAMES)
def test_a_bad_setting_is_a_clear_error(name, setting):
    with pytest.raises(tocsin.TocsinError):
        make(name, **setting).fit(*subject(name).data(60))


@pytest.mark.parametrize("name", [*CAUSAL, "adapting"])
def test_scoring_and_loading_change_nothing(name, tmp_path):
    model, rows = subject(name).model, subject(name).new_frame()
    model.save(tmp_path / "before")
    result = model.score(rows)
    assert list(result.columns) == ["score", "p_value", "alarm", "status", "reason"]
    assert result.index.equals(rows.index)
    assert_frame_equal(rows, subject(name).new_frame())
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    loaded = tocsin.load(tmp_path / "before")
    assert_frame_equal(loaded.score(rows), result, check_exact=True)
    assert loaded.summary == model.summary


@pytest.mark.parametrize("name", [name for name in NAMES if not make(name).tags.supervised])
def test_detect_judges_every_row_and_ignores_labels(name):
    rows = subject(name).new_frame()
    result = tocsin.detect(rows, detector=make(name))
    assert result.index.equals(rows.index)
    assert result["score"].isna().sum() == 1
    assert (result["reason"] != "").equals(result["alarm"])
    labelled = rows.assign(label=[0, 1] * 150)
    assert_frame_equal(tocsin.detect(labelled, label="label", detector=make(name)), result)


def test_fit_refuses_a_detector_that_looks_ahead():
    with pytest.raises(tocsin.TocsinError, match="looks ahead"):
        tocsin.fit(subject("hindsight").new_frame(), detector="hindsight")
