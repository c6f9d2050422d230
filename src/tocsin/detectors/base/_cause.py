"""Why a row is strange, as data. `model/scoring/_reasons.py` puts it into words."""

from enum import StrEnum, auto
from typing import NamedTuple

from tocsin._types import Floats


class Symptom(StrEnum):
    """How a column departs from what was expected."""

    VALUE = auto()
    HIGH = auto()
    LOW = auto()
    JUMP = auto()
    ERRATIC = auto()
    STUCK = auto()
    STILL_STUCK = auto()  # For longer than the detector can count.
    NO_PAUSE = auto()  # In a sensor that is often idle.
    PAST_LIMIT = auto()
    TEXT = auto()  # In a column of numbers.
    LIKE_LABELLED = auto()
    COPY = auto()  # Of the earlier row at the position `span`. It blames no cell.
    UNUSUAL = auto()  # In one `statistic` of the rows around it.


class Basis(StrEnum):
    """What an expected value rests on."""

    OWN = auto()  # The detector's ordinary expectation, which needs no remark.
    OVERALL = auto()
    CYCLE = auto()
    OTHERS = auto()
    ROW = auto()  # The other cells of a row. A level is then told by its first feature.


class Cause(NamedTuple):
    """One column's part in an alarm, in that column's own units.

    It reads "temp = 371.2, expected 352 ± 3", or "expected 340 to 365" given `limits`. `span` is
    how many rows show the symptom, and `given` the features that the expectation leans on.
    `related` are those that bear on the column in general, if the detector knows them.
    """

    feature: int
    expected: float
    spread: float
    symptom: Symptom = Symptom.VALUE
    span: int = 0
    statistic: str = ""
    basis: Basis = Basis.OWN
    given: tuple[int, ...] = ()
    limits: tuple[float, float] | None = None
    related: tuple[int, ...] | None = None

    def within(self, expected: float, low: float, high: float) -> "Cause":
        """With this expected value, and with these limits if they cut its range short."""
        cut = high - low < 1.99 * self.spread
        return self._replace(expected=expected, limits=(low, high) if cut else None)


class Band(NamedTuple):
    """Each feature's expected value in each row, and the range around it that raises no alarm."""

    expected: Floats
    low: Floats
    high: Floats
