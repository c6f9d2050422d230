"""The service's routes."""

import asyncio
import time
from contextlib import nullcontext
from email.message import Message
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from tocsin import __version__
from tocsin._feedback import collect_notices
from tocsin.deploy.http._access import Access
from tocsin.deploy.http._metrics import Metrics
from tocsin.deploy.http._openapi import with_score
from tocsin.deploy.http._requests import read_csv, read_json
from tocsin.deploy.http._service import Service
from tocsin.deploy.http._settings import Refusal
from tocsin.errors import TocsinError
from tocsin.model.scoring import wanted_by
from tocsin.runtime import (
    NotSaved,
    Reply,
    SequenceConflict,
    TooManyStreams,
    UnknownStream,
)
from tocsin.tables.io import ReadOptions

_SMALL_BODY_BYTES = 4_096
_FULL_BODIES_HELD = 16
_LARGE_BODIES_AT_ONCE = 3
_STATUSES: dict[type, tuple[int, str]] = {
    UnknownStream: (404, ""),
    SequenceConflict: (409, ""),
    TooManyStreams: (429, " End one with DELETE /streams/NAME, or raise --max-streams."),
    NotSaved: (503, ""),
}


class _Dispatcher:
    """Takes in bodies and has them answered, in memory that many clients cannot exhaust."""

    def __init__(self, service: Service) -> None:
        self._service, self._in_threads, self._bytes_held = service, 0, 0
        self._large_at_once = asyncio.Semaphore(_LARGE_BODIES_AT_ONCE)

    async def answer(self, request: Request) -> Reply:
        most, body = self._service.limits.max_body_bytes, bytearray()
        too_large = f"The body is past the limit of {most:,} bytes. Send it in pieces."
        if int(request.headers.get("content-length", 0)) > most:
            raise Refusal(413, too_large)
        try:
            async for piece in request.stream():
                body += piece
                self._bytes_held += len(piece)
                if len(body) > most:
                    raise Refusal(413, too_large)
                if len(body) > _SMALL_BODY_BYTES and self._bytes_held > _FULL_BODIES_HELD * most:
                    raise Refusal(503, "Too many large requests are waiting. Send this one again.")
            return await self._worked(request, bytes(body))
        except ClientDisconnect as error:
            raise Refusal(400, "The body was cut short.") from error
        finally:
            self._bytes_held -= len(body)

    async def _worked(self, request: Request, body: bytes) -> Reply:
        """In a thread, unless that would cost as much as the work itself."""
        kind, query = request.headers.get("content-type", ""), dict(request.query_params)
        # Compressed data and a wide header's short lines both grow far beyond their bytes.
        small = len(body) <= _SMALL_BODY_BYTES and body.lstrip().startswith(b"{")
        # The event loop must never wait for a disk, or for a stream that a thread holds.
        if small and not (self._in_threads or self._service.streams.on_disk):
            return _answer(self._service, body, kind, query)
        self._in_threads += 1
        try:
            async with nullcontext() if small else self._large_at_once:
                return await run_in_threadpool(_answer, self._service, body, kind, query)
        finally:
            self._in_threads -= 1


def create_app(service: Service, access: Access) -> FastAPI:
    # FastAPI's interactive pages load their scripts from the internet, so they are off.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.add_exception_handler(TocsinError, lambda _request, error: _refused(error))
    metrics, served, limits = Metrics(service), service.served, service.limits
    dispatcher = _Dispatcher(service)

    def admit(request: Request) -> None:
        access.admit(request.headers.get("authorization"))

    @app.post("/score")
    async def score(request: Request) -> Response:
        """Score rows. Those of a named stream continue its history."""
        start = time.perf_counter()
        try:
            admit(request)
            answer = await dispatcher.answer(request)
            headers = {"Tocsin-Model": answer.version}
            response = Response(answer.body, headers=headers, media_type="application/json")
        except TocsinError as error:
            response = _refused(error)
        metrics.observe(response.status_code, time.perf_counter() - start)
        return response

    @app.get("/health")
    async def health(request: Request) -> dict[str, Any]:
        """Answers once the model is warm. `problem` tells why a newer file is not in service."""
        if not access.admits(request.headers.get("authorization")):
            return {"status": "ok"}
        known = {"status": "ok", "version": served.current.version, "problem": served.problem}
        return known | ({"set_aside": aside} if (aside := service.streams.set_aside) else {})

    @app.get("/model")
    def model(request: Request) -> dict[str, Any]:
        """What the model in service learned from and promises, and the service's limits."""
        admit(request)
        current = served.current
        return current.model.summary.to_dict() | {
            "version": current.version,
            "limits": vars(limits),
        }

    @app.get("/metrics", response_class=Response)
    def prometheus_metrics(request: Request) -> Response:
        """Counts, latency and drift, in Prometheus' text format."""
        admit(request)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.delete("/streams/{name:path}", status_code=204)
    def end_stream(request: Request, name: str) -> None:
        """Forget a stream's history and sequence numbers."""
        admit(request)
        service.streams.end(name)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> dict[str, Any]:
        admit(request)
        document = get_openapi(title="Tocsin", version=__version__, routes=app.routes)
        schema = served.current.model.schema
        return with_score(document, schema, limits, needs_token=access.token is not None)

    return app


def _answer(service: Service, body: bytes, content_type: str, query: dict[str, str]) -> Reply:
    kind, limits = content_type.partition(";")[0].strip().lower(), service.limits
    with collect_notices(mute=True) as notices:
        if kind == "application/json":
            rows, address = read_json(body, query, limits)
        elif kind == "text/csv":
            header = Message()
            header["content-type"] = content_type
            wanted = wanted_by(service.served.current.model.schema)
            reading = ReadOptions(header.get_content_charset("utf-8"), wanted=wanted)
            rows, address = read_csv(body, query, limits, reading)
        else:  # Any web page may post other types to a local port, without asking first.
            raise Refusal(415, "Set the Content-Type header to application/json or text/csv.")
    return service.score(rows, address, notices)


def _refused(error: Exception) -> Response:
    status, advice = _STATUSES.get(type(error), (422, ""))
    refusal = error if isinstance(error, Refusal) else Refusal(status, f"{error}{advice}")
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
    content = {"detail": str(refusal), "row": refusal.row, "column": refusal.column}
    return JSONResponse(content, refusal.status, headers)
