"""Count a run's results, chunk by chunk, in constant memory."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from tocsin._types import Floats, Ints
from tocsin.model.scoring._attendance import Attendance
from tocsin.model.scoring._drift import DriftWindow
from tocsin.model.scoring._floods import AlarmCount
from tocsin.model.scoring._naming import RowNames
from tocsin.model.scoring._path import Fitted
from tocsin.model.scoring._scored import Scored
from tocsin.model.summary import CleanedCells, Flood, LabelCounts, NewNormal, RunSummary, TopAlarm

_MOST_LISTED = 5
_MOST_CHANGES = 1_000


class Tally:
    """Holds no model, so that a worker can send it back."""

    def __init__(self) -> None:
        self.counts = Counter(rows=0, alarms=0, partial=0, unscored=0, changed=0)
        self._top: list[TopAlarm] = []
        self._confusion: list[Ints] = []
        self._window = DriftWindow()
        self._changes: deque[NewNormal] = deque(maxlen=_MOST_CHANGES)
        self._alarms: dict[str, AlarmCount] = {}
        self._attendance = Attendance()

    def add(self, model: Fitted, scored: Scored, labels: Floats | None = None) -> Self:
        frame, names = scored.batch.frame, RowNames(scored, self.counts["rows"])
        alarms, unscored = np.flatnonzero(scored.alarms), np.isnan(scored.scores)
        order = np.lexsort((-scored.scores[alarms], scored.p_values[alarms]))

        def described(rows: Ints, place: int) -> TopAlarm:
            return names.alarm(int(rows[place]))

        if _is_fleet(model):
            self._attendance.add(scored)
        if _checks_drift(model) and model.summary.kind == "series":
            for key, rows in scored.batch.machines.items():
                if key in model.scorers and len(rows):
                    alarmed = scored.alarms[rows]
                    confirmed = 0 if labels is None else int(alarmed[labels[rows] == 1].sum())
                    own = AlarmCount.of(alarmed, partial(described, rows), confirmed)
                    self._add_alarms(key, own)
        top = [described(alarms, place) for place in order[:_MOST_LISTED]]
        self._top = _strangest(self._top + top)
        before = self.counts["rows"]
        self._changes += (replace(own, row=before + own.row) for own in scored.new_normals)
        incomplete = int((scored.partial & ~unscored & ~scored.carried).sum())
        self.counts["changed"] += int(scored.carried.sum())
        self.counts.update(
            rows=len(frame), alarms=len(alarms), partial=incomplete, unscored=int(unscored.sum())
        )
        if labels is not None:
            outcomes = (2 * labels + scored.alarms)[~np.isnan(labels)].astype(int)
            self._confusion = [sum(self._confusion, np.bincount(outcomes, minlength=4))]
        if _checks_drift(model):
            self._window = self._window.after(model, scored)
        return self

    def extend(self, later: Self, file: str | None = None) -> None:
        """Add the rows that follow. Their row numbers stay those within their own `file`."""
        self._top = _strangest(self._top + [replace(top, file=file) for top in later._top])
        self.counts.update(later.counts)
        self._confusion += later._confusion
        self._changes += later._changes
        self._attendance.extend(later._attendance)
        self._window = self._window.extended(later._window.recent())
        for key, own in later._alarms.items():
            self._add_alarms(key, own, file)

    def summary(
        self,
        model: Fitted,
        notices: Sequence[str],
        *,
        labels: LabelCounts | None = None,
        events: int | None = None,
        cleaned: CleanedCells | None = None,
    ) -> RunSummary:
        """The keywords add what the caller has counted."""
        counts, machines = self.counts, model.summary.machines
        scored = counts["rows"] - counts["unscored"]
        confusion = self._confusion and np.sum(self._confusion, axis=0).reshape(2, 2).tolist()
        return RunSummary(
            rows=counts["rows"],
            alarms=counts["alarms"],
            partial=counts["partial"],
            unscored=counts["unscored"],
            changed=counts["changed"] or None,
            alarm_rate=counts["alarms"] / scored if scored else None,
            top_alarms=self._top,
            model=replace(model.summary, machines={}),
            notices=list(notices),
            thresholds={key: own.calibration.threshold for key, own in machines.items()} or None,
            labels=LabelCounts(confusion) if confusion else labels,
            drift=self._window.summary(model) if _checks_drift(model) else None,
            new_normals=list(self._changes) or None,
            floods=self._floods(model) or None,
            events=events,
            silent=self._attendance.silent(model) or None if _is_fleet(model) else None,
            cleaned=cleaned,
        )

    def _add_alarms(self, key: str, later: AlarmCount, file: str | None = None) -> None:
        self._alarms[key] = self._alarms.get(key, AlarmCount()).then(later, file)

    def _floods(self, model: Fitted) -> list[Flood]:
        """The worst first."""
        machines, recent = model.summary.each_machine, self._window.recent()
        found = (own.flood(machines[key], recent[key].alarms) for key, own in self._alarms.items())
        return sorted(filter(None, found), key=lambda flood: -flood.rows * flood.alarm_rate)


class _Shared(tuple):
    """pandas copies a frame's attrs item by item in each operation. This needs no copy."""

    def __deepcopy__(self, _memo: object) -> Self:
        return self


def result_frame(scored: Scored, summary: RunSummary, *, details: bool) -> pd.DataFrame:
    """What `score` and `detect` return. A report needs its `attrs`."""
    result = scored.frame(details=details)
    blamed = _Shared((row, tuple(columns)) for row, columns in scored.blamed.items())
    result.attrs = {"summary": summary.to_dict(), "blamed": blamed}
    return result


def _is_fleet(model: Fitted) -> bool:
    return bool(model.summary.by) and model.summary.kind == "series"


def _checks_drift(model: Fitted) -> bool:
    """`detect` judges the very rows it learned from, which cannot have drifted."""
    return any(scorer.reference for scorer in model.scorers.values())


def _strangest(alarms: list[TopAlarm]) -> list[TopAlarm]:
    return sorted(alarms, key=lambda top: (top.p_value, -top.score))[:_MOST_LISTED]
