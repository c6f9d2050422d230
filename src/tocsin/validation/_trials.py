"""Fit on some rows and test on others, with the same model that `fit` would deploy."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin._types import Bools, Floats, Ints
from tocsin.metrics._points import PointMetrics, point_metrics
from tocsin.model import Model
from tocsin.model._preparing import Prepared, machine_rows
from tocsin.tables._clock import in_time_order
from tocsin.tables._roles import FEATURES
from tocsin.tables._schema import Schema


@dataclass(frozen=True)
class HeldOut:
    """A model's answers on rows that it did not see. An unscored row is NaN, with no alarm."""

    scores: Floats
    alarms: Bools

    @classmethod
    def of(cls, model: Model, prepared: Prepared, rows: Ints, *, with_history: bool) -> Self:
        """`with_history` lets a series see the rows just before, as it would in service."""
        stream, frame = model.stream(), prepared.frame
        history = max(scorer.history for scorer in model._scorers.values())
        if with_history and history and rows[0]:
            machines = machine_rows(frame.iloc[: rows[0]], prepared.schema.with_role("machine"))
            recent = np.sort(np.concatenate([own[-history:] for own in machines.values()]))
            stream._advance(frame.iloc[recent], explain=False)
        result = stream._advance(frame.iloc[rows], explain=False)
        return cls(result["score"].to_numpy(), result["alarm"].to_numpy())

    def against(self, labels: Floats) -> PointMetrics:
        """Rows with no label are left out, and unscored rows rank last."""
        known = ~np.isnan(labels)
        scores = np.where(np.isnan(self.scores), -np.inf, self.scores)
        return point_metrics(labels[known], self.alarms[known], scores[known])


def with_rows(prepared: Prepared, rows: Ints) -> Prepared:
    """Columns keep their roles, but a category knows only the levels of these rows."""
    frame = prepared.frame.iloc[rows]
    return Prepared(
        frame,
        Schema.learn(frame, prepared.schema.roles),
        None if prepared.labels is None else prepared.labels[rows],
        None if prepared.clock is None else prepared.clock[rows],
        prepared.in_time,
    )


def with_columns(prepared: Prepared, names: Collection[str]) -> Prepared:
    roles = {
        name: "not selected" if role in FEATURES and name not in names else role
        for name, role in prepared.schema.roles.items()
    }
    columns = [column for column in prepared.schema.columns if column.name in names]
    return replace(prepared, schema=Schema(columns, roles))


def in_order(prepared: Prepared) -> Prepared:
    if prepared.clock is None:
        return prepared
    # Machines share their times, which is no news.
    with collect_notices(mute=prepared.schema.with_role("machine") is not None):
        return with_rows(prepared, in_time_order(prepared.clock)[0])


def missing_cells(prepared: Prepared) -> pd.DataFrame:
    """For each column in use, the rows where the model finds no value."""
    frame = prepared.frame
    return pd.DataFrame(
        {own.name: np.isnan(own.encode(frame[own.name])[:, 0]) for own in prepared.schema.columns}
    )


def complete_rows(prepared: Prepared) -> Ints:
    return np.flatnonzero(~missing_cells(prepared).to_numpy().any(axis=1))
