"""What the contract suite runs on: every registered detector, at a small size."""

import functools

from tocsin.detectors import Hotelling
from tocsin.registry import DETECTORS, detector_class
from tocsin.testing._subject import Subject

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


@functools.cache
def subject(name):
    return Subject(make("monitor", adapt=True) if name == "adapting" else make(name))
