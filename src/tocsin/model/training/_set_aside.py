"""Say which stretches of a history a detector took for faults."""

import numpy as np
import pandas as pd

from tocsin._feedback import counted, notice
from tocsin._types import Ints
from tocsin.detectors.base import Rows
from tocsin.model.summary import Stretch


def stretches_set_aside(found: Ints, rows: Rows, places: Ints) -> list[Stretch] | None:
    """`found` has a first and last position among `rows`, and a feature, for each; worst first.

    `places` are the positions of `rows` among all of their machine's.
    """
    assert rows.steps is not None and rows.names is not None
    times = np.full(len(rows), np.nan) if rows.local_times is None else rows.local_times[rows.steps]

    def when(at: int) -> str | None:
        return None if np.isnan(times[at]) else str(pd.Timestamp(times[at], unit="s").round("ms"))

    stretches = [
        Stretch(int(places[a]) + 1, int(places[b]) + 1, when(a), when(b), rows.names[feature])
        for a, b, feature in found.tolist()
    ]
    if not stretches:
        return None
    worst, count = stretches[0], sum(each.last_row - each.first_row + 1 for each in stretches)
    notice(
        f"Set aside as faults, being unlike the rest of the history: {counted(count, 'row')} in "
        f"{len(stretches):,} stretch{'es' * (len(stretches) > 1)}. The worst is in "
        f"{worst.column!r}, from {worst.start or f'row {worst.first_row:,}'}. The like will alarm."
    )
    return sorted(stretches, key=lambda each: each.first_row)
