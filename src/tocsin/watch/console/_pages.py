"""The console's pages, each drawn from the store when it is asked for."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tocsin import __version__
from tocsin._feedback import counted
from tocsin.deploy.http import Refusal
from tocsin.report.layout import shortened
from tocsin.watch.console._chart import readings_chart
from tocsin.watch.console._status import MachineStatus, MonitorStatus, monitor_statuses
from tocsin.watch.store import CONTEXT_STEPS, Incident, Machine, Store, plain_span, plain_time

_PAGE_ROWS = 100
_RECENT_INCIDENTS = 15
_RECENT_STEPS = 600
_MOST_CHARTED = 6

_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("tocsin.watch.console"), PackageLoader("tocsin.report")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"counted": counted, "version": __version__, "page_rows": _PAGE_ROWS}
_TEMPLATES.filters |= {
    "ago": lambda moment: "never" if moment is None else f"{plain_span(time.time() - moment)} ago",
    "brief": shortened,
    "span": plain_span,
    "time": plain_time,
}


def render(template: str, root: str = "", **values: Any) -> str:
    """`root` leads to the first page. Links are relative, so a proxy may add a path before them."""
    return _TEMPLATES.get_template(template).render(root=root, now=time.time(), **values)


def overview_page(store: Store, receivers: Mapping[str, str | None]) -> str:
    monitors = monitor_statuses(store)
    incidents = [own for monitor in monitors for own in monitor.incidents if not own.part_of]
    return render(
        "overview.html",
        monitors=monitors,
        incidents=sorted(incidents, key=lambda own: (own.acknowledged, -own.opened_at)),
        resolved=store.resolved_incidents(None, _RECENT_INCIDENTS),
        counts=sum((monitor.counts for monitor in monitors), Counter[str]()),
        receivers=receivers,
        undelivered=store.undelivered(),
    )


def monitor_page(store: Store, name: str, find: str, page: int) -> str:
    if (feed := store.feeds().get(name)) is None:
        raise Refusal(404, f"There is no monitor {name!r}.")
    monitor = MonitorStatus.read(store, feed)
    found = [own for own in monitor.machines if find.casefold() in own.name.casefold()]
    resolved = store.resolved_incidents(name, _PAGE_ROWS)
    return render(
        "monitor.html", monitor=monitor, found=found, find=find, page=page, resolved=resolved
    )


def machine_page(store: Store, machine_id: int) -> str:
    if (machine := store.machine(machine_id)) is None:
        raise Refusal(404, "There is no such machine. It may have expired.")
    incidents = store.incidents_of(machine.id)
    status = MachineStatus(machine, [own for own in incidents if own.is_open])
    end = max(machine.recent)
    start = min(machine.recent) - _RECENT_STEPS * (machine.step or 60)
    blamed = [name for own in status.incidents for name in own.columns]
    columns = list(dict.fromkeys([*blamed, *machine.band]))[:_MOST_CHARTED]
    shaded = [own for own in incidents if own.kind == "anomaly" and own.last >= start]
    figure = _figure(store, machine, (start, end), columns, shaded)
    return render("machine.html", "../", status=status, incidents=incidents, figure=figure)


def incident_page(store: Store, incident_id: str, form_key: str) -> str:
    if (incident := store.incident(incident_id)) is None:
        raise Refusal(404, f"There is no incident {incident_id!r}. It may have expired.")
    members = store.members(incident.id)
    shown, figure = max(members, key=lambda own: own.score or 0, default=incident), None
    if machine := store.machine(shown.machine_id):
        context = CONTEXT_STEPS * (machine.step or 60)
        stretch = store.onset(shown) - context, shown.last + context
        columns = (shown.columns or list(machine.band))[:_MOST_CHARTED]
        figure = _figure(store, machine, stretch, columns, [shown])
    return render(
        "incident.html", "../", incident=incident, members=members, machine=machine,
        figure=figure, form_key=form_key,
    )  # fmt: skip


def _figure(
    store: Store,
    machine: Machine,
    stretch: tuple[float, float],
    columns: list[str],
    shaded: list[Incident],
) -> dict[str, Any] | None:
    if not (readings := store.readings(machine.id, *stretch)):
        return None
    feed = store.feeds()[machine.monitor]
    others = [name for name in feed.columns if name != feed.clock][:_MOST_CHARTED]
    text, height = readings_chart(feed, machine, readings, columns or others, shaded)
    return {"json": text, "height": height, "zoned": feed.zoned}
