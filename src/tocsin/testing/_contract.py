"""Run the checks, and say which rules a detector breaks."""

import textwrap
from collections.abc import Collection

import numpy as np

from tocsin._checks import require_choice
from tocsin._feedback import collect_notices
from tocsin.detectors import Detector
from tocsin.errors import TocsinError
from tocsin.testing._checks import CHECKS
from tocsin.testing._subject import Subject

_MOST_LINES = 6


def check_detector(detector: Detector, *, skip: Collection[str] = ()) -> None:
    """Hold an unfitted detector to the rules that Tocsin's own keep.

    Raises an `AssertionError` that names every rule it breaks.

    Parameters:
        skip: Names of checks to leave out, such as "units" if the method gives units a meaning.

    >>> from tocsin.detectors import Hotelling
    >>> check_detector(Hotelling())
    """
    if not isinstance(detector, Detector):
        raise TocsinError(f"Expected an instance of a Detector subclass; got {detector!r}.")
    skipped = [skip] if isinstance(skip, str) else skip
    for name in skipped:
        require_choice("skip", name, [check.__name__ for check in CHECKS])
    subject, broken, first = Subject(detector), [], None
    with collect_notices(mute=True), np.errstate(all="ignore"):
        try:
            _ = subject.fitted
        except Exception as error:
            name = type(detector).__name__
            raise AssertionError(f"{name} cannot be fitted to ordinary rows: {error!r}") from error
        for check in (own for own in CHECKS if own.__name__ not in skipped):
            try:
                check(subject)
            except Exception as error:  # Whatever a detector raises, the other checks still run.
                first = first or error
                lines = (str(error).strip() or repr(error)).splitlines()[:_MOST_LINES]
                detail = textwrap.indent("\n".join(lines), "    ")
                broken.append(f"{check.__name__}: {check.__doc__}\n{detail}")
    if broken:
        heading = f"{type(detector).__name__} breaks {len(broken)} of the rules for a detector."
        raise AssertionError("\n\n".join([heading, *broken])) from first
