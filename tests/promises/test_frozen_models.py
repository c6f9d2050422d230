"""Models saved by earlier versions still load, and give the same scores after any upgrade."""

import json
import re
import zipfile

import pandas as pd
import pytest
from contract.subjects import NAMES, make, subject
from pandas.testing import assert_frame_equal
from promises.frozen_models import FOLDER, STREAMED, rows_for

import tocsin
from tocsin.model.persistence import save_model
from tocsin.model.persistence._codec import encode
from tocsin.model.training import Options, train
from tocsin.registry import DETECTORS, PARTS


def assert_as_frozen(result, path, start=0):
    expected = pd.read_csv(path.with_suffix(".csv"))[start:]
    assert_frame_equal(result[expected.columns], expected, check_dtype=False, rtol=1e-4)


def classes_in(manifest):
    return set(re.findall(r'"\$(?:part|detector)": "(\w+)"', manifest))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.tocsin")), ids=lambda path: path.stem)
def test_a_frozen_model_gives_its_scores(path):
    model = tocsin.load(path)
    assert_as_frozen(model.score(rows_for(model)), path)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.stream")), ids=lambda path: path.stem)
def test_a_frozen_stream_resumes(path):
    model = tocsin.load(path.with_suffix(".tocsin"))
    assert_as_frozen(model.stream(path).update(rows_for(model)[STREAMED:]), path, STREAMED)


def test_every_saveable_class_is_in_a_frozen_file():
    covered = set()
    for path in [*FOLDER.glob("*.tocsin"), *FOLDER.glob("*.stream")]:
        with zipfile.ZipFile(path) as archive:
            covered |= classes_in(archive.read("tocsin.json").decode())
    # A detector that looks ahead serves only `detect`, which saves nothing.
    for name in NAMES:
        if make(name).tags.looks_ahead:
            covered |= classes_in(json.dumps(encode(subject(name).fitted, lambda _array: 0)))
    missing = {*DETECTORS, *PARTS} - covered
    assert not missing, "Run `make promises`, with a new case if need be."


def test_machines_that_version_0_1_named_in_full_width_digits_are_still_known(tmp_path):
    rows = pd.DataFrame({"pump": ["\uff11", "\uff12"] * 40, "flow": [n % 7 for n in range(80)]})
    # Not through the reader, which now makes such digits plain.
    save_model(train(*Options(by="pump", detector="hotelling").set_up(rows)), tmp_path / "model")
    assert (tocsin.load(tmp_path / "model").score(rows)["status"] == "ok").all()
