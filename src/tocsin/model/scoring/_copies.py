"""Records that were entered twice: equal in all but their own ID, where chance does not explain it.

Only `detect` looks for them, since elsewhere a score depends on its own row alone.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tocsin._types import Ints
from tocsin.detectors.base import Cause, Symptom
from tocsin.model.scoring._scored import Scored
from tocsin.model.scoring._scorer import Scorer
from tocsin.model.scoring._verdicts import raise_to_alarm
from tocsin.tables.parsing import as_levels
from tocsin.tables.schema import row_numbers

# Copies are usual in a table that has more than this, in rows and as a share.
_FEW, _USUAL_SHARE = 3, 0.02
_MOST_BY_CHANCE = 0.2  # Of the copies that were found.
_COLUMNS_TRIED = 3


def alarm_on_copies(scored: Scored, scorers: Mapping[str, Scorer]) -> None:
    """Give each later copy at least the score of an alarm, and its twin as the first cause."""
    batch, rows = scored.batch, np.flatnonzero(~np.isnan(scored.scores))
    # Copies have equal scores and features, which spares most tables a look at the rest.
    tied = rows[pd.Series(scored.scores[rows]).duplicated(keep=False)]
    if not pd.DataFrame(batch.values[tied]).duplicated().any():
        return
    ids = row_numbers(batch.frame, batch.schema)
    compared = [name for name, role in batch.schema.roles.items() if role != "label"]
    hashes = [_hashed(batch.frame[name].iloc[rows], name) for name in compared if name not in ids]
    groups = pd.factorize(np.sum(hashes, axis=0))[0]
    twins = rows[np.unique(groups, return_index=True)[1][groups]]
    is_copy = twins != rows
    if not 0 < is_copy.sum() <= max(_FEW, _USUAL_SHARE * len(rows)):
        return
    if _pairs_by_chance(hashes) > _MOST_BY_CHANCE * _pairs(groups):
        return
    is_copy &= np.bincount(groups)[groups] <= _FEW  # What recurs more often is a routine.
    copies = dict(zip(rows[is_copy].tolist(), twins[is_copy].tolist(), strict=True))
    everything = tuple(range(batch.values.shape[1]))
    for row, twin in copies.items():
        cause = Cause(0, np.nan, np.nan, Symptom.COPY, span=twin, related=everything)
        scored.causes[row] = [cause, *(scored.causes.get(row, []) if scored.alarms[row] else [])]
    for key, own in batch.machines.items():
        if len(own := own[np.isin(own, rows[is_copy])]):
            raise_to_alarm(scored.scores, scored.p_values, own, scorers[key].detector.calibration_)
            scored.alarms[own] = True


def _hashed(column: pd.Series, name: str) -> np.ndarray:
    """Such that the sum over a row's columns is a hash of the row."""
    cells = column if column.dtype.kind in "fiubmM" else as_levels(column).to_pandas()
    salt = pd.util.hash_array(np.array([name], dtype=object))
    return pd.util.hash_array(pd.factorize(cells)[0].astype(np.uint64) + salt)


def _pairs_by_chance(hashes: list[np.ndarray]) -> float:
    """How many pairs of rows would be equal if one column were drawn apart from the rest.

    Columns that it fixes go with it, as an order's date goes with its number.
    """
    every, whole = len(hashes[0]) * (len(hashes[0]) - 1) / 2, np.sum(hashes, axis=0)
    copies, shared = _pairs(whole), [_pairs(column) for column in hashes]
    estimates: list[float] = []
    for first in np.argsort(shared, kind="stable")[:_COLUMNS_TRIED]:
        if estimates and shared[first] > _MOST_BY_CHANCE / 4 * every:
            break  # With so few values, the copies themselves would make up the estimate.
        block, others = hashes[first], shared[first] - copies
        for at, column in enumerate(hashes):
            if at != first and _pairs(hashes[first] + column) - copies > 0.9 * others > 0:
                block = block + column
        estimates.append(_pairs(block) * _pairs(whole - block) / every)
    return max(estimates)


def _pairs(codes: Ints) -> float:
    counts = np.bincount(pd.factorize(codes)[0]).astype(float)
    return float(counts @ (counts - 1) / 2)
