"""Some rows or columns of a prepared table, as a prepared table."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin._types import Ints
from tocsin.tables.parsing import in_time_order
from tocsin.tables.schema import FEATURES, Prepared


def with_rows(prepared: Prepared, rows: Ints) -> Prepared:
    """Columns keep their roles, but a category knows only the levels of these rows."""
    frame = prepared.frame.iloc[rows]
    return Prepared(
        frame,
        prepared.schema.with_levels_of(frame),
        None if prepared.labels is None else prepared.labels[rows],
        None if prepared.clock is None else prepared.clock[rows],
        prepared.in_time,
        prepared.guidance,
    )


def with_columns(prepared: Prepared, names: Collection[str]) -> Prepared:
    roles = {
        name: "not selected" if role in FEATURES and name not in names else role
        for name, role in prepared.schema.roles.items()
    }
    columns = [column for column in prepared.schema.columns if column.name in names]
    return replace(prepared, schema=replace(prepared.schema, columns=columns, roles=roles))


def in_order(prepared: Prepared) -> Prepared:
    if prepared.clock is None:
        return prepared
    # Machines share their times, so a notice of repeated times would be noise.
    with collect_notices(mute=prepared.schema.by is not None):
        return with_rows(prepared, in_time_order(prepared.clock)[0])


def missing_cells(prepared: Prepared) -> pd.DataFrame:
    """For each column in use, the rows where the model finds no value."""
    frame = prepared.frame
    return pd.DataFrame(
        {
            column.name: np.isnan(column.encode(frame[column.name])[:, 0])
            for column in prepared.schema.columns
        }
    )


def complete_rows(prepared: Prepared) -> Ints:
    return np.flatnonzero(~missing_cells(prepared).to_numpy().any(axis=1))
