from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tocsin.cli._options import Json
from tocsin.cli._output import show
from tocsin.errors import TocsinError


def planned(
    file: Annotated[Path, Argument(metavar="FILE", help="The file that `tocsin watch` runs on.")],
    *,
    length: Annotated[
        str | None, Option("--for", metavar="SPAN", help="Add work of this length, such as 30m.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="TIME", help="Such as 2025-03-01T06:00. By default, now.")
    ] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="In place of --for.")] = None,
    monitor: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this monitor. Repeatable.")
    ] = None,
    machine: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this machine, or web-*, or label=value. Repeatable."),
    ] = None,
    note: Annotated[str | None, Option(metavar="TEXT", help="What the work is.")] = None,
    repeat: Annotated[str | None, Option(metavar="SPAN", help="Such as 1d or 7d.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="When the repeats stop.")] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="Of its times, such as Europe/Berlin.")
    ] = None,
    new_level: Annotated[
        bool, Option("--new-level", help="Take the level right after it as normal.")
    ] = False,
    finish: Annotated[str | None, Option(metavar="ID", help="End this work now.")] = None,
    remove: Annotated[str | None, Option(metavar="ID", help="Remove this work.")] = None,
    as_json: Json = False,
) -> None:
    """List planned work, or add some. Its rows neither page nor teach.

    It works while the watcher runs. Example: tocsin planned watch.toml --for 30m --note deploy
    """
    from tocsin._extras import require_extra

    require_extra("watch")
    from tocsin.watch.settings import planned_work
    from tocsin.watch.store import existing_store, planned_table
    from tocsin.watch.toml import state_folder

    given = {
        "start": start, "end": end, "length": length, "monitors": monitor, "machines": machine,
        "note": note, "repeat": repeat, "until": until, "timezone": timezone,
        "new_level": new_level,
    }  # fmt: skip
    if any(given.values()) + bool(finish) + bool(remove) > 1:
        raise TocsinError("Either add work, or give --finish, or give --remove.")
    work = planned_work(given) if any(given.values()) else None
    with existing_store(state_folder(file)) as store, store.transaction():
        if work:
            store.add_planned(work)
        elif finish:
            work = store.finish_planned(finish)
        elif remove:
            store.drop_planned(remove)
        listed = [work] if work else store.planned()
    show(planned_table(listed), {"planned": list(map(asdict, listed))}, as_json=as_json)
