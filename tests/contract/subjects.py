"""What the contract suite runs on: every registered detector, at a small size, with its data."""

import functools

import numpy as np

from tocsin.detectors import Hotelling
from tocsin.registry import DETECTORS, detector_class

NAMES = list(DETECTORS)
# Smaller than the defaults, only to keep the suite quick.
_SMALL = {"n_estimators": 3, "max_rounds": 2}


def make(name, **settings):
    """An unfitted detector. One that takes no seed ignores `random_state`."""
    detector = detector_class(name)()
    known = detector.get_params(deep=False)
    if "random_state" not in known:
        settings.pop("random_state", None)
    small = {key: value for key, value in _SMALL.items() if key in known}
    if name == "iterative_removal":
        small["detector"] = Hotelling()
    return detector.set_params(**small | settings)


def data(name, rows=300, seed=0):
    """Three related columns, and labels for a detector that needs them."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3)) @ [[1, 0.6, 0], [0, 0.8, 0.3], [0, 0, 1]]
    detector = make(name)
    if detector.tags.series:
        values = 0.2 * values + np.sin(np.arange(rows)[:, None] * np.pi / 10 + [0, 1, 2])
    if not detector.tags.supervised:
        return values, None
    labels = np.arange(rows) % 10 == 0
    return values + 2 * labels[:, None], labels.astype(int)


def new_rows(name, rows=600):
    """More rows than one chunk, with a few strange ones among them."""
    values = data(name, rows, seed=1)[0]
    values[70::100] += [6, -6, 3]
    return values


@functools.cache
def fitted(name):
    return make(name).fit(*data(name))
