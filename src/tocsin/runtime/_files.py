"""Score files of any size, in memory that does not grow with them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike

import pandas as pd

from tocsin.model.scoring import (
    Batch,
    Explain,
    Fitted,
    Scored,
    State,
    Tally,
    normal_ranges,
    score_batch,
)
from tocsin.tables.io import (
    ReadOptions,
    beside,
    find_parts,
    naming,
    part_outputs,
    read_chunks,
    table_writer,
)
from tocsin.tables.parsing import find_column, read_labels

# Sees each scored chunk, with the result that was made of it.
Observer = Callable[[Scored, pd.DataFrame], None]


@dataclass(frozen=True)
class FileScoring:
    """How to read each file of a run, which of its columns holds labels, and what to write."""

    reading: ReadOptions
    label: str | None = None
    anomaly_label: object = None
    normal_range: bool = False
    details: bool = False

    def run(
        self,
        model: Fitted,
        state: State,
        source: str,
        output: str | None,
        observers: Sequence[Observer] = (),
    ) -> tuple[Tally, State]:
        """If `source` is a pattern, its files are one table, and `output` is a folder for them."""
        if (parts := find_parts(source)) is None:
            return self.one_file(model, state, source, output, observers)
        tally = Tally()
        with part_outputs(parts, output) as outputs:
            for part, own in zip(parts, outputs, strict=True):
                with naming(part):
                    later, state = self.one_file(model, state, part, own, observers)
                tally.extend(later, str(part))
        return tally, state

    def one_file(
        self,
        model: Fitted,
        state: State,
        source: str | PathLike[str],
        output: str | PathLike[str] | None,
        observers: Sequence[Observer] = (),
    ) -> tuple[Tally, State]:
        tally = Tally()
        with table_writer(output) if output else nullcontext() as write:
            for chunk in read_chunks(source, self.reading, live=source == output == "-"):
                batch, labels = Batch.of(model.schema, chunk), None
                scored, state = score_batch(model, batch, state, Explain.of(self.details))
                result = scored.frame(details=self.details)
                if self.normal_range:
                    result = pd.concat([result, normal_ranges(model, batch)], axis=1)
                if self.label is not None:
                    labels = read_labels(chunk[find_column(chunk, self.label)], self.anomaly_label)
                if write:
                    write(beside(chunk, result))
                tally.add(model, scored, labels)
                for observe in observers:
                    observe(scored, result)
        return tally, state
