"""The strongest alarms of a run, each with its place in the file and the row itself."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from tocsin._types import Bools, Floats, Ints
from tocsin.metrics.base import runs
from tocsin.report.layout import Cell, short_names
from tocsin.tables.io import Chunk, cells_text

_MOST_KEPT = 200
_LONGEST_NAME = 28


@dataclass(frozen=True)
class AlarmedRow:
    """`machine` is a key, and `time` is as on the charts. `cells` are as the file has them."""

    machine: str
    time: float
    score: float
    p_value: float
    past_limit: bool
    reason: str
    row: int
    line: int | None
    file: str | None
    cells: dict[str, Cell]

    @property
    def strength(self) -> tuple[bool, float, float]:
        """Sorts the strongest first. A broken limit is stronger than any surprise."""
        return not self.past_limit, self.p_value, -self.score

    def shown_cells(self, most: int, without: Collection[str | None]) -> list[Cell]:
        """Of a wide row, the blamed cells and the first of the others."""
        cells = [cell for name, cell in self.cells.items() if name not in without or cell.marked]
        others = most - sum(cell.marked for cell in cells)
        shown = [cell for place, cell in enumerate(cells) if place < others or cell.marked]
        names = short_names((cell.column for cell in shown), _LONGEST_NAME)
        shown = [cell._replace(column=name) for cell, name in zip(shown, names, strict=True)]
        more = len(cells) - len(shown)
        return [*shown, Cell(f"and {more:,} more", None)] if more else shown


class StrongestRows:
    """In a series only the peak of each run of alarms is kept, so one event crowds out no other."""

    def __init__(self, *, in_time: bool) -> None:
        self._in_time = in_time
        self.rows: list[AlarmedRow] = []
        self.by_machine: dict[str, AlarmedRow] = {}

    def add(
        self,
        chunk: Chunk,
        names: Iterable[str],
        result: pd.DataFrame,
        times: Floats,
        past_limit: Bools,
        machines: Mapping[str, Ints],
        blamed: Mapping[int, Collection[str]],
    ) -> None:
        """`names` are the model's for the chunk's columns. Each machine's rows are in order."""
        alarms, scores, p_values = (result[n].to_numpy() for n in ("alarm", "score", "p_value"))

        def strength(at: int) -> tuple[bool, float, float]:
            return not past_limit[at], p_values[at], -scores[at]

        keys: dict[int, str] = {}
        worst = set()
        for key, rows in machines.items():
            if peaks := self._peaks(rows, alarms, scores):
                keys |= dict.fromkeys(peaks, key)
                worst.add(min(peaks, key=strength))
        kept = sorted({*sorted(keys, key=strength)[:_MOST_KEPT], *worst})
        if not kept:
            return
        names, original = list(names), chunk.original.iloc[kept]
        texts = [cells_text(column).to_pylist() for _, column in original.items()]
        places = chunk.places.iloc[kept].to_dict("records")
        for number, (at, place) in enumerate(zip(kept, places, strict=True)):
            cells = {
                name: Cell(heading, column[number], name in blamed.get(at, ()))
                for name, heading, column in zip(names, original, texts, strict=False)
            }
            line = place.get("line")
            row = AlarmedRow(
                keys[at], times[at], scores[at], p_values[at], bool(past_limit[at]),
                result["reason"].iloc[at], place["row"], None if pd.isna(line) else int(line),
                place.get("file"), cells,
            )  # fmt: skip
            self.rows.append(row)
            known = self.by_machine.get(row.machine, row)
            self.by_machine[row.machine] = min(known, row, key=lambda one: one.strength)
        self.rows = sorted(self.rows, key=lambda one: one.strength)[:_MOST_KEPT]

    def _peaks(self, rows: Ints, alarms: Bools, scores: Floats) -> list[int]:
        if not self._in_time:
            return rows[alarms[rows]].tolist()
        bursts = (rows[start:stop] for start, stop in zip(*runs(alarms[rows]), strict=True))
        return [int(burst[scores[burst].argmax()]) for burst in bursts]
