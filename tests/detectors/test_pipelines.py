"""Tocsin inside scikit-learn's pipelines and searches, and those inside Tocsin."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import tocsin
from tocsin.detectors import KNN, Hotelling
from tocsin.pipeline import Preparation, anomaly_scorer

RNG = np.random.default_rng(0)
LABELS = np.arange(300) % 25 == 0
TABLE = pd.DataFrame({
    "order_id": range(300),
    "customer": RNG.choice([f"C{at}" for at in range(40)], 300),
    "amount": RNG.lognormal(3, 0.2, 300) * np.where(LABELS, 3, 1),
    "weight": RNG.normal(size=300),
    "shop": RNG.choice(["north", "south"], 300),
})  # fmt: skip
FOLDS = StratifiedKFold(3)


def test_preparation_gives_finite_features_by_name():
    holed = TABLE.assign(weight=TABLE["weight"].mask(TABLE.index < 9))
    preparation = clone(Preparation(ignore=["shop"])).set_output(transform="pandas").fit(holed)
    features = pickle.loads(pickle.dumps(preparation)).transform(holed.iloc[:20, ::-1])
    assert list(features) == ["amount", "weight"]
    assert np.isfinite(features).all(axis=None)
    pd.testing.assert_frame_equal(features[9:], TABLE[["amount", "weight"]][9:20])


def test_a_search_with_the_scorer_picks_the_better_detector():
    search = GridSearchCV(
        make_pipeline(Preparation(), Hotelling(false_alarm_rate=0.05)),
        {"preparation__columns": [["weight"], ["amount"]]},
        scoring={name: anomaly_scorer(name) for name in ("auroc", "recall")},
        refit="auroc",
        cv=FOLDS,
    ).fit(TABLE, np.where(LABELS, "anomaly", "normal"))
    assert search.best_params_ == {"preparation__columns": ["amount"]}
    assert search.best_score_ > 0.99
    assert search.cv_results_["mean_test_recall"][1] > 0.3


def test_roc_auc_is_inverted_and_says_so():
    with pytest.warns(UserWarning, match="anomaly_scorer"):
        aurocs = cross_val_score(
            Hotelling(), TABLE[["amount"]], LABELS, scoring="roc_auc", cv=FOLDS
        )
    assert aurocs.max() < 0.01


@pytest.mark.parametrize("last", [KernelDensity(), KNN()], ids=["theirs", "ours"])
@pytest.mark.parametrize("levels", [["shop"], make_column_selector(dtype_exclude="number")])
def test_a_pipeline_picks_raw_columns_by_name(last, levels):
    picks = make_column_transformer(
        (FunctionTransformer(np.log), ["amount"]), (OneHotEncoder(handle_unknown="ignore"), levels)
    )
    model = tocsin.fit(TABLE[~LABELS], detector=make_pipeline(picks, last))
    rows = TABLE[1:3].assign(amount=[20, 2000], weight=[50, 0])
    assert model.score(rows)["alarm"].tolist() == [False, True]
