"""A bounded sample of a Dask frame, which may be far larger than one machine's memory."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import notice
from tocsin.errors import TocsinError

MOST_ROWS = 200_000
_MOST_CELLS = 2**25


def is_dask_frame(data: Any) -> bool:
    """Does not import Dask: a caller with such a frame has done so."""
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def bounded_sample(frame: Any, seed: int | None) -> tuple[pd.DataFrame, bool]:
    """Rows drawn evenly, in their order, and whether any were left out.

    The same seed draws the same rows however the frame is partitioned.
    """
    import dask

    parts = frame.to_delayed()
    edges = np.cumsum([0, *dask.compute(*map(dask.delayed(len), parts))])
    total = int(edges[-1])
    size = min(total, _most_rows(frame))
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise TocsinError(f"random_state must be a whole number; got {seed!r}.") from error
    chosen = np.sort(rng.choice(total, size, replace=False))
    shares = np.split(chosen, np.searchsorted(chosen, edges[1:-1]))
    pieces = [
        part.take(share - start) for part, share, start in zip(parts, shares, edges, strict=False)
    ]
    if size < total:
        notice(f"The fit uses a random sample of {size:,} of the Dask frame's {total:,} rows.")
    return pd.concat(dask.compute(*pieces)), size < total


def first_rows(frame: Any) -> pd.DataFrame:
    """As many as a sample would take, but unbroken, as a series needs."""
    wanted, pieces = _most_rows(frame), []
    for part in frame.to_delayed():
        pieces.append(part.head(wanted).compute())
        if not (wanted := wanted - len(pieces[-1])):
            break
    return pd.concat(pieces)


def _most_rows(frame: Any) -> int:
    return min(MOST_ROWS, _MOST_CELLS // max(1, len(frame.columns)))
