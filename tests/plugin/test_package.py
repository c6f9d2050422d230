"""Build the example plug-in, install it, and use it from the command line."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import tocsin
from tocsin.datasets import make_plant

RECIPE = 'name = "ensemble"\ndetectors = ["farthest", {name = "jump", lag = 2}]\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the plug-in installed in it, and a model that needs the plug-in."""
    folder = tmp_path_factory.mktemp("plugin")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=Path(__file__).parent / "example", check=True, capture_output=True)
    install = [sys.executable, "-m", "installer", "--prefix", folder, *folder.glob("*.whl")]
    subprocess.run(install, check=True)
    make_plant(600, anomalies=(), seed=1).to_csv(folder / "history.csv", index=False)
    (folder / "recipe.toml").write_text(RECIPE)
    run(folder, "fit", "history.csv", "--detector", "recipe.toml", "-o", "model.tocsin")
    return folder


def run(site, *words):
    paths = [*map(str, site.glob("**/site-packages")), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-m", "tocsin", *words]
    done = subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_saved_ensemble_of_plugins_scores(site):
    today = pd.read_csv(site / "history.csv")
    today.iloc[400, 1] *= 10
    today.to_csv(site / "today.csv", index=False)
    summary = json.loads(run(site, "score", "model.tocsin", "today.csv", "--json"))
    assert summary["top_alarms"][0]["row"] == 401
    assert summary["top_alarms"][0]["reason"].startswith(today.columns[1])


def test_validate_takes_a_plugin_by_name(site):
    words = ["history.csv", "--detector", "farthest,jump", "--folds", "2", "--json"]
    assert list(json.loads(run(site, "validate", *words))["detectors"]) == ["farthest", "jump"]


def test_without_the_plugin_a_model_names_its_package(site):
    with pytest.raises(tocsin.TocsinError, match="pip install tocsin-example"):
        tocsin.load(site / "model.tocsin")


@pytest.mark.parametrize("name", ["this", "this:s", "tabnanny.check"])
def test_a_file_cannot_name_a_module_to_import(site, tmp_path, name):
    with zipfile.ZipFile(site / "model.tocsin") as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        for entry in old.namelist():
            content = old.read(entry)
            if entry == "tocsin.json":
                content = content.decode().replace('"farthest"', json.dumps(name))
                content = content.replace("tocsin-example", name.partition(":")[0])
            new.writestr(entry, content)
    with pytest.raises(tocsin.TocsinError, match="not installed"):
        tocsin.load(tmp_path / "m")
    assert not {"this", "tabnanny"} & set(sys.modules)
