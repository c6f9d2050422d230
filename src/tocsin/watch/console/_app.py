"""The console's routes, and who may use them."""

import functools
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from plotly.offline import get_plotlyjs
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from tocsin.deploy.http import Access, Refusal
from tocsin.errors import TocsinError
from tocsin.watch.console._health import Health
from tocsin.watch.console._metrics import EXPORTED_MACHINES, exposition
from tocsin.watch.console._pages import Pages, find_incident, render
from tocsin.watch.console._planning import PlanningForm
from tocsin.watch.console._status import Statuses
from tocsin.watch.store import Answer, Store

_LONGEST_FORM = 65_536
_PAGE_HEADERS = {
    # No other site may frame a page, and so lure a click onto its buttons.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data: blob:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
_SCRIPT_HEADERS = {"Cache-Control": "private, max-age=86400"}

_PageNumber = Annotated[int, Query(ge=1)]


def create_app(folder: Path, access: Access, health: Health) -> FastAPI:
    pages = Pages(health, Statuses(health), _form_key(folder))

    def admit(request: Request) -> None:
        access.admit(request.headers.get("authorization", ""))

    def connected() -> Iterator[Store]:
        with Store(folder) as store:
            yield store

    async def from_console(request: Request) -> dict[str, list[str]]:
        """A browser sends its password with another site's form too, but not the key."""
        body = b""
        async for piece in request.stream():
            if len(body := body + piece) > _LONGEST_FORM:
                raise Refusal(413, f"The form is past the limit of {_LONGEST_FORM:,} bytes.")
        form = parse_qs(body.decode("latin-1"))
        if not secrets.compare_digest(form.pop("key", [""])[0].encode(), pages.form_key.encode()):
            raise Refusal(403, "That form is not the console's, so nothing was changed.")
        return form

    opened = Annotated[Store, Depends(connected)]
    posted = Annotated[dict[str, list[str]], Depends(from_console)]
    routes = APIRouter(dependencies=[Depends(admit)])

    @routes.get("/")
    def overview(store: opened) -> Response:
        return _page(pages.overview(store))

    @routes.get("/monitor")
    def monitor(
        store: opened, name: str, find: str = "", state: str = "", page: _PageNumber = 1
    ) -> Response:
        return _page(pages.monitor(store, name, find, state, page))

    @routes.get("/machines/{id}")
    def machine(
        store: opened, id: Annotated[int, InPath(ge=0, lt=2**63)], page: _PageNumber = 1
    ) -> Response:
        return _page(pages.machine(store, id, page))

    @routes.get("/incidents/{id}")
    def incident(store: opened, id: str) -> Response:
        return _page(pages.incident(store, id))

    @routes.post("/incidents/{id}/{given}")
    def answer(_form: posted, store: opened, id: str, given: Answer) -> Response:
        with store.transaction():
            answered = store.answer(find_incident(store, id).id, given)
        return RedirectResponse(f"../{answered.id}", 303)

    @routes.get("/planned")
    def planned(store: opened, incident: str = "") -> Response:
        form = PlanningForm()
        if incident:
            form = PlanningForm.covering(find_incident(store, incident), store.members(incident))
        return _page(pages.planned(store, form))

    @routes.post("/planned")
    def plan(fields: posted, store: opened) -> Response:
        form = PlanningForm.posted(fields)
        try:
            with store.transaction():
                store.add_planned(form.work(list(health.monitors)))
        except TocsinError as mistake:
            return _page(pages.planned(store, form, str(mistake)), 422)
        return RedirectResponse("planned#planned", 303)

    @routes.post("/planned/{id}/remove")
    def remove_planned(_form: posted, store: opened, id: str) -> Response:
        try:
            with store.transaction():
                store.drop_planned(id)
        except TocsinError as error:
            raise Refusal(404, str(error)) from None
        return RedirectResponse("../../planned#planned", 303)

    @routes.get("/metrics")
    def metrics(
        store: opened, machines: Annotated[int, Query(ge=0)] = EXPORTED_MACHINES
    ) -> Response:
        text = exposition(store, health, pages.statuses.all(store), machines)
        return Response(text, media_type="text/plain; version=0.0.4")

    @routes.get("/charts.js")
    def charts() -> Response:
        return Response(_charts_script(), media_type="text/javascript", headers=_SCRIPT_HEADERS)

    @routes.get("/console.js")
    def script() -> Response:
        return Response(render("console.js"), media_type="text/javascript", headers=_SCRIPT_HEADERS)

    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    for kind in (TocsinError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refused)
    app.include_router(routes)
    app.get("/health")(lambda: {"status": "ok"})
    return app


def _form_key(folder: Path) -> str:
    """It is kept, so that the buttons of an open page still work after a restart."""
    file, key = folder / "console.key", secrets.token_urlsafe()
    with suppress(OSError, ValueError):  # On a full disk, the key lasts until the next start.
        file.touch(0o600)
        if kept := file.read_text("ascii"):
            return kept
        file.write_text(key, "ascii")
    return key


@functools.cache
def _charts_script() -> str:
    return f"{get_plotlyjs()}\n{render('page.js')}"


def _page(html: str, status: int = 200) -> Response:
    return HTMLResponse(html, status, _PAGE_HEADERS)


def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        status, text = error.status, str(error)
    elif isinstance(error, TocsinError):  # The store cannot be used.
        status, text = 503, str(error)
    else:
        status, text = 404, "There is no such page."
    if status == 401:
        text = "Give the token as the password, with any user name."
    root = "../" * (request.url.path.count("/") - 1)
    id = request.path_params.get("id") if "given" in request.path_params else None
    back = f"incidents/{id}" if id and id.isalnum() and status != 404 else ""
    posted = request.method == "POST"
    html = render("refusal.html", root, text=text, back=back, posted=posted, passing=status == 503)
    response = _page(html, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Basic realm="Tocsin", charset="UTF-8"'
    return response
