"""What a run of `score` or `detect` writes beside its plain rows."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tocsin.api._cleaning import Cleaner, changes_file
from tocsin.api._review import ReviewSheet
from tocsin.errors import TocsinError
from tocsin.model.scoring import Fitted, Scored, Tally, wanted_by
from tocsin.model.summary import LabelCounts, RunSummary
from tocsin.runtime import EventLog
from tocsin.tables.io import Chunk, format_of, write_table
from tocsin.tables.parsing import Duration


@dataclass(frozen=True)
class Outputs:
    rows: str | None = None
    report: Path | None = None
    events: Path | None = None
    min_duration: Duration = 1
    quiet_period: Duration = 0
    cleaned: Path | None = None
    fill: bool = False

    def __post_init__(self) -> None:
        if self.fill and not self.cleaned:
            raise TocsinError("`fill` goes with `cleaned`, which names the file to write.")
        if self.cleaned and (str(self.cleaned) == "-" or not self.cleaned.name):
            raise TocsinError("`cleaned` takes a file's name. The changes are listed beside it.")

    @property
    def take_stdout(self) -> bool:
        return "-" in (self.rows, str(self.events))

    @property
    def sheet(self) -> str | None:
        """Where the rows go, if that is a workbook for a review."""
        return self.rows if self.rows and format_of(self.rows) == "workbook" else None

    @property
    def other_tables(self) -> list[Path | None]:
        return [self.events, self.cleaned, self.cleaned and changes_file(self.cleaned)]


class Collector(ExitStack):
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
        super().__init__()
        summary, durations = model.summary, (outputs.min_duration, outputs.quiet_period)
        if outputs.fill and summary.kind != "series":
            raise TocsinError("`fill` is for a series. In a table, wrong cells are only emptied.")
        self._outputs, self._model, self._rows, self._recording = outputs, model, 0, None
        self._log = EventLog.of(summary, *durations)
        self._counts_events = count or outputs.events is not None
        if outputs.report:
            from tocsin.report.pages import Recording

            self._recording = Recording(summary, model, label, anomaly_label, *durations)
        used = wanted_by(model.schema, label)
        self._sheet = ReviewSheet(outputs.sheet, used) if outputs.sheet else None
        self._cleaner = outputs.cleaned and Cleaner(outputs.cleaned, self, fill=outputs.fill)

    def observe(self, chunk: Chunk, scored: Scored, result: pd.DataFrame) -> None:
        frame, start = scored.batch.frame, self._rows + 1
        self._rows += len(frame)
        if self._counts_events:
            self._log.add(frame, result, pd.RangeIndex(start, start + len(frame)))
        for observer in (self._recording, self._sheet, self._cleaner):
            if observer:
                observer.observe(chunk, scored, result)

    def write(
        self, tally: Tally, notices: Sequence[str], title: str, labels: LabelCounts | None = None
    ) -> RunSummary:
        events = self._log.events() if self._counts_events else None
        if events is not None and self._outputs.events:
            write_table(events, self._outputs.events)
        if self._sheet:
            self._sheet.write()
        summary = tally.summary(
            self._model,
            notices,
            labels=labels,
            events=None if events is None else len(events),
            cleaned=self._cleaner.summary if self._cleaner else None,
        )
        if self._recording and self._outputs.report:
            from tocsin.report.pages import run_page

            run_page(self._recording, summary).write(self._outputs.report, title)
        return summary
