"""Model files and stream files."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.errors import TocsinError
from tocsin.model.persistence._archive import read_archive, write_archive
from tocsin.model.scoring import Batch, Fitted, State, Tally, score_batch
from tocsin.model.summary import ModelSummary, describe


def save_model(model: Fitted, path: str | PathLike[str]) -> None:
    saved = {"summary": model.summary.to_dict(), "schema": model.schema, "scorers": model.scorers}
    write_archive(path, "model", saved)


def load_model(path: str | PathLike[str]) -> Fitted:
    return read_archive(path, "model", _working_model)


def save_state(model: Fitted, state: State, path: str | PathLike[str]) -> None:
    write_archive(path, "stream", {"features": model.schema.features, "tracks": dict(state)})


def load_state(model: Fitted, path: str | PathLike[str]) -> State:
    features = model.schema.features

    def checked(saved: Any) -> State:
        if saved["features"] != features:
            raise TocsinError(f"{path} is the state of a stream with other columns.")
        for track in saved["tracks"].values():
            if track.tail.shape[1:] not in ((0,), (len(features),)):
                raise ValueError("its history has the wrong width")
        return dict(saved["tracks"])

    return read_archive(path, "stream", checked)


def _working_model(saved: Any) -> Fitted:
    """Try the model out, so that damage shows now and not in the middle of a run."""
    model = Fitted(saved["schema"], saved["scorers"], ModelSummary.from_dict(saved["summary"]))
    keys, (trial, by) = list(model.scorers), model.keyed()
    frame = pd.DataFrame(dict.fromkeys(model.schema.names, 0.0), index=range(len(keys)))
    with collect_notices(mute=True):
        batch = Batch.of(trial.schema, frame.assign(**{by: keys}) if by else frame)
        batch.values[np.isnan(batch.values)] = 0.0
        scored, _ = score_batch(trial, batch, {})
        Tally().add(trial, scored).summary(trial, [])
    scored.frame()
    describe(model.summary)
    if not np.isfinite(scored.p_values).all():
        raise ValueError("it gives no score")
    return model
