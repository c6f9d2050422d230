"""PromQL queries, in which each label set is a machine and each query a column."""

import json
import math
import time
from collections import defaultdict
from typing import Any

import httpx
import numpy as np
import pandas as pd

from tocsin._feedback import notice
from tocsin.errors import TocsinError
from tocsin.watch.network import http_client
from tocsin.watch.settings import PrometheusSettings
from tocsin.watch.sources._source import Cursor, Fetched, KeyColumns

# Prometheus refuses more than 11,000 points for each series.
_MOST_POINTS = 10_000
_FIRST_POINTS = 500
_SAMPLES_PER_FETCH = 200_000
_MOST_BYTES = 2**26
_TIMEOUT_SECONDS = 30
# A sample bears the time its scrape began, and is stored up to the scrape's timeout later.
_SCRAPE_SECONDS = 15.0
# An empty stretch this recent is asked for again, since remote writes may yet fill it.
_REFILL_SECONDS = 3_600
_TOO_LARGE_STATUSES = (413, 422, 504)
_TOO_LARGE_WORDS = ("too many samples", "exceeded maximum resolution", "exceeds the limit")
# Prometheus ignores these. Thanos and VictoriaMetrics would answer with what they could reach, and
# the latter would move the points to its own grid, and copy older ones over its last 30 seconds.
_WHOLE_ANSWERS = {
    "partial_response": "false",
    "deny_partial_response": "1",
    "nocache": "1",
    "latency_offset": "1ms",
}

Series = dict[str, Any]
_LabelNames = tuple[str, ...]


class _TooLarge(TocsinError):
    """An answer that a shorter range may allow."""


class PrometheusSource:
    """Gives the column `time`, one for each label of `by` and `group`, and one for each query.

    The cursor counts steps since 1970, so that every fetch asks for points on the same grid.
    """

    def __init__(
        self, settings: PrometheusSettings, keys: KeyColumns, history_seconds: float
    ) -> None:
        self._queries, self._keys, self._step = settings.columns, keys, settings.step
        if taken := self._queries.keys() & {*keys.by, keys.group}:
            raise TocsinError(f"{min(taken)!r} names both a query and a label. Rename the query.")
        self._since = settings.since or max(2 * history_seconds, _MOST_POINTS * self._step)
        late = min(self._step, _SCRAPE_SECONDS) if settings.late is None else settings.late
        self._late, self._points = max(late, settings.settle or 0), _FIRST_POINTS
        self._client = http_client(settings.prometheus, settings.headers, _TIMEOUT_SECONDS)

    def fetch(self, cursor: Cursor) -> Fetched:
        now = time.time()
        first = start = cursor.get("next", math.floor(max(0.0, now - self._since) / self._step))
        newest = math.floor((now - self._late) / self._step)
        while first <= newest:
            last = min(newest, first + self._points - 1)
            try:
                answers = {name: self._query(name, first, last) for name in self._queries}
            except _TooLarge:
                if last == first:
                    raise
                self._points = (last - first + 1) // 2
                continue
            if count := sum(map(len, answers.values())):
                self._points = min(self._points * 2, _SAMPLES_PER_FETCH // count + 1, _MOST_POINTS)
                latest = max(each["values"][-1][0] for found in answers.values() for each in found)
                following = max(round(latest / self._step), first) + 1
                return self._joined(answers, {"next": following}, last < newest)
            if last == newest:
                break
            first, self._points = last + 1, min(self._points + _FIRST_POINTS // 10, _MOST_POINTS)
        settled = math.floor((now - _REFILL_SECONDS) / self._step)
        return Fetched(pd.DataFrame(), {"next": max(start, min(newest, settled))})

    def close(self) -> None:
        self._client.close()

    def _query(self, column: str, first: int, last: int) -> list[Series]:
        times = {"start": first * self._step, "end": last * self._step, "step": self._step}
        form = {name: f"{value:.3f}" for name, value in times.items()}
        status, answer = self._post(form | {"query": self._queries[column]})
        if answer.get("status") != "success":
            reason = str(answer.get("error", f"it answered with HTTP {status}, and no result"))
            too_large = status in _TOO_LARGE_STATUSES or answer.get("errorType") == "timeout"
            too_large |= any(words in reason for words in _TOO_LARGE_WORDS)
            failure = f"{self._called(column)} failed: {reason[:300]}"
            raise (_TooLarge if too_large else TocsinError)(failure)
        warnings = answer.get("warnings") or []
        # Any other warning is from a store that did not answer.
        gaps = [text for text in warnings if not text.startswith("PromQL ")]
        if gaps or answer.get("isPartial"):
            told = f"{self._called(column)} was answered only in part, so it will be asked again."
            raise TocsinError(" ".join([told, *gaps])[:400])
        for warning in warnings:
            notice(f"Prometheus warns: {warning}")
        series: list[Series] = answer["data"]["result"]
        if not all("values" in each for each in series):
            raise TocsinError(
                f"{self._called(column)} gives histograms. Wrap it in histogram_quantile()."
            )
        return series

    def _called(self, column: str) -> str:
        return f"The query {column!r}" if len(self._queries) > 1 else "The query"

    def _post(self, form: dict[str, str]) -> tuple[int, dict[str, Any]]:
        body, path = bytearray(), "api/v1/query_range"
        try:
            with self._client.stream("POST", path, params=_WHOLE_ANSWERS, data=form) as response:
                for piece in response.iter_bytes():
                    body += piece
                    if len(body) > _MOST_BYTES:
                        raise _TooLarge(f"The answer is past the limit of {_MOST_BYTES >> 20} MiB.")
        except httpx.HTTPError as error:
            kind = _TooLarge if isinstance(error, httpx.ReadTimeout) else TocsinError
            raise kind(f"Cannot reach Prometheus: {error}.") from error
        try:
            return response.status_code, {**json.loads(body)}
        except (ValueError, TypeError):
            return response.status_code, {}

    def _joined(self, answers: dict[str, list[Series]], cursor: Cursor, more: bool) -> Fetched:
        """A row for each machine and time. Its labels are those on which its series agree."""
        places: dict[_LabelNames, int] = {}
        labels: dict[_LabelNames, dict[str, str]] = {}
        groups: dict[_LabelNames, str] = defaultdict(str)
        columns, clashes = {}, 0
        for column, series in answers.items():
            machines = []
            for metric in (each["metric"] for each in series):
                names = self._names(metric)
                machines.append(places.setdefault(names, len(places)))
                labels[names] = dict(labels.get(names, metric).items() & metric.items())
                groups[names] = metric.get(self._keys.group) or groups[names]
            points = _points(series, machines)
            clashing = points.index.duplicated(keep=False)
            if 2 * clashing.sum() > len(points):
                by = ", ".join(self._keys.by)
                raise TocsinError(
                    f"{self._called(column)} gives several series with one {by}. "
                    f"Use sum by ({by}) (...), or add the label that differs to `by`."
                )
            columns[column], clashes = points[~clashing], clashes + int(clashing.sum())
        values = pd.DataFrame(columns).sort_index()
        stamps, owners = (values.index.get_level_values(level) for level in (0, 1))
        keys = pd.DataFrame(list(places), columns=list(self._keys.by))
        if self._keys.group and self._keys.group not in keys:
            keys[self._keys.group] = [groups[names] for names in places]
        rows = keys.take(owners).reset_index(drop=True).join(values.reset_index(drop=True))
        rows.insert(0, "time", pd.to_datetime(stamps, unit="ms", utc=True))
        return Fetched(rows, cursor, more, labels, len(rows), {"several series at once": clashes})

    def _names(self, labels: dict[str, str]) -> _LabelNames:
        """The values of the labels of `by`, or else the whole label set as PromQL writes it."""
        first, *others = self._keys.by
        if others or first in labels:
            return tuple(labels.get(name, "").strip() for name in self._keys.by)
        pairs = (
            f"{name}={json.dumps(value, ensure_ascii=False)}"
            for name, value in sorted(labels.items())
            if name != "__name__"
        )
        metric = labels.get("__name__", "") if len(self._queries) == 1 else ""
        return (f"{metric}{{{','.join(pairs)}}}",)


def _points(series: list[Series], machines: list[int]) -> pd.Series:
    """One query's values, by their time in milliseconds and their machine."""
    stamps = np.array([point[0] for each in series for point in each["values"]], dtype=float)
    owners = np.repeat(np.array(machines, dtype=int), [len(each["values"]) for each in series])
    index = pd.MultiIndex.from_arrays([np.round(stamps * 1e3).astype(np.int64), owners])
    return pd.Series([point[1] for each in series for point in each["values"]], index, dtype=object)
