"""State folders saved by earlier versions go on from where they stopped."""

import shutil

import pytest
from numpy.testing import assert_allclose
from promises.frozen_models import STREAMED
from promises.frozen_states import FOLDER, MODELS, ROWS, WATCHED, serve, watch

import tocsin


@pytest.mark.parametrize("saved", sorted(FOLDER.glob("serve-*")), ids=lambda path: path.name)
def test_a_served_stream_resumes(saved, tmp_path):
    folder, rows = shutil.copytree(saved, tmp_path / "state"), tocsin.read(ROWS)
    scores = [*serve(folder, rows[STREAMED : STREAMED + 1])]
    # As if a kill had left the old files beside their upgrade.
    for old in saved.glob("*.stream"):
        shutil.copy(old, folder)
    scores += [*serve(folder, rows[STREAMED + 1 :])]
    assert [path.name for path in folder.iterdir()] == ["streams.sqlite"]
    unbroken = tocsin.load(MODELS / "monitor.tocsin").score(ROWS)["score"]
    assert_allclose(scores, unbroken[STREAMED:], rtol=1e-4)


@pytest.mark.parametrize("saved", sorted(FOLDER.glob("watch-*")), ids=lambda path: path.name)
def test_a_watcher_with_a_model_file_goes_on(saved, cli, tmp_path, caplog):
    folder = shutil.copytree(saved, tmp_path / "state")
    before = cli("incidents", str(folder / "watch.toml"), "--json").json
    assert [own["reason"][:4] for own in before if own["status"] == "open"] == ["heat"]
    watch(folder, WATCHED + 2)
    after = cli("incidents", str(folder / "watch.toml"), "--json").json
    assert [own["id"] for own in after] == [own["id"] for own in before]
    assert "anew" not in caplog.text
