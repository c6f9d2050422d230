"""Scoring that carries a series' history from one call to the next."""

from os import PathLike
from typing import Any

import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.model.persistence import save_state
from tocsin.model.scoring import Batch, Explain, Fitted, State, score_batch, teach


class Stream:
    """Scores rows as they arrive, with the same results as one batch. Get one from `Model.stream`.

    A stream belongs to one thread at a time. A call that fails leaves it as it was.

    >>> import numpy as np
    >>> import tocsin
    >>> walk = np.random.default_rng(0).normal(size=(300, 1)).cumsum(axis=0)
    >>> stream = tocsin.fit(walk, time=True, detector="autoregression").stream()
    >>> [stream.update(rows)["alarm"].tolist()[-1] for rows in (walk[:50], walk[50:51] + 20)]
    [False, True]
    """

    def __init__(self, model: Fitted, state: State) -> None:
        self._model, self._state = model, state

    def update(self, rows: Any, *, details: bool = False) -> pd.DataFrame:
        """Score the next rows: a frame, an array, a path or a list of dictionaries.

        One row may also be a dictionary, a row of a frame or a row of an array. The result and
        `details` are as for `Model.score`.
        """
        model, explain = self._model, Explain.of(details)
        with collect_notices():
            scored, state = score_batch(model, Batch.read(model.schema, rows), self._state, explain)
        result = scored.frame(details=details)
        # What `events` needs to know of the model.
        summary = model.summary
        result.attrs = {name: getattr(summary, name) for name in ("time", "by", "step_seconds")}
        if summary.fleet and summary.fleet.step_seconds:
            result.attrs["fleet"] = {"step_seconds": summary.fleet.step_seconds}
        self._state = state
        return result

    def teach(self, rows: Any, *, normal: bool) -> None:
        """Tell an adapting stream about a stretch that it has scored, by passing those rows again.

        If they were `normal`, their like stops alarming. If they were a fault, the stream forgets
        what it learned from them.
        """
        with collect_notices():
            batch = Batch.read(self._model.schema, rows)
            self._state = teach(self._model, batch, self._state, normal=normal)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the history to a file, for `Model.stream(path)` to resume from."""
        save_state(self._model, self._state, path)
