"""The smallest faults that a monitor would detect, given the spreads of its history."""

import numpy as np

from tocsin._types import Floats
from tocsin.series.monitor._panel import Panel


def sensitivity(panel: Panel, threshold: float) -> Floats:
    """For each sensor, the least lasting step and the least drift per row that reach `threshold`.

    Both are in the sensor's units at its mean level, in whichever direction is harder to see. A
    drift must alarm before the slowest check that follows the sensor has caught up with it.
    """
    horizon = max(
        panel.charts["level"].spans[-1],
        *(check.lag for check in panel.checks if check.lag < np.inf),
    )
    steps, drifts = [], []
    for check in panel.checks:
        if check.signed:
            chart = panel.charts[check.name]
            sizes, spans = threshold * np.maximum(*chart.sides), chart.spans[:, None]
            # A mean of clipped readings cannot pass the limit that they are clipped at.
            seen = (spans <= check.lag) & ((spans == 1) | (sizes < 0.8 * chart.limit))
            steps.append(np.where(seen, sizes, np.inf).min(axis=0) * check.unit)
            drifts.append(steps[-1] / min(check.lag, horizon))
    step, centre = np.min(steps, axis=0), panel.baseline.centre + panel.charts["level"].centre
    transform = panel.baseline.transform
    size = transform.undo(centre + step) - transform.undo(centre)
    known = (step < 1e20) & np.isfinite(size)
    return np.where(known, [size, size * (np.min(drifts, axis=0) / step)], np.nan).T
