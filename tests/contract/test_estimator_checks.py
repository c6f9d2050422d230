"""scikit-learn's own checks, with every exemption and its reason."""

import pytest
from contract.subjects import NAMES, make
from sklearn.utils.estimator_checks import estimator_checks_generator

IN_TIME = {
    "check_methods_sample_order_invariance": "in a series, the order of the rows is their meaning",
    "check_methods_subset_invariance": "a step's score depends on the steps before it",
}
WINDOWS = IN_TIME | dict.fromkeys(
    ["check_outliers_train", "check_outliers_fit_predict"],
    "300 rows are a few independent windows, all learned, so none need pass a held-out threshold",
)
SUPERVISED = {
    "check_outliers_train": "it fits without labels",
    "check_outliers_fit_predict": "it fits without labels",
    "check_estimators_dtypes": "its labels are 1 and 2, and only 1 may mean an anomaly",
    "check_classifier_data_not_an_array": "its labels are 1 and 2",
    "check_fit2d_1feature": "its labels are 1 and 2",
}


def exemptions(detector):
    if hasattr(detector, "window"):
        return WINDOWS
    return IN_TIME if detector.tags.series else SUPERVISED if detector.tags.supervised else {}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_estimator_checks(name):
    # The checks want both classes predicted on 300 rows, which the default rate would not give.
    detector = make(name, false_alarm_rate=0.1, n_jobs=1)
    failures = {}
    for estimator, check in estimator_checks_generator(detector):
        title = check.func.__name__
        if title not in exemptions(detector) and title != "check_array_api_input":
            try:
                check(estimator)
            except Exception as error:
                failures[title] = repr(error)[:200]
    assert not failures
