"""What a run of `score` or `detect` writes beside its rows: events, and a report."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tocsin.model.scoring import Fitted, Scored
from tocsin.model.summary import RunSummary
from tocsin.runtime import EventLog
from tocsin.tables.io import write_table
from tocsin.tables.parsing import Duration


@dataclass(frozen=True)
class Outputs:
    rows: str | None = None
    report: Path | None = None
    events: Path | None = None
    min_duration: Duration = 1
    quiet_period: Duration = 0

    @property
    def take_stdout(self) -> bool:
        return "-" in (self.rows, str(self.events))


class Collector:
    """Sees each scored chunk, then writes the outputs. With `count`, it always counts events."""

    def __init__(
        self,
        outputs: Outputs,
        model: Fitted,
        label: str | None,
        anomaly_label: object,
        *,
        count: bool = False,
    ) -> None:
        summary, durations = model.summary, (outputs.min_duration, outputs.quiet_period)
        self._outputs, self._rows, self._recording = outputs, 0, None
        self._log = EventLog.of(summary, *durations)
        self._counts_events = count or outputs.events is not None
        if outputs.report:
            from tocsin.report.pages import Recording

            self._recording = Recording(summary, model, label, anomaly_label, *durations)

    def observe(self, scored: Scored, result: pd.DataFrame) -> None:
        frame, start = scored.batch.frame, self._rows + 1
        self._rows += len(frame)
        if self._counts_events:
            self._log.add(frame, result, pd.RangeIndex(start, start + len(frame)))
        if self._recording:
            self._recording.observe(scored, result)

    def write(self, summary: RunSummary, title: str) -> RunSummary:
        if self._counts_events:
            summary = replace(summary, events=len(events := self._log.events()))
            if self._outputs.events:
                write_table(events, self._outputs.events)
        if self._recording and self._outputs.report:
            from tocsin.report.pages import run_page

            run_page(self._recording, summary).write(self._outputs.report, title)
        return summary
