"""Withdraw the alarms on rows that are odd in the way that accepted rows are.

A row need not equal an accepted one. Each cell that its reason blames must be close to that row's,
and so must the cells that bear on it: a large licence fee excuses no coffee at the same price.
"""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._types import Bools
from tocsin.detectors.base import Cause, Symptom
from tocsin.errors import TocsinError
from tocsin.model.scoring._batch import Batch, wanted_by
from tocsin.model.scoring._scored import Scored
from tocsin.model.scoring._scorer import Scorer
from tocsin.tables.io import ReadOptions, read_table
from tocsin.tables.parsing import as_levels, match_columns
from tocsin.tables.schema import AcceptedRows, Category, Entity, Schema, by_columns

_RIGHT = {"right", "correct", "ok", "fine", "normal", "accept", "accepted", "yes", "true"}
_NOT_RIGHT = {"wrong", "incorrect", "error", "fault", "reject", "rejected", "no", "false", "?", ""}
# A blamed number may differ by this share of its accepted departure, and any other of its size.
_LEEWAY = 0.25


def _sources(accept: Any) -> list[Any]:
    """`accept` is one table, or a list of files or frames, such as each month's review."""
    several = isinstance(accept, list | tuple) and all(
        isinstance(source, str | PathLike | pd.DataFrame) for source in accept
    )
    return list(accept) if several else [] if accept is None else [accept]


def with_accepted(schema: Schema, accept: Any, *, in_time: bool) -> Schema:
    if not (sources := _sources(accept)):
        return schema
    if in_time:
        raise TocsinError(
            "`accept` is for a table, and these rows are a series. `exclude` leaves out periods, "
            "and `time=False` makes the rows a table."
        )
    accepted = []
    for source in sources:
        try:
            with collect_notices(mute=True):  # They would pass for notices about the data.
                frame = read_table(source, ReadOptions(wanted=wanted_by(schema)))
                batch = Batch.of(schema, frame[_found_right(frame, schema)])
        except TocsinError as error:
            raise TocsinError(f"The rows to `accept` cannot be used. {error}") from None
        notice(f"Accepted as right: {len(batch):,} of {counted(len(frame), 'row')}.")
        numbers = dict(zip(schema.features, batch.values.T.copy(), strict=True))
        accepted.append(AcceptedRows(numbers, _words(batch, np.arange(len(batch)))))
    return replace(schema, accepted=(*schema.accepted, *accepted))


def _found_right(frame: pd.DataFrame, schema: Schema) -> Bools:
    """By the verdicts of a workbook for review. With no such column, all rows are."""
    found = match_columns(list(frame.columns), ["tocsin verdict", "verdict"])
    if (column := found[0] or found[1]) is None or column in schema.roles:
        return np.ones(len(frame), dtype=bool)
    verdicts = as_levels(frame[column]).to_pandas()
    if unknown := sorted(set(verdicts) - _RIGHT - _NOT_RIGHT):
        raise TocsinError(f"A verdict is 'right', 'wrong' or empty; got {listing(unknown)}.")
    return verdicts.isin(_RIGHT).to_numpy()


def withdraw_accepted(scored: Scored, scorers: Mapping[str, Scorer]) -> None:
    """An alarm stands for those of its causes that no accepted row shares. Limits still hold."""
    batch, alarms = scored.batch, np.flatnonzero(scored.alarms)
    if not (batch.schema.accepted and len(alarms)):
        return
    words, likeness = _words(batch, alarms), _Likeness(batch.schema)
    for at, row in enumerate(alarms.tolist()):
        cells = batch.values[row], {name: column[at] for name, column in words.items()}
        causes = scored.causes.get(row, [])
        standing = [cause for cause in causes if not likeness.excuses(cause, *cells)]
        scored.causes[row], scored.alarms[row] = standing or causes, bool(standing or not causes)
    withdrawn = np.zeros(len(batch), dtype=bool)
    withdrawn[alarms] = ~scored.alarms[alarms]
    for key, rows in batch.machines.items():
        if len(rows := rows[withdrawn[rows]]):
            calibration = scorers[key].detector.calibration_
            scored.scores[rows] = calibration.threshold
            scored.p_values[rows] = calibration.p_values(scored.scores[rows])
    if count := int(withdrawn.sum()):
        notice(f"No alarm on {counted(count, 'row')} like those accepted.", of_rows=True)


class _Likeness:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.features = schema, schema.features
        self.columns = [schema.columns[owner] for owner in schema.owners]
        self.categories = [at for at, kind in enumerate(schema.kinds) if kind == "level"]

    def excuses(self, cause: Cause, values: np.ndarray, words: dict[str, str]) -> bool:
        return cause.symptom is not Symptom.PAST_LIMIT and any(
            self._alike(rows, cause, values, words).any() for rows in self.schema.accepted
        )

    def _alike(
        self, rows: AcceptedRows, cause: Cause, values: np.ndarray, words: dict[str, str]
    ) -> Bools:
        related = self.categories if cause.related is None else cause.related
        named, tests = by_columns(self.schema.by), []
        for at in (cause.feature, *cause.given, *related):
            column, is_blamed = self.columns[at], at == cause.feature
            is_text = is_blamed and cause.symptom is Symptom.TEXT
            if is_text or isinstance(column, Category | Entity):
                named = [*named, column.name]
                continue
            accepted = rows.numbers[self.features[at]]
            # A cell that is missing on either side tells nothing against the likeness.
            apart = np.abs(values[at] - accepted)
            if not is_blamed:
                tests.append(~(apart > _LEEWAY * np.abs(accepted)))
                continue
            departure = np.nan_to_num(np.abs(accepted - cause.expected))
            tests += [apart <= _LEEWAY * departure, np.sign(accepted) == np.sign(values[at])]
        tests += [rows.levels[name] == words[name] for name in named]
        return np.logical_and.reduce(tests)


def _words(batch: Batch, rows: np.ndarray) -> dict[str, list[str]]:
    names = [*by_columns(batch.schema.by), *batch.schema.names]
    return {name: as_levels(batch.frame[name].iloc[rows]).to_pylist() for name in names}
