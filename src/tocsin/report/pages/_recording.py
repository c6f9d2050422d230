"""Watch a run chunk by chunk, and keep only what its report will show."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin._types import Bools, Floats, Ints
from tocsin.metrics.base import Ranking
from tocsin.model.scoring import Batch, Explain, Fitted, Scored, score_batch
from tocsin.model.summary import ModelSummary, NewNormal, Promise, SilentMachine, TopAlarm
from tocsin.report.charts import MOST_LANES, Curve, Envelope, Members, Readings, Sample, spans_of
from tocsin.report.pages._strongest import StrongestRows
from tocsin.runtime import EventLog
from tocsin.tables.io import Chunk
from tocsin.tables.parsing import (
    Duration,
    as_levels,
    excluded_rows,
    find_column,
    read_clock,
    read_labels,
)
from tocsin.tables.schema import MAX_MACHINES, Number, by_columns, machine_of, machine_rows

MOST_NUMBERED = 15
MOST_MACHINES_DRAWN = 6
# For one machine whose events blame more columns than a chart has lanes.
MOST_CHARTS = 4
RATES = np.geomspace(1e-4, 1, 41)
SCORE, ALARM_SCORE, FIRST_COLUMN = range(3)

# The buckets of one line at most and at least, of all lines on a page, and of all in memory.
_MOST_BUCKETS, _FEWEST_BUCKETS, _PAGE_BUCKETS, _ALL_BUCKETS = 4_096, 8, 16_384, 2**19
_RANKED_ROWS = 100_000
_OF_EVENTS = ("rows", "alarms", "score", "p_value", "reason")


def buckets(columns: int, machines: int) -> int:
    """How fine a machine's envelope may be, for the size of the page and for memory."""
    charts = min(machines, MOST_MACHINES_DRAWN) if machines > 1 else MOST_CHARTS
    lines = min(columns * machines, (FIRST_COLUMN + MOST_LANES) * charts)
    most = min(_MOST_BUCKETS, _PAGE_BUCKETS // lines, _ALL_BUCKETS // (columns * machines))
    return max(_FEWEST_BUCKETS, most)


def seconds_of(time: str) -> float:
    """Where a time from a summary lies on the charts."""
    with collect_notices(mute=True):
        return float(read_clock(pd.Series([time]))[0])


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
    first = {column.name: at for at, column in reversed(list(enumerate(schema.columns)))}
    columns = [first[name] for name in schema.names]
    features = np.searchsorted(schema.owners, columns)
    numeric = [isinstance(schema.columns[at], Number) for at in columns]
    return np.where(numeric, [scored.band.low[:, features], scored.band.high[:, features]], np.nan)


class FlaggedSpans:
    """The first and last times of runs of flagged rows, which may go on from chunk to chunk."""

    def __init__(self) -> None:
        self.spans: Floats = np.empty((0, 2))
        self.is_open = False

    def __len__(self) -> int:
        return len(self.spans)

    def add(self, times: Floats, flags: Bools) -> None:
        spans = spans_of(times, flags)
        if self.is_open and flags[0]:
            both = [*self.spans[-1], *spans[0]]
            self.spans[-1], spans = (min(both), max(both)), spans[1:]
        self.spans, self.is_open = np.vstack([self.spans, spans]), bool(flags[-1])


class MachineRows:
    """One machine's rows: their envelope, their counts, and the periods that a chart marks."""

    def __init__(self, name: str, envelope: Envelope, promise: Promise) -> None:
        self.name, self.envelope, self.promise = name, envelope, promise
        self.alarms = self.scored = self.normal = self.false_alarms = self.confirmed = 0
        self.past_limit = 0
        self.labelled, self.changed, self.excluded = FlaggedSpans(), FlaggedSpans(), FlaggedSpans()

    @cached_property
    def times(self) -> Floats:
        """The times that its chart shows."""
        return self.envelope.line(SCORE)[0]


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
        self.strongest = StrongestRows(in_time=self.in_time)
        self.confusion = np.zeros((2, 2), dtype=np.int64)
        # Of the rows not known to be anomalous, how many have a p-value up to each of RATES.
        self.within_rate = np.zeros(len(RATES), dtype=np.int64)
        self._exclude = next(iter(fitted.scorers.values())).exclude if fitted else ()
        self._label, self._anomaly_label = label, anomaly_label
        self._log = EventLog.of(model, min_duration, quiet_period)
        self._scores_by_class = (Sample(1, _RANKED_ROWS), Sample(1, _RANKED_ROWS))

    def observe(self, chunk: Chunk, scored: Scored, result: pd.DataFrame) -> None:
        self.add(scored.batch.frame, result, scored.blamed, _column_band(scored), chunk)

    def add(
        self,
        frame: pd.DataFrame,
        result: pd.DataFrame,
        blamed: Mapping[int, Collection[str]],
        band: Floats | None = None,
        chunk: Chunk | None = None,
    ) -> None:
        """`frame` is the bound input, if any, and `chunk` the same rows as their file has them."""
        if not len(result):
            return
        rows = self.readings.rows + 1 + np.arange(len(result))
        chunk = chunk or Chunk(frame, frame, pd.DataFrame({"row": rows}))
        first_blamed = {row: next(iter(columns)) for row, columns in blamed.items()}
        self.blamed.update(first_blamed.values())
        with collect_notices(mute=True):  # The run itself has told of these rows.
            # A table is drawn by its lines, as it is listed.
            by_line = not self.in_time and set(chunk.places) == {"row", "line"}
            times, values = self.readings.add(frame, chunk.places["line"] if by_line else None)
            labels = self._labels(frame)
            if self.in_time:
                columns = np.full(len(result), -1)
                places = pd.Index(self.model.columns).get_indexer(list(first_blamed.values()))
                columns[list(first_blamed)] = places
                self._log.add(frame, result, pd.Index(rows), columns)
        machines = self._machines_in(frame, times, result["score"].to_numpy())
        self._add_lines(machines, times, result, values, band)
        past_limit = result["alarm"].to_numpy() & self._past_limits(values)
        self._add_counts(machines, times, result, past_limit, labels)
        self.strongest.add(chunk, frame.columns, result, times, past_limit, machines, blamed)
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
        broken = {(row.machine, row.time) for row in self.strongest.rows if row.past_limit}
        peaks = zip(events["machine"], events["peak"], strict=True)
        events["past_limit"] = [peak in broken for peak in peaks]
        return events.sort_values(
            ["past_limit", "p_value", "score"], ascending=[False, True, False], ignore_index=True
        )

    def key_of(self, moment: TopAlarm | NewNormal | SilentMachine) -> str:
        """The key of the machine that something in the run's summary is about."""
        return as_levels(pd.Series([moment.machine]))[0].as_py() if self.model.by else ""

    def time_of(self, moment: TopAlarm | NewNormal) -> float:
        return moment.row if moment.time is None else seconds_of(moment.time)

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

    def _machines_in(self, frame: pd.DataFrame, times: Floats, scores: Floats) -> dict[str, Ints]:
        """Each machine's rows, in time order."""
        by, found = self.model.by, {}
        # A table has no lanes of readings: the order of its rows means nothing.
        has_lanes = self.in_time and self.model.columns[0] in frame
        width = FIRST_COLUMN + len(self.model.columns) * has_lanes
        for key, rows in machine_rows(frame, by).items():
            if key not in self.machines:
                if len(self.machines) >= MAX_MACHINES and np.isnan(scores[rows]).all():
                    continue  # The model does not know it, and there may be no end of those.
                envelope = Envelope(width, buckets(width, self.model.n_machines))
                name = str(machine_of(frame.iloc[rows[:1]], by).iloc[0]) if by else ""
                promise = self.model.machines.get(key, self.model).calibration
                self.machines[key] = MachineRows(name, envelope, promise)
            found[key] = rows[np.argsort(times[rows], kind="stable")]
        return found

    def _add_lines(
        self,
        machines: dict[str, Ints],
        times: Floats,
        result: pd.DataFrame,
        values: Floats,
        band: Floats | None,
    ) -> None:
        scores, values = result["score"].to_numpy(), values[:, : None if self.in_time else 0]
        drawn = np.column_stack([scores, np.where(result["alarm"], scores, np.nan), values])
        if band is not None and values.shape[1]:
            band = np.pad(band, ((0, 0), (0, 0), (FIRST_COLUMN, 0)), constant_values=np.nan)
        for key, rows in machines.items():
            its_band = band[:, rows] if band is not None and values.shape[1] else None
            self.machines[key].envelope.add(times[rows], drawn[rows], its_band)

    def _add_counts(
        self,
        machines: dict[str, Ints],
        times: Floats,
        result: pd.DataFrame,
        past_limit: Bools,
        labels: Floats | None,
    ) -> None:
        alarms, scored = result["alarm"].to_numpy(), result["score"].notna().to_numpy()
        changed = (result["status"] == "changed").to_numpy(bool)
        excluded = excluded_rows(self._exclude, self.readings.clock)
        for key, rows in machines.items():
            machine = self.machines[key]
            if excluded is not None:
                machine.excluded.add(times[rows], excluded[rows])
            machine.alarms += int(alarms[rows].sum())
            machine.scored += int(scored[rows].sum())
            machine.past_limit += int(past_limit[rows].sum())
            # An alarm or a gap amid changed rows does not end the change.
            if len(telling := rows[scored[rows] & ~alarms[rows]]):
                machine.changed.add(times[telling], changed[telling])
            if labels is not None:
                machine.normal += int((labels[rows] == 0).sum())
                machine.false_alarms += int(alarms[rows][labels[rows] == 0].sum())
                machine.confirmed += int(alarms[rows][labels[rows] == 1].sum())
            if labels is not None and self.in_time:
                machine.labelled.add(times[rows], labels[rows] == 1)

    def _past_limits(self, values: Floats) -> Bools:
        past, limits = np.zeros(len(values), dtype=bool), self.model.limits_by_column or {}
        for name, column in zip(self.model.columns, values.T, strict=False):
            low, high = limits.get(name, (None, None))
            past |= (low is not None and column < low) | (high is not None and column > high)
        return past

    def _add_outcomes(self, result: pd.DataFrame, labels: Floats | None) -> None:
        p_values = result["p_value"].to_numpy()
        if labels is not None:
            scores = result["score"].fillna(-np.inf).to_numpy()
            for label, sample in enumerate(self._scores_by_class):
                chosen = labels == label
                sample.add(scores[chosen, None])
                self.confusion[label] += np.bincount(
                    result["alarm"].to_numpy()[chosen], minlength=2
                )
            p_values = p_values[labels == 0]
        self.within_rate += np.searchsorted(np.sort(p_values), RATES, side="right")
