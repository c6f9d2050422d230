"""Ensembles by name and as TOML, in Python and from the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import tocsin
from tocsin.detectors import KNN, Hotelling
from tocsin.ensembles import Ensemble, Parametric, RotatedBagging, VariableSubsampling

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)).round(3), columns=list("abc"))
RECIPE = """
name = "ensemble"
combiner = "max"

[[detectors]]
name = "variable-subsampling"
n_estimators = 2
detector = { name = "RotatedBagging", n_estimators = 2, detector = "hotelling" }

[[detectors]]
name = "parametric"
n_estimators = 3
ranges = { n_neighbors = { low = 1, high = 9 }, method = ["kth", "mean"] }
"""
SAME = Ensemble(
    [
        VariableSubsampling(RotatedBagging(Hotelling(), n_estimators=2), n_estimators=2),
        Parametric(KNN(), {"n_neighbors": (1, 9), "method": ["kth", "mean"]}, n_estimators=3),
    ],
    combiner="max",
)


def test_a_recipe_on_the_command_line_equals_the_python_expression(cli):
    TABLE.to_csv("table.csv", index=False)
    Path("recipe.toml").write_text(RECIPE)
    assert cli("fit", "table.csv", "-o", "model", "--detector", "recipe.toml").code == 0
    expected = tocsin.fit(TABLE, detector=SAME).score(TABLE)
    assert_array_equal(tocsin.load("model").score(TABLE)["score"], expected["score"])


@pytest.mark.parametrize("name", ["feature_bagging", "rotated-bagging", "IterativeRemoval"])
def test_a_name_in_any_spelling_chooses_the_ensemble(cli, name):
    TABLE.to_csv("table.csv", index=False)
    assert cli("fit", "table.csv", "-o", "model", "--detector", name).code == 0
    chosen = type(tocsin.load("model").detector).__name__
    assert chosen.lower() == name.lower().replace("_", "").replace("-", "")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("n_estimators = 3", "needs a name"),
        ("name = ", "line 1|end of document"),
        ('name = "forest"', "no detector 'forest'.*isolation_forest"),
        ('name = "knn"\nk = 3', "no parameter 'k'.*n_neighbors"),
        ('name = "knn"\nn_neighbors = "3"', "n_neighbors must be a whole number"),
        ('name = "ensemble"\ndetectors = "knn"', "must be a list"),
        ('name = "ensemble"\ndetectors = ["knn"]\nweights = ["a"]', "weights"),
        ('name = "parametric"\nranges = 3', "ranges"),
        ("".join(f"{'detector.' * depth}name = 'bagging'\n" for depth in range(11)), "nest"),
        (None, "No such file"),
    ],
)
def test_a_faulty_recipe_is_a_clear_error(tmp_path, recipe, message):
    path = tmp_path / "recipe.toml"
    if recipe is not None:
        path.write_text(recipe)
    with pytest.raises(tocsin.TocsinError, match=message):
        tocsin.fit(TABLE, detector=path)
