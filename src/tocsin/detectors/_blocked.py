"""Fit on a series, and calibrate on contiguous blocks that the scorer did not see."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import clone

from tocsin._feedback import collect_notices
from tocsin._types import Floats
from tocsin.calibration._in_time import held_out_in_time
from tocsin.calibration._rules import Calibration
from tocsin.detectors._rows import Rows

if TYPE_CHECKING:
    from tocsin.detectors._base import Detector

_BLOCKS = 5


def fit_in_blocks(detector: "Detector", rows: Rows) -> tuple[Floats, Calibration]:
    """Fit `detector` in place. Returns its training scores and its calibration."""
    assert detector.false_alarm_rate is not None
    detector._learn(rows)
    gap = min(max(1, detector._warm_up), len(rows) // (2 * _BLOCKS))
    positions = np.arange(len(rows))
    unseen = []
    with collect_notices(mute=True):
        for block in np.array_split(positions, min(_BLOCKS, len(rows))):
            twin = clone(detector)
            twin._learn(rows.take((positions < block[0] - gap) | (positions > block[-1] + gap)))
            unseen.append(twin._score_all(rows.take(block)))
    calibration = held_out_in_time(np.concatenate(unseen), detector.false_alarm_rate)
    return detector._score_all(rows), calibration
