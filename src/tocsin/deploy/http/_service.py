"""What the service does with a request, apart from HTTP."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import Notice, collect_notices
from tocsin.calibration import Drift
from tocsin.deploy.http._requests import Address, SentRows, checked_batch
from tocsin.deploy.http._settings import Limits
from tocsin.model.scoring import DriftWindow, score_batch
from tocsin.runtime import ReloadingModel, Reply, StreamRecord, Streams


class Service:
    """Safe to call from any number of threads."""

    def __init__(self, served: ReloadingModel, streams: Streams, limits: Limits) -> None:
        self.served, self.streams, self.limits = served, streams, limits
        self._counts = Counter(ok=0, partial=0, unscored=0, alarms=0, repeats=0)
        self._unnamed = StreamRecord()
        self._lock = threading.Lock()

    def score(self, rows: SentRows, address: Address, notices: list[Notice]) -> Reply:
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
        current = self.served.current
        return {
            (name, machine): drift
            for name, record in (self.streams.states() | {"": self._unnamed}).items()
            if record.version == current.version
            for machine, drift in record.window.check(current.model).items()
        }

    def _score_alone(self, rows: SentRows, notices: Sequence[str]) -> Reply:
        model, version = (current := self.served.current).model, current.version
        scored, _ = score_batch(model, checked_batch(rows, model), {})
        with self._lock:
            window = self._unnamed.window if self._unnamed.version == version else DriftWindow()
            self._unnamed = StreamRecord(version, window=window.after(model, scored))
        self._count(records := _records(scored.arrays()))
        return Reply(None, "", version, _body(records, notices))

    def _score_in_stream(
        self, rows: SentRows, name: str, sequence: int | None, notices: Sequence[str]
    ) -> Reply:
        digest = "" if sequence is None else _digest(rows)
        with self.streams.held(name) as record:
            if answer := record.answered(sequence, digest):
                with self._lock:
                    self._counts["repeats"] += 1
                return answer
            current = self.served.current
            scored, record = record.after(current, checked_batch(rows, current.model))
            records = _records(scored.arrays())
            answer = Reply(sequence, digest, current.version, _body(records, notices))
            self.streams.keep(name, record if sequence is None else record.remembering(answer))
        self._count(records)
        return answer

    def _count(self, records: list[dict[str, Any]]) -> None:
        with self._lock:
            self._counts.update(record["status"] for record in records)
            self._counts["alarms"] += sum(record["alarm"] for record in records)


def _digest(rows: SentRows) -> str:
    text = rows.to_csv() if isinstance(rows, pd.DataFrame) else json.dumps(rows, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _records(result: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    columns = {name: column.tolist() for name, column in result.items()}
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for record in records:
        if record["status"] == "unscored":
            record.update(score=None, p_value=None)
    return records


def _body(records: list[dict[str, Any]], notices: Sequence[str]) -> str:
    return json.dumps({"rows": records} | ({"notices": notices} if notices else {}))
