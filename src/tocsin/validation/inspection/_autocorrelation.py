"""Whether neighbouring rows are alike, which lets shuffled folds leak."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tocsin._feedback import listing, notice
from tocsin.detectors.base import Scaling
from tocsin.tables.parsing import parse_numbers
from tocsin.tables.schema import Number, Prepared, machine_rows

_LEAST_CORRELATION = 0.3
# Of many independent columns, some reach a few standard errors by chance.
_STANDARD_ERRORS = 4
_ROWS_CHECKED = 2_000


def autocorrelation(prepared: Prepared) -> pd.Series:
    """Each numeric column's correlation with its previous row, within machines.

    Anomalies are left out, or a table sorted by label would look like a series.
    """
    frame = prepared.frame
    machines = machine_rows(frame, prepared.schema.by).values()
    earlier = np.concatenate([rows[:-1] for rows in machines])
    later = np.concatenate([rows[1:] for rows in machines])
    normal = np.full(len(frame), True) if prepared.labels is None else prepared.labels != 1
    correlations = {}
    for column in prepared.schema.columns:
        if isinstance(column, Number):
            values = np.where(normal, column.encode(frame[column.name])[:, 0], np.nan)
            pairs = np.column_stack([values[earlier], values[later]])
            correlations[column.name] = _correlation(pairs[~np.isnan(pairs).any(axis=1)])
    return pd.Series(correlations, dtype=float)


def autocorrelated(correlations: pd.Series, prepared: Prepared) -> list[str]:
    """The columns whose autocorrelation is both large and beyond chance."""
    limit = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(len(prepared.frame)))
    return list(correlations.index[correlations.abs() > limit])


def alike_neighbours(prepared: Prepared) -> list[str]:
    """The autocorrelated columns, unless the table is merely sorted by one of them."""
    columns = autocorrelated(autocorrelation(prepared), prepared)
    values = (pd.Series(parse_numbers(prepared.frame[name])[0]).dropna() for name in columns)
    is_sorted = any(one.is_monotonic_increasing or one.is_monotonic_decreasing for one in values)
    return [] if is_sorted else columns


def notice_if_series(prepared: Prepared) -> None:
    """A series with no clock passes for a table, where no row is judged by the one before."""
    labels = None if prepared.labels is None else prepared.labels[:_ROWS_CHECKED]
    start = replace(prepared, frame=prepared.frame.iloc[:_ROWS_CHECKED], labels=labels)
    correlations = autocorrelation(start)
    columns = autocorrelated(correlations, start)
    if 3 * len(columns) > len(correlations):
        notice(
            f"Neighbouring rows are alike in {listing(columns, 3)}. If the rows are a series, use "
            "`time=True`, which finds more and keeps the rate better. `time=False` confirms a "
            "plain table."
        )


def _correlation(pairs: np.ndarray) -> float:
    if len(pairs) < 3:
        return np.nan
    scaling = Scaling.learn(pairs)
    return np.nan if scaling.constant.any() else float(scaling.apply(pairs).prod(axis=1).mean())
