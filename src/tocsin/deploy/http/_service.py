"""What the service does with a request, apart from HTTP."""

import copy
import hashlib
import json
import threading
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices
from tocsin.calibration import Drift
from tocsin.deploy.http._reloading import Served
from tocsin.deploy.http._requests import Address, Rows, checked_batch
from tocsin.deploy.http._settings import Limits
from tocsin.deploy.http._streams import Answer, State, Streams
from tocsin.model import Stream
from tocsin.model.summary import check_machines


class Service:
    """Safe to call from any number of threads."""

    def __init__(self, served: Served, streams: Streams, limits: Limits) -> None:
        self.served, self.streams, self.limits = served, streams, limits
        self._counts = Counter(ok=0, partial=0, unscored=0, alarms=0, repeats=0)
        self._unnamed = State()
        self._lock = threading.Lock()

    def score(self, rows: Rows, address: Address, notices: list[str]) -> Answer:
        """`notices` are those from reading the rows. A call that raises has changed nothing."""
        with collect_notices(mute=True) as heard:
            heard += notices
            if address.stream is None:
                return self._score_alone(rows, heard)
            return self._score_in_stream(rows, address.stream, address.sequence, heard)

    def counts(self) -> Counter[str]:
        with self._lock:
            return self._counts.copy()

    def drifts(self) -> dict[tuple[str, str], Drift]:
        """By stream and machine. Requests that name no stream are pooled under ""."""
        edition, drifts = self.served.edition, {}
        with self._lock:
            unnamed = State(self._unnamed.version, watch=copy.copy(self._unnamed.watch))
        for name, state in (self.streams.states() | {"": unnamed}).items():
            if state.version == edition.version:
                for machine, drift in check_machines(edition.model, state.watch.recent()).items():
                    drifts[name, machine] = drift
        return drifts

    def _score_alone(self, rows: Rows, notices: list[str]) -> Answer:
        edition = self.served.edition
        batch = checked_batch(rows, edition.model)
        result = edition.model.stream()._judge(*batch)[0].arrays()
        with self._lock:
            if self._unnamed.version != edition.version:
                self._unnamed = State(edition.version)
            self._unnamed.watch.add(edition.model, batch.frame, result, batch.values)
        records = _records(result)
        self._count(records)
        return Answer(None, "", edition.version, _body(records, notices))

    def _score_in_stream(
        self, rows: Rows, name: str, sequence: int | None, notices: list[str]
    ) -> Answer:
        digest = "" if sequence is None else _digest(rows)
        with self.streams.held(name) as state:
            if answer := state.answered(sequence, digest):
                with self._lock:
                    self._counts["repeats"] += 1
                return answer
            edition = self.served.edition
            batch, draft = checked_batch(rows, edition.model), state.draft_for(edition)
            judged, draft.tracks = Stream(edition.model, draft.tracks)._judge(*batch)
            records = _records(result := judged.arrays())
            draft.watch.add(edition.model, batch.frame, result, batch.values)
            answer = Answer(sequence, digest, edition.version, _body(records, notices))
            if sequence is not None:
                draft.remember(answer)
            self.streams.keep(name, draft)
        self._count(records)
        return answer

    def _count(self, records: list[dict[str, Any]]) -> None:
        with self._lock:
            self._counts.update(record["status"] for record in records)
            self._counts["alarms"] += sum(record["alarm"] for record in records)


def _digest(rows: Rows) -> str:
    text = rows.to_csv() if isinstance(rows, pd.DataFrame) else json.dumps(rows, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _records(result: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    columns = {name: column.tolist() for name, column in result.items()}
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for record in records:
        if record["status"] == "unscored":
            record.update(score=None, p_value=None)
    return records


def _body(records: list[dict[str, Any]], notices: list[str]) -> str:
    return json.dumps({"rows": records} | ({"notices": notices} if notices else {}))
