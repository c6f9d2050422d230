"""The console's routes, and who may use them."""

import functools
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi import Path as InPath
from fastapi.responses import HTMLResponse, RedirectResponse
from plotly.offline import get_plotlyjs
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.middleware.gzip import GZipMiddleware

from tocsin.deploy.http import Access, Refusal
from tocsin.errors import TocsinError
from tocsin.watch.console._health import Health
from tocsin.watch.console._metrics import exposition
from tocsin.watch.console._pages import (
    incident_page,
    machine_page,
    monitor_page,
    overview_page,
    render,
)
from tocsin.watch.store import Answer, Store

_LONGEST_FORM = 1_024
_PAGE_HEADERS = {
    # No other site may frame a page, and so lure a click onto its buttons.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "img-src data: blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


def create_app(folder: Path, access: Access, health: Health) -> FastAPI:
    # A browser sends its password with another site's form too, but that site cannot read this.
    form_key = secrets.token_urlsafe()

    def admit(request: Request) -> None:
        access.admit(request.headers.get("authorization", ""))

    def connected() -> Iterator[Store]:
        with Store(folder) as store:
            yield store

    async def from_own_page(request: Request) -> None:
        body = b""
        async for piece in request.stream():
            if len(body := body + piece) > _LONGEST_FORM:
                raise Refusal(413, f"The form is past the limit of {_LONGEST_FORM:,} bytes.")
        given = parse_qs(body.decode("latin-1")).get("key", [""])[0]
        if not secrets.compare_digest(given.encode(), form_key.encode()):
            raise Refusal(403, "That page is out of date, or not the console's. Load it again.")

    opened = Annotated[Store, Depends(connected)]
    routes = APIRouter(dependencies=[Depends(admit)])

    @routes.get("/")
    def overview(store: opened) -> Response:
        return _page(overview_page(store, health.receivers))

    @routes.get("/monitor")
    def monitor(
        store: opened, name: str, find: str = "", page: Annotated[int, Query(ge=1)] = 1
    ) -> Response:
        return _page(monitor_page(store, name, find, page))

    @routes.get("/machines/{machine_id}")
    def machine(store: opened, machine_id: Annotated[int, InPath(ge=0, lt=2**63)]) -> Response:
        return _page(machine_page(store, machine_id))

    @routes.get("/incidents/{incident_id}")
    def incident(store: opened, incident_id: str) -> Response:
        return _page(incident_page(store, incident_id, form_key))

    @routes.post("/incidents/{incident_id}/{given}", dependencies=[Depends(from_own_page)])
    def answer(store: opened, incident_id: str, given: Answer) -> Response:
        return RedirectResponse(f"../{store.answer(incident_id, given).id}", 303)

    @routes.get("/metrics")
    def metrics(store: opened) -> Response:
        return Response(exposition(store, health.receivers), media_type=CONTENT_TYPE_LATEST)

    @routes.get("/charts.js")
    def charts() -> Response:
        lasting = {"Cache-Control": "private, max-age=86400"}
        return Response(_script(), media_type="text/javascript", headers=lasting)

    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_exception_handler(TocsinError, _refused)
    app.include_router(routes)
    app.get("/health")(lambda: {"status": "ok"})
    return app


@functools.cache
def _script() -> str:
    return f"{get_plotlyjs()}\n{render('page.js')}"


def _page(html: str, status: int = 200) -> Response:
    return HTMLResponse(html, status, _PAGE_HEADERS)


def _refused(request: Request, error: Exception) -> Response:
    status = error.status if isinstance(error, Refusal) else 404
    root = "../" * (request.url.path.count("/") - 1)
    text = "Give the token as the password, with any user name." if status == 401 else str(error)
    response = _page(render("refusal.html", root, text=text), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Basic realm="Tocsin", charset="UTF-8"'
    return response
