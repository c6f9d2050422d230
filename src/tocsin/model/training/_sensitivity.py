"""The smallest change that a model would detect in each column, and a notice if that is none."""

import math

import numpy as np

from tocsin._feedback import listing, notice
from tocsin._types import Floats
from tocsin.detectors.base import Constraints, Detector
from tocsin.model.summary import Sensitivity
from tocsin.series.base import known_median, logger_codes
from tocsin.tables.schema import Schema


def sensitivities(
    detector: Detector, schema: Schema, given: Constraints, history: Floats
) -> dict[str, Sensitivity] | None:
    """None for a detector that cannot say. A size that no real change reaches is left out."""
    if (sizes := getattr(detector, "sensitivity_", None)) is None:
        return None
    history = history[:: 1 + len(history) // 20_000]
    history = np.where(logger_codes(history), np.nan, history)
    half_range = np.fmax.reduce(history) / 2 - np.fmin.reduce(history) / 2
    # A step must pass both the column's level and twice all that it ever moved to be of no use.
    useless = (sizes[:, 0] / 4 > half_range) & (sizes[:, 0] > np.abs(known_median(history)))
    useless = (useless & (half_range > 0)) | np.isnan(sizes[:, 0])
    sizes = np.where((useless & (sizes[:, 0] / 100 > half_range))[:, None], np.nan, sizes)
    judged = {
        name: at
        for at, name in enumerate(schema.features)
        if name in schema.names and not given.context[at]
    }
    if blind := [name for name, at in judged.items() if useless[at]]:
        notice(
            f"This model can detect next to nothing in {listing(blind)}: only a step of over twice "
            "the history's whole range would alarm. Fit on a longer or steadier history, name what "
            "drives the column with `context`, or set `limits`."
        )
    return {
        name: Sensitivity(*(size if math.isfinite(size) else None for size in sizes[at].tolist()))
        for name, at in judged.items()
    }
