"""Watch a run chunk by chunk, and keep only what its report will show."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin._types import Floats, Ints
from tocsin.metrics.base import Ranking, runs
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, score_batch
from tocsin.model.summary import ModelSummary, NewNormal, Promise, TopAlarm
from tocsin.report.charts import MOST_LANES, Curve, Envelope, Members, Readings, Sample
from tocsin.runtime import EventLog
from tocsin.tables.parsing import Duration, as_levels, find_column, read_clock, read_labels
from tocsin.tables.schema import MAX_MACHINES, Number, by_columns, machine_of, machine_rows

MOST_NUMBERED = 15
MOST_MACHINES_DRAWN = 6
RATES = np.geomspace(1e-4, 1, 41)
SCORE, ALARM_SCORE, FIRST_COLUMN = range(3)

# The buckets of one line at most and at least, of all lines on a page, and of all in memory.
_MOST_BUCKETS, _FEWEST_BUCKETS, _PAGE_BUCKETS, _ALL_BUCKETS = 4_096, 8, 16_384, 2**19
_MOST_ALARMS = 200
_RANKED_ROWS = 100_000
_OF_EVENTS = ("rows", "alarms", "score", "p_value", "reason")


def buckets(columns: int, machines: int) -> int:
    """How fine a machine's envelope may be, for the size of the page and for memory."""
    lines = min(columns, FIRST_COLUMN + MOST_LANES) * min(machines, MOST_MACHINES_DRAWN)
    most = min(_MOST_BUCKETS, _PAGE_BUCKETS // lines, _ALL_BUCKETS // (columns * machines))
    return max(_FEWEST_BUCKETS, most)


def expected_band(model: Fitted, frame: pd.DataFrame) -> Floats | None:
    """Score a series again, for the lows and highs that the model expects of each column."""
    if model.summary.kind != "series":
        return None
    with collect_notices(mute=True):
        return _column_band(score_batch(model, Batch.of(model.schema, frame), {}, Explain.BAND)[0])


def _column_band(scored: Scored) -> Floats | None:
    """The expected lows and highs by row and column. They are NaN for a category."""
    if scored.band is None:
        return None
    schema = scored.batch.schema
    first = {own.name: at for at, own in reversed(list(enumerate(schema.columns)))}
    columns = [first[name] for name in schema.names]
    features = np.searchsorted(schema.owners, columns)
    numeric = [isinstance(schema.columns[at], Number) for at in columns]
    return np.where(numeric, [scored.band.low[:, features], scored.band.high[:, features]], np.nan)


class MachineRows:
    """One machine's rows: their envelope, and the stretches that are labelled anomalous."""

    def __init__(self, name: str, envelope: Envelope, promise: Promise) -> None:
        self.name, self.envelope, self.promise = name, envelope, promise
        self.alarms = self.scored = self.normal = self.false_alarms = self.confirmed = 0
        self.labelled: Floats = np.empty((0, 2))
        self._ends_anomalous = False

    @cached_property
    def times(self) -> Floats:
        """The times that its chart shows."""
        return self.envelope.line(SCORE)[0]

    def add_labels(self, times: Floats, labels: Floats) -> None:
        starts, stops = runs(labels == 1)
        spans = np.column_stack([times[starts], times[stops - 1]])
        if self._ends_anomalous and labels[0] == 1:
            both = [*self.labelled[-1], *spans[0]]
            self.labelled[-1], spans = (min(both), max(both)), spans[1:]
        self.labelled, self._ends_anomalous = np.vstack([self.labelled, spans]), labels[-1] == 1


class Recording:
    """Memory grows with the events, not with the rows.

    `model` is the summary of the model that scored, and `fitted` that model, if it is at hand.
    """

    def __init__(
        self,
        model: ModelSummary,
        fitted: Fitted | None = None,
        label: str | None = None,
        anomaly_label: object = None,
        min_duration: Duration = 1,
        quiet_period: Duration = 0,
    ) -> None:
        self.model, self.in_time = model, model.kind == "series"
        self.readings, self.members = Readings(model), Members.of(fitted)
        self.machines: dict[str, MachineRows] = {}
        self.blamed: Counter[str] = Counter()
        self.top_alarms = pd.DataFrame()
        self.confusion = np.zeros((2, 2), dtype=np.int64)
        # Of the rows not known to be anomalous, how many have a p-value up to each of RATES.
        self.within_rate = np.zeros(len(RATES), dtype=np.int64)
        self._label, self._anomaly_label = label, anomaly_label
        self._log = EventLog.of(model, min_duration, quiet_period)
        self._scores_by_class = (Sample(1, _RANKED_ROWS), Sample(1, _RANKED_ROWS))

    def observe(self, scored: Scored, result: pd.DataFrame) -> None:
        self.add(scored.batch.frame, result, scored.blamed, _column_band(scored))

    def add(
        self, frame: pd.DataFrame, result: pd.DataFrame, blamed: Ints, band: Floats | None = None
    ) -> None:
        """`frame` is the bound input, if any, and `blamed` each alarm's column by position."""
        if not len(result):
            return
        rows = self.readings.rows + 1 + np.arange(len(result))
        scores, alarms = result["score"].to_numpy(), result["alarm"].to_numpy()
        with collect_notices(mute=True):  # The run itself has told of these rows.
            times, values = self.readings.add(frame)
            labels = self._labels(frame)
            if self.in_time:
                self._log.add(frame, result, pd.Index(rows), blamed)
        # A table has no lanes of readings: the order of its rows means nothing.
        drawn = [scores, np.where(alarms, scores, np.nan), values[:, : None if self.in_time else 0]]
        if band is not None and self.in_time and values.shape[1]:
            band = np.pad(band, ((0, 0), (0, 0), (FIRST_COLUMN, 0)), constant_values=np.nan)
        else:
            band = None
        self._add_machines(frame, times, np.column_stack(drawn), band, labels)
        self._add_alarms(frame, result, rows, times)
        self.blamed.update(self.model.columns[at] for at in blamed[alarms & (blamed >= 0)])
        self._add_outcomes(result, labels)
        if self.members and values.shape[1]:
            self.members.add(frame, labels)

    @cached_property
    def events(self) -> pd.DataFrame:
        """Strongest first, with times as on the charts, and each one's `machine` and `column`."""
        found = self._log.events(with_column=True)
        events = pd.DataFrame({name: found[name] for name in _OF_EVENTS})
        with collect_notices(mute=True):
            for name in ("start", "end", "peak"):
                events[name] = read_clock(found[name]) if len(found) else np.empty(0)
        by = list(found.columns[: len(by_columns(self.model.by))])
        events["machine"] = (
            as_levels(machine_of(found, by)).to_pylist() if by and len(found) else ""
        )
        events["column"] = [self.model.columns[at] if at >= 0 else None for at in found["blamed"]]
        return events.sort_values(["p_value", "score"], ascending=[True, False], ignore_index=True)

    def key_of(self, moment: TopAlarm | NewNormal) -> str:
        """The key of the machine that something in the run's summary is about."""
        return as_levels(pd.Series([moment.machine]))[0].as_py() if self.model.by else ""

    def time_of(self, moment: TopAlarm | NewNormal) -> float:
        if moment.time is None:
            return moment.row
        with collect_notices(mute=True):
            return float(read_clock(pd.Series([moment.time]))[0])

    @property
    def curve(self) -> Curve:
        normal, anomalous = (np.sort(sample.rows[:, 0]) for sample in self._scores_by_class)
        return Curve(Ranking(anomalous, normal), self.confusion)

    @property
    def curve_is_whole(self) -> bool:
        return all(sample.is_whole for sample in self._scores_by_class)

    def _labels(self, frame: pd.DataFrame) -> Floats | None:
        if self._label is None:
            return None
        return read_labels(frame[find_column(frame, self._label)], self._anomaly_label)

    def _add_machines(
        self,
        frame: pd.DataFrame,
        times: Floats,
        drawn: Floats,
        band: Floats | None,
        labels: Floats | None,
    ) -> None:
        by, width = self.model.by, drawn.shape[1]
        count = self.model.n_machines
        for key, rows in machine_rows(frame, by).items():
            if key not in self.machines:
                if len(self.machines) >= MAX_MACHINES and np.isnan(drawn[rows, SCORE]).all():
                    continue  # The model does not know it, and there may be no end of those.
                envelope = Envelope(width, buckets(width, count))
                name = str(machine_of(frame.iloc[rows[:1]], by).iloc[0]) if by else ""
                promise = self.model.machines.get(key, self.model).calibration
                self.machines[key] = MachineRows(name, envelope, promise)
            machine, rows = self.machines[key], rows[np.argsort(times[rows], kind="stable")]
            machine.envelope.add(times[rows], drawn[rows], None if band is None else band[:, rows])
            alarms = ~np.isnan(drawn[rows, ALARM_SCORE])
            machine.alarms += int(alarms.sum())
            machine.scored += int(np.count_nonzero(~np.isnan(drawn[rows, SCORE])))
            if labels is not None:
                machine.normal += int((labels[rows] == 0).sum())
                machine.false_alarms += int(alarms[labels[rows] == 0].sum())
                machine.confirmed += int(alarms[labels[rows] == 1].sum())
            if labels is not None and self.in_time:
                machine.add_labels(times[rows], labels[rows])

    def _add_alarms(
        self, frame: pd.DataFrame, result: pd.DataFrame, rows: np.ndarray, times: Floats
    ) -> None:
        if not len(at := np.flatnonzero(result["alarm"])):
            return
        alarms = {name: result[name].array[at] for name in ("score", "p_value", "reason")}
        alarms |= {"row": rows[at], "time": times[at]}
        if by := self.model.by:
            alarms["machine"] = machine_of(frame.iloc[at], by).array
        both = pd.concat([self.top_alarms, pd.DataFrame(alarms)], ignore_index=True)
        strongest = both.sort_values(["p_value", "score"], ascending=[True, False])
        self.top_alarms = strongest.head(_MOST_ALARMS)

    def _add_outcomes(self, result: pd.DataFrame, labels: Floats | None) -> None:
        p_values = result["p_value"].to_numpy()
        if labels is not None:
            scores = result["score"].fillna(-np.inf).to_numpy()
            for label, sample in enumerate(self._scores_by_class):
                own = labels == label
                sample.add(scores[own, None])
                self.confusion[label] += np.bincount(result["alarm"].to_numpy()[own], minlength=2)
            p_values = p_values[labels == 0]
        self.within_rate += np.searchsorted(np.sort(p_values), RATES, side="right")
