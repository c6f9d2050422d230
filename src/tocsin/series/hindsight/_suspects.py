"""The sensors to blame for each row, kept as records so that explaining needs no second pass."""

import numpy as np
from numpy.typing import NDArray

from tocsin._types import Floats, Ints
from tocsin.detectors.base import Basis, Cause, Symptom
from tocsin.series.base import CAUSE_SHARE, MOST_CAUSES
from tocsin.series.hindsight._evidence import Test

# From this much evidence a row may alarm at an ordinary rate, so its causes are worth keeping.
SUSPICIOUS = 2.5
SUSPECT = np.dtype([
    ("row", "i8"), ("feature", "i4"), ("test", "u1"), ("weight", "f4"), ("expected", "f8"),
    ("spread", "f8"), ("low", "f8"), ("high", "f8"),
])  # fmt: skip
Suspects = NDArray[np.void]

# A fault in one sensor also upsets its peers' relations, and a plain reason is best.
_PRIORITIES = {Test.STUCK: 3.0, Test.LEVEL: 1.3, Test.RELATION: 0.7}
_SYMPTOMS = {
    Test.LEVEL: (Symptom.VALUE, "", Basis.OWN),
    Test.JUMP: (Symptom.JUMP, "", Basis.OWN),
    Test.NOISE: (Symptom.UNUSUAL, "noise", Basis.OWN),
    Test.STUCK: (Symptom.STUCK, "", Basis.OWN),
    Test.SHAPE: (Symptom.UNUSUAL, "shape", Basis.OWN),
    Test.RELATION: (Symptom.VALUE, "", Basis.OTHERS),
}


def priority(test: Test, evidence: Floats) -> Floats:
    """How strong a claim a test has to give the reason."""
    weight = _PRIORITIES.get(test, 1.0)
    # Evidence of a novel shape has no ceiling, and must not hide a plain reason that is clear.
    evidence = np.minimum(evidence, 6 + np.log1p(evidence)) if test is Test.SHAPE else evidence
    return evidence * np.where(evidence > 4, weight, min(weight, 1.0))


def leading(groups: list[Suspects]) -> Suspects:
    """In order of row: each row's chief suspect, then the few that are nearly as suspect."""
    suspects = np.concatenate(groups)
    suspects = suspects[np.lexsort([-suspects["weight"], suspects["row"]])]
    first = np.searchsorted(suspects["row"], suspects["row"])
    rank, weights = np.arange(len(suspects)) - first, suspects["weight"]
    near = (weights > 0) & (weights >= CAUSE_SHARE * weights[first]) & (rank < MOST_CAUSES)
    return suspects[(rank == 0) | near]


def causes(suspects: Suspects, rows: Ints) -> list[list[Cause]]:
    firsts, pasts = (np.searchsorted(suspects["row"], rows, side) for side in ("left", "right"))
    return [
        [_cause(*suspect) for suspect in suspects[first:past].tolist()]
        for first, past in zip(firsts, pasts, strict=True)
    ]


def _cause(_row: int, feature: int, test: Test, _weight: float, *figures: float) -> Cause:
    (symptom, statistic, basis), (expected, spread, low, high) = _SYMPTOMS[test], figures
    cause = Cause(feature, expected, spread, symptom, statistic=statistic, basis=basis)
    return cause.within(expected, low, high)
