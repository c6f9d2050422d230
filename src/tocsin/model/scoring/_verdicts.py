"""The scores, alarms and causes of one machine's rows."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Calibration
from tocsin.detectors.base import Advance, Band, Cause, Change


class Explain(IntEnum):
    """How much to say beside the scores. Each level costs more, and includes those before."""

    NOTHING = auto()
    ALARMS = auto()
    BAND = auto()  # From a detector that gives one.
    EVERY_ROW = auto()

    @classmethod
    def of(cls, details: bool) -> "Explain":
        return cls.EVERY_ROW if details else cls.ALARMS


class Verdicts(NamedTuple):
    """On some of a machine's rows. `causes` are keyed by position among them.

    `accepted` has, by row and feature, the level that the feature is still away from, or NaN.
    """

    scores: Floats
    p_values: Floats
    alarms: Bools
    partial: Bools
    causes: dict[int, list[Cause]]
    band: Band | None
    changes: tuple[Change, ...] = ()
    late: int = 0
    accepted: Floats | None = None

    @classmethod
    def of(cls, done: Advance) -> "Verdicts":
        causes = dict(zip(np.flatnonzero(done.alarms).tolist(), done.causes, strict=False))
        by_row = done.scores, done.p_values, done.alarms, done.partial
        return cls(*by_row, causes, done.band, tuple(done.changes), accepted=done.accepted)

    @classmethod
    def joined(cls, pieces: list["Verdicts"]) -> "Verdicts":
        if len(pieces) == 1:
            return pieces[0]
        starts = np.cumsum([0, *(len(piece.scores) for piece in pieces)]).tolist()
        *by_row, causes, bands, changes, late, levels = zip(*pieces, strict=True)
        scores, p_values, alarms, partial = map(np.concatenate, by_row)
        all_causes = {starts[i] + at: own[at] for i, own in enumerate(causes) for at in own}
        all_changes = tuple(
            one._replace(row=starts[i] + one.row) for i, own in enumerate(changes) for one in own
        )
        band = bands[0] and Band(*map(np.concatenate, zip(*bands, strict=True)))
        accepted = None
        for start, given in zip(starts, levels, strict=False):
            if given is not None:
                if accepted is None:
                    accepted = np.full((len(scores), given.shape[1]), np.nan)
                accepted[start : start + len(given)] = given
        return cls(
            scores, p_values, alarms, partial, all_causes, band, all_changes, sum(late), accepted
        )


def raise_to_alarm(
    scores: Floats, p_values: Floats, rows: Ints | Bools, calibration: Calibration
) -> None:
    """Give these rows at least the score, and at most the p-value, of the faintest alarm."""
    least = np.nextafter([calibration.threshold], np.inf)
    scores[rows] = np.fmax(scores[rows], least)
    p_values[rows] = np.fmin(p_values[rows], calibration.p_values(least))
