"""Labels, in the spellings that people use."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tocsin._feedback import listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing._spellings import BLANK, MISSING
from tocsin.tables.parsing._values import as_levels, parse_numbers, spelled

_ANOMALOUS = frozenset({"true", "anomaly"})
_NORMAL = frozenset({"false", "normal"})
_LABEL_NAME = re.compile(
    r"(is|has|true|gt)?(labels?|anomaly|anomalies|anomalous|abnormal|outliers?|changepoint)"
    r"(label|flag)?|groundtruth|ytrue|classlabel"
)
# These also name measurements, so they count only with two values.
_OUTCOME_NAME = re.compile(r"(is|has)?(target|class|y|fault|faulty|failure|attack|fraud|defect)")


def read_labels(column: pd.Series, anomaly_label: object = None) -> Floats:
    """1 for an anomaly, 0 for a normal row, and NaN where there is no label."""
    numbers, _ = parse_numbers(column)
    if anomaly_label is None and column.dtype.kind in "fiub" and _binary(numbers):
        return numbers
    levels = as_levels(column)
    if anomaly_label is not None:
        wanted = pd.Series([anomaly_label])
        anomalous = spelled(levels, frozenset(as_levels(wanted).to_pylist()))
        anomalous = anomalous | (numbers == parse_numbers(wanted)[0][0])
        if not anomalous.any():
            notice(f"No row of {str(column.name)!r} is labelled {str(anomaly_label)!r}.")
        unlabelled = spelled(levels, BLANK) & ~anomalous
        return np.where(unlabelled, np.nan, anomalous)
    digits = ~spelled(levels, frozenset({"yes", "no", "on", "off"}))  # "Yes" may mean "passed".
    anomalous = spelled(levels, _ANOMALOUS) | ((numbers == 1) & digits)
    known = anomalous | spelled(levels, _NORMAL) | ((numbers == 0) & digits)
    if not (known | spelled(levels, MISSING)).all():
        raise TocsinError(
            f"The labels in {str(column.name)!r} are {listing(pc.unique(levels).to_pylist())}, not "
            "0/1, true/false or normal/anomaly. Name the one that marks an anomaly with "
            "`anomaly_label`."
        )
    return np.where(known, anomalous, np.nan)


def named_like_label(column: pd.Series) -> bool:
    letters = re.sub(r"[\W_]", "", str(column.name).lower())
    if _OUTCOME_NAME.fullmatch(letters):
        return len(set(pc.unique(as_levels(column)).to_pylist()) - MISSING) <= 2
    return _LABEL_NAME.fullmatch(letters) is not None


def _binary(numbers: Floats) -> bool:
    return bool(((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all())
