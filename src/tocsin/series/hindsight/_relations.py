"""What the other sensors imply for each, by the monitor's regression on a record with faults."""

from typing import NamedTuple

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.series.forecasting import PARTNERS, NestedRegression, choose_partners
from tocsin.series.hindsight._robust import MOST_SORTED, quantile, scattered


class Relation(NamedTuple):
    peers: Ints
    implied: Floats


def find_relations(levels: Floats) -> list[Relation | None]:
    """For each column of standardised levels, its relation if that explains a quarter of it."""
    if levels.shape[1] < 2:
        return [None]
    sample = levels[scattered(len(levels), MOST_SORTED)]
    ordinary, steps = np.where(np.abs(sample) < 4, sample, np.nan), np.arange(len(sample))
    partners = choose_partners(ordinary, levels.shape[1], min(PARTNERS, levels.shape[1] - 1))
    targets = ordinary
    for _ in range(3):  # Each fit leaves out the rows that the one before fitted badly.
        regression = NestedRegression.learn(targets, ordinary, steps, partners, 0 * partners)
        sizes = np.abs(ordinary - regression.predict(ordinary)[0])
        usual = [quantile(np.append(each[np.isfinite(each)], 0.0), 0.7) for each in sizes.T]
        targets = np.where(sizes <= 3.5 * np.array(usual) + 1e-12, ordinary, np.nan)
    implied, spread = regression.predict(np.ascontiguousarray(levels))
    # Without some of its partners it is known less closely, and the errors would not compare.
    implied[spread > 1.25 * regression.full_spread] = np.nan
    related = regression.full_spread**2 < 0.75 * regression.spreads[:, 0] ** 2
    return [
        Relation(regression.columns[at, : regression.lengths[at]], implied[:, at]) if kept else None
        for at, kept in enumerate(related)
    ]
