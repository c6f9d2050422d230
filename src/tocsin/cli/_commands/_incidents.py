from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tocsin.cli._output import show


def incidents(
    file: Annotated[Path, Argument(metavar="FILE", help="The file that `tocsin watch` runs on.")],
    *,
    only_open: Annotated[bool, Option("--open", help="List only those that are open.")] = False,
    acknowledge: Annotated[
        list[str] | None, Option(metavar="ID", help="Say that someone is on it. Repeatable.")
    ] = None,
    normal: Annotated[
        list[str] | None, Option(metavar="ID", help="Say that this was normal. Repeatable.")
    ] = None,
    fault: Annotated[
        list[str] | None, Option(metavar="ID", help="Say that this was a fault. Repeatable.")
    ] = None,
    undo: Annotated[
        list[str] | None, Option(metavar="ID", help="Take back its answers. Repeatable.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a list of JSON objects.")] = False,
) -> None:
    """List the watcher's incidents, oldest first, or answer some.

    It works while the watcher runs, and while it does not. Example: tocsin incidents watch.toml
    """
    from tocsin.watch.store import Answer, answer_incidents, incident_table, list_incidents
    from tocsin.watch.toml import state_folder

    given: dict[Answer, list[str] | None]
    given = {"undo": undo, "acknowledge": acknowledge, "normal": normal, "fault": fault}
    if answers := [(id, answer) for answer, ids in given.items() for id in ids or ()]:
        found = answer_incidents(state_folder(file), answers)
    else:
        found = list_incidents(state_folder(file), only_open=only_open)
    show(incident_table(found), [incident.to_dict() for incident in found], as_json=as_json)
