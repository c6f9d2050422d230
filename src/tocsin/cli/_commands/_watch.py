import signal
from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tocsin.cli._options import Host, Json, NoToken, Port, Report, Token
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
    backtest: Annotated[
        bool, Option("--backtest", help="Show what it would have sent. Store and send nothing.")
    ] = False,
    report: Report = None,
    send_test: Annotated[
        bool, Option("--send-test", help="Send each receiver a test message, and exit.")
    ] = False,
    backup: Annotated[
        Path | None, Option(metavar="PATH", help="Copy the store, even while it is in use.")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8470,
    token: Token = None,
    no_token: NoToken = False,
    as_json: Json = False,
) -> None:
    """Follow live data, page a person when something is wrong, and serve a console.

    SIGHUP makes it read FILE again. With --once, --backtest or --send-test, the exit code is 1 if a
    monitor or a receiver failed. Example: tocsin watch --demo
    """
    from tocsin._extras import require_extra

    if demo == (file is not None):
        raise TocsinError("Give either a FILE, such as watch.toml, or --demo.")
    modes = {"--once": once, "--backtest": backtest, "--send-test": send_test, "--backup": backup}
    if len(asked := [flag for flag, given in modes.items() if given]) > 1:
        raise TocsinError(f"Give only one of {' and '.join(asked)}.")
    if report and not backtest:
        raise TocsinError("--report needs --backtest.")
    require_extra("watch")
    from tocsin.deploy.http import Access
    from tocsin.tables.io import check_outputs
    from tocsin.watch.runner import Watcher, back_up, demo_feed
    from tocsin.watch.runner import backtest as run_backtest
    from tocsin.watch.toml import state_folder

    def announce(url: str) -> None:
        text = f"Watching {path}. The console is at {url}. Ctrl+C stops it."
        show(text, {"url": url, "file": path}, as_json=as_json)

    failed = False
    with nullcontext(file) if file else demo_feed() as path:
        if backup:
            back_up(state_folder(path), backup)
            show(f"The store is copied to {backup}.", {"backup": backup}, as_json=as_json)
        elif backtest:
            check_outputs(report=report, inputs=[path])
            replay = run_backtest(path, _log, report)
            show(replay, replay.to_dict(), as_json=as_json)
            failed = replay.failed
        elif send_test:
            problems = Watcher(path, _log).send_test()
            lines = (
                f"{name}: {text or 'It accepted the test.'}" for name, text in problems.items()
            )
            show("\n".join(lines), {"problems": problems}, as_json=as_json)
            failed = any(problems.values())
        elif once:
            outcome = Watcher(path, _log).once()
            show(outcome, asdict(outcome), as_json=as_json)
            failed = outcome.failed
        else:
            watcher = Watcher(path, _log)
            if hasattr(signal, "SIGHUP"):  # Windows has none.
                signal.signal(signal.SIGHUP, lambda *_: watcher.reload())
            watcher.run(Access(host, port, token, no_token), announce)
    if failed:
        raise Exit(1)


def _log(line: str) -> None:
    with suppress(OSError):  # A log on a full disk or a closed terminal must not stop the pages.
        show(line, {}, as_json=False, stdout_taken=True)
