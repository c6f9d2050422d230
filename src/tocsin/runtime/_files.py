"""Score files of any size, in memory that does not grow with them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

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
    wanted_by,
)
from tocsin.tables.io import (
    Chunk,
    Part,
    ReadOptions,
    beside,
    find_parts,
    format_of,
    names_a_folder,
    naming,
    part_outputs,
    read_with_originals,
    table_writer,
)
from tocsin.tables.parsing import find_column, read_labels

# Sees each scored chunk, with the result that was made of it.
Observer = Callable[[Chunk, Scored, pd.DataFrame], None]
# Where a file's results go: to a path, to a writer that is already open, or nowhere.
Output = str | Path | Callable[[pd.DataFrame], None] | None


@dataclass(frozen=True)
class FileScoring:
    """How to read each file of a run, which of its columns holds labels, and what to write."""

    reading: ReadOptions
    label: str | None = None
    anomaly_label: object = None
    normal_range: bool = False
    details: bool = False
    band: bool = False

    def run(
        self,
        model: Fitted,
        state: State,
        source: str,
        output: str | None,
        observers: Sequence[Observer] = (),
    ) -> tuple[Tally, State]:
        """The files of a folder or pattern are one table. `output` is a file, or a folder."""
        if self.reading.reshape or (parts := find_parts(source)) is None:
            return self.one_file(model, state, source, output, observers)
        tally = Tally()
        names: list[str] | None = None if output and names_a_folder(output) else []
        with ExitStack() as stack:
            if output is None or names_a_folder(output):
                outputs: Sequence[Output] = stack.enter_context(part_outputs(parts, output))
            else:
                outputs = [stack.enter_context(table_writer(output))] * len(parts)
            for part, own in zip(parts, outputs, strict=True):
                with naming(part):
                    later, state = self.one_file(model, state, part, own, observers, names)
                tally.extend(later, str(part))
        return tally, state

    def chunks(
        self, model: Fitted, source: str | PathLike[str], *, live: bool = False
    ) -> Iterator[Chunk]:
        reading = replace(self.reading, wanted=wanted_by(model.schema, self.label))
        return read_with_originals(source, reading, live=live)

    def one_file(
        self,
        model: Fitted,
        state: State,
        source: str | PathLike[str],
        output: Output,
        observers: Sequence[Observer] = (),
        names: list[str] | None = None,
    ) -> tuple[Tally, State]:
        """`names` are the columns of the earlier files that share its outputs."""
        tally, in_path, used = Tally(), [], wanted_by(model.schema, self.label)
        explain = max(Explain.of(self.details), Explain.BAND if self.band else Explain.NOTHING)
        if isinstance(source, Part) and isinstance(output, Path) and format_of(output) == "parquet":
            in_path = list(source.partition)  # Readers refuse a column that is in both places.
        with (
            table_writer(output) if isinstance(output, str | Path) else nullcontext(output) as write
        ):
            for read in self.chunks(model, source, live=source == output == "-"):
                chunk = read if names is None else read.spelled_as(names)
                batch = replace(Batch.of(model.schema, chunk.frame), places=chunk.places)
                scored, state = score_batch(model, batch, state, explain)
                result = scored.frame(details=self.details)
                if self.normal_range:
                    result = pd.concat([result, normal_ranges(model, batch)], axis=1)
                labels = None
                if self.label is not None:
                    column = chunk.frame[find_column(chunk.frame, self.label)]
                    labels = read_labels(column, self.anomaly_label)
                if write:
                    write(beside(chunk.for_output(used).drop(columns=in_path), result))
                tally.add(model, scored, labels)
                for observe in observers:
                    observe(chunk, scored, result)
        return tally, state
