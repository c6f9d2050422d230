from pathlib import Path
from typing import Annotated

from typer import Option

from tocsin.cli._options import Host, Jobs, Json, ModelFile, NoToken, Port, Token
from tocsin.cli._output import show


def serve(
    model: ModelFile,
    *,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    no_token: NoToken = False,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the streams here, across restarts.")
    ] = None,
    max_rows: Annotated[int, Option(metavar="N", min=1, help="Rows in one request.")] = 10_000,
    max_body_mib: Annotated[int, Option(metavar="N", min=1, help="MiB in one request.")] = 10,
    max_streams: Annotated[int, Option(metavar="N", min=0, help="Named streams.")] = 1_000,
    n_jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Score rows over HTTP: POST /score, and GET /health, /model, /metrics and /openapi.json.

    Replace the MODEL file to put a new one in service. Example: tocsin serve line.tocsin
    """
    from tocsin._extras import require_extra

    require_extra("serve")
    from tocsin.deploy.http import Access, Limits, run_server

    def announce(url: str, version: str) -> None:
        text = f"Serving {model} ({version}) at {url}. Ctrl+C stops it."
        show(text, {"url": url, "version": version}, as_json=as_json)

    limits = Limits(max_rows, max_body_mib * 2**20, max_streams)
    access = Access(host, port, token, no_token)
    run_server(model, access, limits, state=state, n_jobs=n_jobs, announce=announce)
