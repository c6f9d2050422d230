"""Assemble the commands, and turn a user's mistake into a message."""

import os
import signal
import sys
from contextvars import copy_context
from functools import partial
from typing import Annotated, Any, cast

import typer

from tocsin import __version__
from tocsin._feedback import wording
from tocsin.cli._commands import COMMANDS
from tocsin.cli._flags import as_flags
from tocsin.cli._output import complain, feedback_on_stderr
from tocsin.errors import TocsinError

app = typer.Typer(
    help="Find anomalies in tables and sensor series, at the false-alarm rate you ask for.",
    epilog="Start with: tocsin demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tocsin {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    commands = cast(Any, context.command).commands
    # Advice may be about another command. A watcher's is about its file, whose keys are keywords.
    if (name := context.invoked_subcommand) in ("watch", "incidents", "planned"):
        commands = {name: commands[name]}
    options = [option for command in commands.values() for option in command.params]
    flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    wording.set(partial(as_flags, flags=flags))


for _command in COMMANDS:
    app.command(_command.__name__)(_command)


def main() -> None:
    copy_context().run(_main)  # The wording ends with the command.


def _main() -> None:
    # Leaving through an exception lets half-written files be removed.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    # OpenBLAS's idle threads spin, and take the cores from our own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with feedback_on_stderr():
            # On Windows, Typer would expand a pattern even if it is quoted.
            app(prog_name="tocsin", windows_expand_args=False)
    except TocsinError as error:
        complain(str(error))
    except OSError as error:
        # Or Python would fail again, loudly, on flushing the same full or closed output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        complain(f"{error.filename or 'Output'}: {error.strerror or error}.")
    except MemoryError:
        complain("Out of memory. Fit on a sample of the rows; `score` then takes any size.")
