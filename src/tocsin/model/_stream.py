"""Scoring that carries a series' history from one call to the next."""

from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.persistence import read_archive, write_archive
from tocsin.model.scoring import ResultBuilder, Track
from tocsin.tables.io import read_table
from tocsin.tables.parsing import read_clock
from tocsin.tables.schema import Schema, machine_names, machine_rows

if TYPE_CHECKING:
    from tocsin.model._model import Model


class Stream:
    """Scores rows as they arrive, with the same results as one batch. Get one from `Model.stream`.

    A stream belongs to one thread at a time. A call that fails leaves it as it was.
    """

    def __init__(self, model: "Model", tracks: dict[str, Track]) -> None:
        self._model, self._tracks = model, tracks

    def update(self, rows: Any) -> pd.DataFrame:
        """Score the next rows: a frame, an array, a path or a list of dictionaries.

        One row may also be a dictionary, a row of a frame or a row of an array.
        """
        with collect_notices():
            return self._advance(bound_rows(self._model._schema, rows))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the history to a file, for `Model.stream(path)` to resume from."""
        state = {"features": self._model._schema.features, "tracks": self._tracks}
        write_archive(path, "stream", state)

    def _advance(self, frame: pd.DataFrame, *, explain: bool = True) -> pd.DataFrame:
        """Score a frame that is already read and bound."""
        result, tracks = self._judge(frame, self._model._schema.encode(frame), explain=explain)
        scored, self._tracks = result.frame(), tracks
        return scored

    def _judge(
        self, frame: pd.DataFrame, values: Floats, *, explain: bool = True
    ) -> tuple[ResultBuilder, dict[str, Track]]:
        """The results for a bound frame with these features, and the tracks that would follow."""
        model, schema = self._model, self._model._schema
        clock_name = schema.with_role("clock")
        clock = read_clock(frame[clock_name]) if clock_name in frame else None
        if clock_name is not None and clock is None and not self._tracks:
            notice(f"There is no column {clock_name!r}, so rows are taken to follow without gaps.")
        result, tracks = ResultBuilder(schema, frame, values), {}
        unknown, late = [], 0
        with thread_limit(model.n_jobs):
            for name, rows in machine_rows(frame, schema.with_role("machine")).items():
                if (scorer := model._scorers.get(name)) is None:
                    unknown.append(name)
                elif len(rows):
                    verdicts, tracks[name], own_late = scorer.judge(
                        values if len(rows) == len(values) else values[rows],
                        None if clock is None else clock[rows],
                        self._tracks.get(name, Track()),
                        explain=explain,
                    )
                    result.add(rows, verdicts, scorer.detector.calibration_)
                    late += own_late
        if unknown:
            names = machine_names(frame, schema.with_role("machine"))
            named = listing([names[key] for key in unknown])
            notice(f"The model does not know the machine {named}; its rows are unscored.")
        if late:
            notice(f"{counted(late, 'row')} came late: scored in arrival order and marked partial.")
        return result, self._tracks | tracks


def bound_rows(schema: Schema, data: Any) -> pd.DataFrame:
    """Read and bind rows to score. Only the schema can tell a lone row from a lone column."""
    if isinstance(data, pd.Series) and schema.names[0] in data.index.tolist():
        data = pd.DataFrame([data.to_dict()], index=[0 if data.name is None else data.name])
    elif isinstance(data, dict) and data and all(map(pd.api.types.is_scalar, data.values())):
        data = [data]
    elif isinstance(data, np.ndarray) and data.ndim == 1 and not data.dtype.names:
        data = data[None] if len(schema.names) > 1 else data
    return schema.bind(read_table(data))


def saved_tracks(path: str | PathLike[str], features: list[str]) -> dict[str, Track]:
    def checked(state: Any) -> dict[str, Track]:
        if state["features"] != features:
            raise TocsinError(f"{path} is the state of a stream with other columns.")
        for track in state["tracks"].values():
            if track.tail.shape[1:] not in ((0,), (len(features),)):
                raise ValueError("its history has the wrong width")
        return dict(state["tracks"])

    return read_archive(path, "stream", checked)
