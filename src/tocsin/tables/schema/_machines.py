"""The rows of each machine in a fleet."""

import numpy as np
import pandas as pd

from tocsin._types import Ints
from tocsin.tables.parsing import as_levels, as_text

MAX_MACHINES = 10_000


def machine_rows(frame: pd.DataFrame, by: str | None) -> dict[str, Ints]:
    """The positions of each machine's rows. With no `by`, there is one machine, named ""."""
    if by is None:
        return {"": np.arange(len(frame))}
    keys = as_levels(frame[by]).to_numpy(zero_copy_only=False)
    return dict(pd.Series(keys).groupby(keys, sort=False).indices)


def machine_names(frame: pd.DataFrame, by: str | None) -> dict[str, str]:
    """Each key of `machine_rows`, as the data first spells it."""
    if by is None:
        return {"": ""}
    machines = machine_rows(frame, by)
    firsts = frame[by].iloc[[rows[0] for rows in machines.values()]]
    return dict(zip(machines, as_text(firsts).to_pylist(), strict=True))


def largest(machines: dict[str, Ints]) -> list[Ints]:
    """The rows of the five largest machines, which stand for the fleet when roles are guessed."""
    return sorted(machines.values(), key=len, reverse=True)[:5]
