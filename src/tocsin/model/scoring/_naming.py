"""Name the rows of a scored batch, so that a reader can find them in their own file."""

from functools import cached_property

import pyarrow as pa

from tocsin.model.scoring._scored import Scored
from tocsin.model.summary import TopAlarm
from tocsin.tables.parsing import as_text
from tocsin.tables.schema import id_column


class RowNames:
    """If the batch has no `places`, its rows count on from those `before`."""

    def __init__(self, scored: Scored, before: int = 0) -> None:
        self._scored, self._frame, self._before = scored, scored.batch.frame, before
        places = scored.batch.places
        self._places = {} if places is None else {name: places[name].array for name in places}

    def alarm(self, at: int) -> TopAlarm:
        scored, time = self._scored, self._scored.batch.schema.with_role("clock")
        place = {name: cells[at] for name, cells in self._places.items()}
        row_id = self._ids[at].as_py() if self._id_column else None
        return TopAlarm(
            row=int(place.get("row", self._before + at + 1)),
            time=str(self._frame[time].iloc[at]) if time in self._frame else None,
            machine=scored.batch.machine_at(at),
            score=float(scored.scores[at]),
            p_value=float(scored.p_values[at]),
            reason=scored.reasons.get(at, ""),
            file=place.get("file"),
            line=int(place["line"]) if place.get("line", 0) > 0 else None,
            id_column=self._id_column,
            id=row_id or None,
        )

    @cached_property
    def _id_column(self) -> str | None:
        return id_column(self._frame, self._scored.batch.schema)

    @cached_property
    def _ids(self) -> pa.Array:
        return as_text(self._frame[self._id_column])
