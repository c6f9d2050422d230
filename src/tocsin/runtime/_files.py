"""Score files of any size, in memory that does not grow with them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.model import Model, Stream
from tocsin.model.scoring import normal_ranges
from tocsin.model.summary import Count, Tally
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

Observer = Callable[[pd.DataFrame, pd.DataFrame], None]


@dataclass(frozen=True)
class Scoring:
    """How to read each file of a run, and which of its columns holds labels."""

    options: ReadOptions
    label: str | None = None
    anomaly_label: object = None
    normal_range: bool = False

    def one_file(
        self,
        stream: Stream,
        source: str | PathLike[str],
        output: str | PathLike[str] | None,
        observers: Sequence[Observer] = (),
        rows_before: int = 0,
    ) -> Count:
        """Observers get rows on an index that counts on from `rows_before`."""
        model = stream._model
        tally = Tally(model)
        with table_writer(output) if output else nullcontext() as write:
            for chunk in read_chunks(source, self.options, live=source == output == "-"):
                frame = model._schema.bind(chunk)
                values = model._schema.encode(frame)
                judged, stream._tracks = stream._judge(frame, values)
                result = judged.frame()
                if self.normal_range:
                    ranges = normal_ranges(model._schema, model._scorers, frame)
                    result = pd.concat([result, ranges], axis=1)
                labels = None
                if self.label is not None:
                    labels = read_labels(chunk[find_column(chunk, self.label)], self.anomaly_label)
                if write:
                    write(beside(chunk, result))
                tally.add(frame, result, labels, values)
                for observe in observers:
                    observe(*(own.set_axis(own.index + rows_before) for own in (frame, result)))
        return tally.count()


def score_file(
    model: Model,
    source: str,
    output: str | None,
    scoring: Scoring,
    observers: Sequence[Observer] = (),
) -> dict[str, Any]:
    """Returns the run's summary. Each observer sees every chunk, bound, with its result.

    If `source` is a pattern, its files are one table, and `output` is a folder for their results.
    """
    stream, tally = model.stream(), Tally(model)
    with collect_notices() as notices:
        if (parts := find_parts(source)) is None:
            tally.extend(scoring.one_file(stream, source, output, observers))
        else:
            with part_outputs(parts, output) as outputs:
                for part, own in zip(parts, outputs, strict=True):
                    with naming(part):
                        count = scoring.one_file(stream, part, own, observers, tally.rows)
                    tally.extend(count, str(part))
    return tally.summary(notices)
