"""Which column of a feed is its clock."""

import numpy as np
import pandas as pd

from tocsin.tables.parsing import read_clock
from tocsin.tables.schema import role_of

_DAY = 86_400


def find_clock(rows: pd.DataFrame) -> str | None:
    """The column of times that tells most rows apart. A feed may start with a single row."""

    def fineness(name: str) -> tuple[int, bool]:
        times = read_clock(rows[name])
        return len(np.unique(times)), bool((times % _DAY > 0).any())

    dates = [name for name in rows if role_of(rows[name]) == "date"]
    return max(dates, key=fineness, default=None)
