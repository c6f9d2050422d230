"""The input's own columns: reading them for charts, their missing values, and their VIF."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError
from tocsin.model.summary import ModelSummary, percent
from tocsin.report.charts._axis import Axis
from tocsin.report.charts._comparisons import bars
from tocsin.report.charts._reduction import Sample
from tocsin.report.layout import AMBER, BLUE, Card
from tocsin.tables.parsing import Clock, filled_times, holds_times, match_columns, parse_numbers
from tocsin.tables.schema import by_columns
from tocsin.validation.inspection import SUSPECT_VIF, inflation

_SAMPLED_ROWS, _SAMPLED_CELLS = 20_000, 2**22
_MOST_BARS = 10
_WIDEST_FOR_VIF = 1_000


class Readings:
    """Takes a model's columns from each chunk, and remembers how complete they were."""

    def __init__(self, model: ModelSummary) -> None:
        self.names: list[str] = model.columns
        self.axis = Axis()
        self.rows = 0
        self.clock: Clock | None = None  # Of the latest chunk.
        self._time, self._by = model.time, model.by
        self._numbers, self._words = np.zeros((2, len(self.names)), dtype=np.int64)
        most = min(_SAMPLED_ROWS, _SAMPLED_CELLS // len(self.names))
        self._sample = Sample(len(self.names), most)

    @property
    def numeric(self) -> Ints:
        """The positions of the columns that hold numbers."""
        return np.flatnonzero(self._numbers > self._words)

    def bound(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` with the model's columns under the model's names."""
        wanted = [name for name in (*self.names, *by_columns(self._by), self._time) if name]
        found = dict(zip(wanted, match_columns(list(frame), wanted), strict=True))
        if absent := [name for name in wanted if found[name] is None and name != self._time]:
            raise TocsinError(
                f"The data for the report has no column {listing(absent)}. "
                "If its columns have no names, pass the model too."
            )
        return frame.rename(columns={spelled: name for name, spelled in found.items() if spelled})

    def add(self, frame: pd.DataFrame, lines: pd.Series | None = None) -> tuple[Floats, Floats]:
        """The times of a bound chunk, or else its `lines` or row numbers, and its values."""
        times: Floats = self.rows + 1 + np.arange(len(frame), dtype=np.float64)
        self.rows += len(frame)
        if lines is not None:
            times, self.axis = lines.to_numpy(float), Axis(title="Line")
        if self._time in frame:
            dated = holds_times(frame[self._time])
            clock = self.clock = Clock.read(frame[self._time], epoch=dated)
            axis = replace(self.axis, dated=self.axis.dated or dated, title=str(self._time))
            self.axis = axis.with_offsets(clock.times, clock.offsets)
            times = filled_times(clock.times)
        if self.names[0] not in frame:
            return times, np.empty((len(frame), 0))
        values = np.empty((len(frame), len(self.names)))
        for position, name in enumerate(self.names):
            numbers, words = parse_numbers(frame[name])
            finite = np.isfinite(numbers)
            values[:, position] = np.where(finite, numbers, np.nan)
            self._numbers[position] += finite.sum()
            self._words[position] += words.sum()
        self._sample.add(values)
        return times, values

    def panels(self) -> Iterator[Card]:
        if self._sample.seen:
            # A panel with no figure takes the full width, so it goes after those that pair up.
            yield from sorted(
                [self._missing(), *self._collinearity()], key=lambda panel: panel.figure is None
            )

    def _missing(self) -> Card:
        present = np.where(self._numbers > self._words, 0, self._words) + self._numbers
        shares = pd.Series(1 - present / self.rows, self.names)
        incomplete = shares[shares > 0].sort_values(ascending=False, kind="stable")
        if incomplete.empty:
            every = f"all {counted(self.rows, 'row')}"
            return Card("missing", "Missing values", f"None: each column is complete in {every}.")
        shown = incomplete.head(_MOST_BARS)
        caption = f"Values are missing in {len(incomplete):,} of {counted(len(shares), 'column')}."
        caption += " These are the emptiest." * (len(shown) < len(incomplete))
        figure = bars(shown, list(map(percent, shown)), tickformat=".3~%", title="Share of rows")
        return Card("missing", "Missing values", caption, figure)

    def _collinearity(self) -> Iterator[Card]:
        title = "Columns that repeat each other (VIF)"
        values = self._sample.rows[:, self.numeric]
        values = values[~np.isnan(values).any(axis=1)]
        if values.shape[1] < 2:
            return
        if values.shape[1] > _WIDEST_FOR_VIF or len(values) <= values.shape[1]:
            size = (
                f"{counted(values.shape[1], 'column')} and {counted(len(values), 'complete row')}"
            )
            yield Card("vif", title, f"Not worked out for {size}.")
            return
        factors = pd.Series(inflation(values), np.array(self.names, dtype=object)[self.numeric])
        shown = factors.dropna().sort_values(ascending=False, kind="stable").head(_MOST_BARS)
        caption = (
            f"Over {SUSPECT_VIF:g}, the other columns predict a column almost wholly. "
            f"That holds for {(factors > SUSPECT_VIF).sum() or 'none'} of the {len(factors):,}."
        )
        if len(constant := factors.index[factors.isna()]):
            caption += f" Constant, so undefined: {listing(constant, 4)}."
        if not self._sample.is_whole:
            caption += f" From a random sample of {counted(len(values), 'row')}."
        longest = max([2 * SUSPECT_VIF, *shown[np.isfinite(shown)]])
        figure = bars(
            shown.clip(upper=longest),
            list(map(_factor_text, shown)),
            colours=[AMBER if factor > SUSPECT_VIF else BLUE for factor in shown],
            guide=SUSPECT_VIF, type="log", range=[-0.05, np.log10(longest)], dtick=1,
        )  # fmt: skip
        yield Card("vif", title, caption, figure if len(shown) else None)


def _factor_text(factor: float) -> str:
    return "infinite" if np.isinf(factor) else f"{factor:,.{int(factor < 100)}f}"
