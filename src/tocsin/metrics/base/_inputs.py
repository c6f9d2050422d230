"""Labels, alarms and scores in one form, whatever type they came in."""

import numpy as np
from numpy.typing import ArrayLike

from tocsin._types import Bools, Floats
from tocsin.errors import TocsinError

MAX_WINDOW = 100_000


def as_flags(values: ArrayLike, name: str) -> Bools:
    array = _vector(values, name)
    if array.dtype == np.bool_:
        return array
    flags = array == 1
    if (wrong := ~flags & (array != 0)).any():
        row = int(wrong.argmax())
        hint = " For the output of predict, pass `predict(X) == -1`." if array[row] == -1 else ""
        raise TocsinError(
            f"The {name} must be 1 for an anomaly and 0 otherwise; "
            f"position {row:,} holds {array[row]:g}.{hint}"
        )
    return flags


def labels_and_alarms(labels: ArrayLike, alarms: ArrayLike) -> tuple[Bools, Bools]:
    labels, alarms = as_flags(labels, "labels"), as_flags(alarms, "alarms")
    _require_same_length(labels, alarms, "alarms")
    return labels, alarms


def labels_and_scores(labels: ArrayLike, scores: ArrayLike) -> tuple[Bools, Floats]:
    labels, scores = as_flags(labels, "labels"), _vector(scores, "scores").astype(float, copy=False)
    _require_same_length(labels, scores, "scores")
    if (missing := np.isnan(scores)).any():
        raise TocsinError(
            f"The score at position {missing.argmax():,} is missing. Fill missing scores with "
            "-inf to rank them last, as tocsin.evaluate does."
        )
    return labels, scores


def _vector(values: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise TocsinError(f"The {name} must be numbers or booleans ({error}).") from error
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise TocsinError(f"The {name} must be one value per row; got the shape {array.shape}.")
    return array


def _require_same_length(labels: Bools, other: np.ndarray, name: str) -> None:
    if len(labels) != len(other):
        raise TocsinError(f"There are {len(labels):,} labels but {len(other):,} {name}.")
