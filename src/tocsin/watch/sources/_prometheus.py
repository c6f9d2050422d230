"""A PromQL query, in which each label set is a machine."""

import json
import math
import time
from typing import Any

import httpx
import numpy as np
import pandas as pd

from tocsin._feedback import notice
from tocsin.errors import TocsinError
from tocsin.watch.settings import PrometheusSettings
from tocsin.watch.sources._source import Cursor, Fetched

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


class _TooLarge(TocsinError):
    """An answer that a shorter range may allow."""


class PrometheusSource:
    """Gives the columns `time` and `value`, and `by`, which names the machine.

    The cursor counts steps since 1970, so that every fetch asks for points on the same grid.
    """

    def __init__(self, settings: PrometheusSettings, by: str, history_seconds: float) -> None:
        self._settings, self._by, self._step = settings, by, settings.step
        self._since = settings.since or max(2 * history_seconds, _MOST_POINTS * self._step)
        self._late = min(self._step, _SCRAPE_SECONDS) if settings.late is None else settings.late
        self._points = _FIRST_POINTS
        self._client = httpx.Client(
            base_url=settings.prometheus, headers=settings.headers, timeout=_TIMEOUT_SECONDS
        )

    def fetch(self, cursor: Cursor) -> Fetched:
        now = time.time()
        first = start = cursor.get("next", math.floor(max(0.0, now - self._since) / self._step))
        newest = math.floor((now - self._late) / self._step)
        while first <= newest:
            last = min(newest, first + self._points - 1)
            try:
                series = self._query(first, last)
            except _TooLarge:
                if last == first:
                    raise
                self._points = (last - first + 1) // 2
                continue
            if series:
                self._points = min(self._points * 2, _SAMPLES_PER_FETCH // len(series) + 1)
                self._points = min(self._points, _MOST_POINTS)
                rows, labels = self._rows(series)
                following = round(rows["time"].max().timestamp() / self._step) + 1
                return Fetched(rows, {"next": max(following, first + 1)}, last < newest, labels)
            if last == newest:
                break
            first = last + 1
        settled = math.floor((now - _REFILL_SECONDS) / self._step)
        return Fetched(pd.DataFrame(), {"next": max(start, min(newest, settled))})

    def close(self) -> None:
        self._client.close()

    def _query(self, first: int, last: int) -> list[dict[str, Any]]:
        times = {"start": first * self._step, "end": last * self._step, "step": self._step}
        form = {name: f"{value:.3f}" for name, value in times.items()}
        status, answer = self._post(form | {"query": self._settings.query})
        if answer.get("status") != "success":
            reason = str(answer.get("error", f"it answered with HTTP {status}, and no result"))
            too_large = "too many samples" in reason or answer.get("errorType") == "timeout"
            too_large |= "exceeded maximum resolution" in reason or "exceeds the limit" in reason
            raise (_TooLarge if too_large else TocsinError)(f"The query failed: {reason[:300]}")
        for warning in answer.get("warnings", []):
            notice(f"Prometheus warns: {warning}")
        series: list[dict[str, Any]] = answer["data"]["result"]
        if not all("values" in own for own in series):
            raise TocsinError("The query gives histograms. Wrap it in histogram_quantile().")
        return series

    def _post(self, form: dict[str, str]) -> tuple[int, dict[str, Any]]:
        body = bytearray()
        try:
            with self._client.stream("POST", "api/v1/query_range", data=form) as response:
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

    def _rows(self, series: list[dict[str, Any]]) -> tuple[pd.DataFrame, dict[str, dict[str, str]]]:
        labels = {self._name(own["metric"]): own["metric"] for own in series}
        if len(labels) < len(series):
            raise TocsinError(
                f"Several series share a {self._by!r}. Use sum by ({self._by}) (...)."
            )
        stamps, values = zip(*(point for own in series for point in own["values"]), strict=True)
        milliseconds = np.round(np.array(stamps) * 1e3).astype(np.int64)
        columns = {
            "time": pd.to_datetime(milliseconds, unit="ms", utc=True),
            self._by: np.repeat(list(labels), [len(own["values"]) for own in series]),
            "value": values,
        }
        return pd.DataFrame(columns), labels

    def _name(self, labels: dict[str, str]) -> str:
        """The value of the label `by`, or else the whole label set as PromQL writes it."""
        if self._by in labels:
            return labels[self._by]
        pairs = (
            f"{name}={json.dumps(value, ensure_ascii=False)}"
            for name, value in sorted(labels.items())
            if name != "__name__"
        )
        return f"{labels.get('__name__', '')}{{{','.join(pairs)}}}"
