from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tocsin.cli._options import Host, Json, NoToken, Port, Token
from tocsin.cli._output import show
from tocsin.errors import TocsinError


def watch(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="The monitors and receivers, as TOML.")
    ] = None,
    *,
    once: Annotated[
        bool, Option("--once", help="Take what is there, send what is due, and exit.")
    ] = False,
    demo: Annotated[bool, Option("--demo", help="Watch generated pumps, with no FILE.")] = False,
    host: Host = "127.0.0.1",
    port: Port = 8470,
    token: Token = None,
    no_token: NoToken = False,
    as_json: Json = False,
) -> None:
    """Follow live data, page a person when something is wrong, and serve a console.

    With --once, the exit code is 1 if a monitor or a receiver failed. Example: tocsin watch --demo
    """
    from tocsin._extras import require_extra

    if demo == (file is not None):
        raise TocsinError("Give either a FILE, such as watch.toml, or --demo.")
    require_extra("watch")
    from tocsin.deploy.http import Access
    from tocsin.watch.runner import Watcher, demo_feed

    def log(line: str) -> None:
        show(line, {}, as_json=False, stdout_taken=True)

    def announce(url: str) -> None:
        text = f"Watching {path}. The console is at {url}. Ctrl+C stops it."
        show(text, {"url": url, "file": path}, as_json=as_json)

    with nullcontext(file) if file else demo_feed() as path:
        watcher = Watcher(path, log)
        if not once:
            watcher.run(Access(host, port, token, no_token), announce)
            return
        outcome = watcher.once()
    show(outcome, asdict(outcome), as_json=as_json)
    if outcome.failed:
        raise Exit(1)
