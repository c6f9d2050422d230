"""Calibration on scores that follow each other in time."""

from tocsin._types import Floats
from tocsin.calibration._rules import Calibration, held_out


def held_out_in_time(scores: Floats, rate: float) -> Calibration:
    """Calibrate on held-out normal scores, given in time order."""
    return held_out(scores, rate, by_deployed_scorer=False)
