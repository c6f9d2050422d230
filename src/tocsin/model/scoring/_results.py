"""The result frame: one row for each row of the input."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tocsin._types import Floats, Ints
from tocsin.calibration import Calibration
from tocsin.model.scoring._reasons import reasons
from tocsin.model.scoring._scorer import Verdicts
from tocsin.tables.schema import Schema

_STATUSES = ["ok", "partial", "unscored"]
_TEXT = pd.Series([""]).dtype


class ResultBuilder:
    """Gathers the verdicts on each machine's rows. A row that gets none is unscored."""

    def __init__(self, schema: Schema, frame: pd.DataFrame, values: Floats) -> None:
        self._schema, self._frame, self._values = schema, frame, values
        self._scores, self._p_values = np.full((2, len(frame)), np.nan)
        self._alarms, self._partial = np.zeros((2, len(frame)), dtype=bool)
        self._reasons = [""]
        self._reason_codes = np.zeros(len(frame), dtype=np.int64)

    def add(self, rows: Ints, verdicts: Verdicts, calibration: Calibration) -> None:
        alarms = calibration.alarms(verdicts.scores)
        self._scores[rows], self._alarms[rows] = verdicts.scores, alarms
        self._p_values[rows] = calibration.p_values(verdicts.scores)
        self._partial[rows] = verdicts.partial
        if verdicts.causes:
            rows = rows[alarms]
            self._reason_codes[rows] = len(self._reasons) + np.arange(len(rows))
            self._reasons += reasons(self._schema, self._frame, self._values, rows, verdicts.causes)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._columns(_texts), index=self._frame.index, copy=False)

    def arrays(self) -> dict[str, np.ndarray]:
        """The frame's columns. For a single row, building the frame costs more than scoring."""
        return self._columns(lambda choices, codes: np.array(choices, dtype=object)[codes])

    def _columns(self, texts: Callable[[list[str], Ints], Any]) -> dict[str, Any]:
        unscored = np.isnan(self._scores)
        return {
            "score": self._scores,
            "p_value": np.where(unscored, np.nan, self._p_values),
            "alarm": self._alarms,
            "status": texts(_STATUSES, np.where(unscored, 2, self._partial)),
            "reason": texts(self._reasons, self._reason_codes),
        }


def _texts(choices: list[str], codes: Ints) -> pd.api.extensions.ExtensionArray:
    """A text column of pandas' usual type, built with no Python object per row."""
    return pd.array(pa.array(choices, pa.large_string()).take(codes), dtype=_TEXT)
