"""Where a machine's model comes from: the monitor's model file, or its own first readings."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, notice
from tocsin._types import Floats
from tocsin.api import fit
from tocsin.errors import TocsinError
from tocsin.model import fitted_of
from tocsin.model.persistence import from_bytes, to_bytes
from tocsin.model.scoring import Fitted, Scorer, group_key
from tocsin.model.summary import ModelSummary
from tocsin.tables.parsing import holds_times, match_columns, typed
from tocsin.tables.schema import by_columns
from tocsin.watch.incidents import ColumnLimits
from tocsin.watch.monitor._cells import table_of
from tocsin.watch.settings import FEWEST_HISTORY_ROWS, History, MonitorSettings
from tocsin.watch.sources import KeyColumns
from tocsin.watch.store import Feed, Machine, Reading

# No gap counts as more than this share of a history, so a mistyped time cannot end it.
_LONGEST_GAP = 0.25


class MachineModel(NamedTuple):
    """One machine's scorer, and the model whose columns it reads."""

    fitted: Fitted
    scorer: Scorer

    @classmethod
    def loaded(cls, saved: bytes) -> Self:
        schema, scorer, summary = from_bytes(saved)
        return cls(Fitted(schema, {"": scorer}, ModelSummary.from_dict(summary)), scorer)

    def saved(self) -> bytes:
        return to_bytes((self.fitted.schema, self.scorer, self.fitted.summary.to_dict()))


@dataclass(frozen=True)
class ModelSource:
    """With a `given` model, a machine that it lacks learns from as many rows as the others did."""

    settings: MonitorSettings
    given: Fitted | None

    @cached_property
    def history(self) -> History:
        if self.given is None:
            assert self.settings.history is not None
            return self.settings.history
        rows = median_low(each.rows.read for each in self.given.summary.each_machine.values())
        return History(rows=max(rows, FEWEST_HISTORY_ROWS))

    @cached_property
    def keys(self) -> KeyColumns:
        given, said = self.given, self.settings.keywords
        clock = given.summary.time if given else said.get("time")
        by = by_columns((given and given.summary.by) or said.get("by"))
        return KeyColumns(
            clock if isinstance(clock, str) and clock != "auto" else None,
            tuple(by or ["machine"] * (self.settings.source.kind == "prometheus")),
            (given and given.schema.group) or said.get("group"),
        )

    @property
    def bucket(self) -> str | None:
        return self.settings.bucket or (self.given.schema.bucket if self.given else None)

    @property
    def timezone(self) -> str | None:
        return self.given.summary.timezone if self.given else self.settings.keywords.get("timezone")

    @property
    def limits(self) -> ColumnLimits:
        said = self.settings.keywords.get("limits")
        return (self.given.summary.limits_by_column if self.given else said) or {}

    def key_columns(self, feed: Feed) -> list[str]:
        """Those of the feed that are no readings."""
        named = filter(None, [feed.clock, *self.keys.by, self.keys.group])
        return list(filter(None, match_columns(feed.columns, list(dict.fromkeys(named)))))

    def given_for(self, machine: Machine) -> MachineModel | None:
        """A model that was fitted without `by` serves every machine."""
        if (given := self.given) is None or machine.is_group:
            return None
        scorer = given.scorers.get(machine.key.lower() if given.summary.by else "")
        if scorer is None and (column := given.schema.group):
            scorer = given.scorers.get(group_key(column, machine.labels.get(column, "")))
        return None if scorer is None else MachineModel(given, scorer)

    def fit(self, feed: Feed, readings: list[Reading]) -> MachineModel:
        table = table_of((reading.cells for reading in readings), feed.columns)
        table = table.drop(columns=[name for name in self.key_columns(feed) if name != feed.clock])
        with collect_notices(mute=True) as notices:  # They hold only for a model that is kept.
            model = fitted_of(fit(table.apply(typed), **self._keywords(feed.clock, table)))
        if model.summary.by:
            found = json.dumps(model.summary.by, ensure_ascii=False)
            raise TocsinError(f"The rows come from several machines. Add the key by = {found}.")
        for text in notices:
            notice(text)
        scorer = replace(model.scorers[""], reference=None)  # A watcher makes no drift check.
        return MachineModel(replace(model, scorers={"": scorer}), scorer)

    def _keywords(self, clock: str | None, table: pd.DataFrame) -> dict[str, Any]:
        """The watcher's defaults give way to any setting that they would contradict."""
        said = self.settings.keywords | {"by": None, "group": None}
        if self.bucket:  # Columns that are ignored have not been summed.
            said["ignore"] = list(
                filter(None, match_columns(list(table), said.get("ignore") or []))
            )
        if self.given is not None:
            said = _keywords_like(self.given.summary)
        if not isinstance(said.get("time"), bool):
            said["time"] = clock or True
        defaults: dict[str, Any] = {"n_jobs": 1}
        default = said.get("detector", "auto") in ("auto", "monitor")
        if said["time"] is not False and default and said.get("calibration") in (None, "held_out"):
            defaults["adapt"] = True
        dated = isinstance(said["time"], str) and holds_times(table[clock])
        if dated and not said.keys() & {"false_alarm_rate", "calibration"}:
            defaults["false_incidents"] = "1/week"
        return defaults | said


def _keywords_like(model: ModelSummary) -> dict[str, Any]:
    """What the user said of the columns holds for a new machine too."""
    said = ("columns", "direction", "tolerance", "context", "timezone")
    keywords = {name: getattr(model, name) for name in said} | {"limits": model.limits_by_column}
    return keywords | ({"time": False} if model.kind == "table" else {})


def estimate_progress(machine: Machine, history: History, new: list[Reading]) -> None:
    """A running guess, which spares reading the whole history in every round."""
    if history.seconds:
        times = [*machine.recent[-1:], *(reading.time for reading in new)]
        gaps = [max(later - earlier, 0) / history.seconds for earlier, later in pairwise(times)]
        gaps += gaps[:1] if new[0].number <= 2 else []  # The first row stands for a step too.
        machine.progress += sum(min(gap, _LONGEST_GAP) for gap in gaps)
    else:
        machine.progress += len(new) / history.rows


def measure_history(history: History, times: Floats) -> tuple[float, int]:
    """How complete the history is among these times, from 0 to 1, and its rows."""
    if not history.seconds or len(times) < 2:
        return min(len(times) / history.rows, 1.0), history.rows
    gaps = np.clip(np.diff(times), 0, _LONGEST_GAP * history.seconds)
    covered = np.append(0.0, np.cumsum(gaps))
    rows = max(history.rows, int(np.searchsorted(covered, history.seconds - 1e-4)))
    share = (covered[-1] + np.median(gaps) + 1e-4) / history.seconds
    return float(min(share, len(times) / history.rows, 1.0)), rows
