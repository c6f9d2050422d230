"""Where a machine's model comes from: the monitor's model file, or its own first readings."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.api import fit
from tocsin.errors import TocsinError
from tocsin.model import fitted_of
from tocsin.model.scoring import Fitted, Scorer
from tocsin.model.summary import ModelSummary
from tocsin.tables.parsing import holds_times, match_columns, typed
from tocsin.watch.monitor._intake import table_of
from tocsin.watch.settings import FEWEST_HISTORY_ROWS, History, MonitorSettings
from tocsin.watch.store import Feed, Machine, Reading

# No gap counts as more than this share of a history, so a mistyped time cannot end it.
_LONGEST_GAP = 0.25


@dataclass(frozen=True)
class ModelSource:
    """With a `given` model, a machine that it lacks learns from as many rows as the others did."""

    settings: MonitorSettings
    given: Fitted | None

    @property
    def history(self) -> History:
        if self.given is None:
            assert self.settings.history is not None
            return self.settings.history
        rows = median_low(own.rows.read for own in self.given.summary.each_machine.values())
        return History(rows=max(rows, FEWEST_HISTORY_ROWS))

    @property
    def by(self) -> str | None:
        named = (self.given and self.given.summary.by) or self.settings.keywords.get("by")
        if isinstance(named, list):
            raise TocsinError("The watcher takes one column for `by`.")
        return named or ("machine" if self.settings.source.kind == "prometheus" else None)

    @property
    def clock(self) -> str | None:
        """None leaves it to be found."""
        named = self.given.summary.time if self.given else self.settings.keywords.get("time")
        return named if isinstance(named, str) and named != "auto" else None

    def given_scorer(self, machine: Machine) -> Scorer | None:
        """A model that was fitted without `by` serves every machine."""
        if self.given is None:
            return None
        return self.given.scorers.get(machine.key.lower() if self.given.summary.by else "")

    def fit(self, feed: Feed, readings: list[Reading]) -> Fitted:
        table = table_of(readings, feed.columns)
        table = table.drop(
            columns=[own for own in match_columns(feed.columns, [self.by or ""]) if own]
        )
        model = fitted_of(fit(table.apply(typed), **self._keywords(feed.clock, table)))
        if found := model.summary.by:
            raise TocsinError(f'The rows come from several machines. Add the key by = "{found}".')
        return model

    def _keywords(self, clock: str | None, table: pd.DataFrame) -> dict[str, Any]:
        """The watcher's defaults give way to any setting that they would contradict."""
        own = {name: value for name, value in self.settings.keywords.items() if name != "by"}
        if self.given is not None:
            own = _keywords_like(self.given.summary)
        if not isinstance(own.get("time"), bool):
            own["time"] = clock or True
        defaults: dict[str, Any] = {"n_jobs": 1}
        default = own.get("detector", "auto") in ("auto", "monitor")
        if own["time"] is not False and default and own.get("calibration") in (None, "held_out"):
            defaults["adapt"] = True
        dated = isinstance(own["time"], str) and holds_times(table[clock])
        if dated and not own.keys() & {"false_alarm_rate", "calibration"}:
            defaults["false_incidents"] = "1/week"
        return defaults | own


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
    """How complete the history is among these ordered times, from 0 to 1, and its rows."""
    if not history.seconds or len(times) < 2:
        return min(len(times) / history.rows, 1.0), history.rows
    gaps = np.minimum(np.diff(times), _LONGEST_GAP * history.seconds)
    covered = np.append(0.0, np.cumsum(gaps))
    rows = max(history.rows, int(np.searchsorted(covered, history.seconds - 1e-4)))
    share = (covered[-1] + np.median(gaps) + 1e-4) / history.seconds
    return float(min(share, len(times) / history.rows, 1.0)), rows
