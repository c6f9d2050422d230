"""The console's pages, each drawn from the store when it is asked for."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tocsin import __version__
from tocsin._feedback import counted
from tocsin.deploy.http import Refusal
from tocsin.report.charts import MOST_LANES
from tocsin.report.layout import short_names, shortened
from tocsin.watch.console._charts import Charts
from tocsin.watch.console._health import Health
from tocsin.watch.console._movers import movers
from tocsin.watch.console._planning import PlanningForm
from tocsin.watch.console._status import Statuses
from tocsin.watch.store import SEVERITIES, Incident, Store, plain_span, plain_time

_PAGE_ROWS = 100
_RECENT_INCIDENTS = 15

_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("tocsin.watch.console"), PackageLoader("tocsin.report")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "counted": counted,
    "version": __version__,
    "page_rows": _PAGE_ROWS,
    "most_lanes": MOST_LANES,
}
_TEMPLATES.filters |= {
    "ago": lambda moment: "never" if moment is None else f"{plain_span(time.time() - moment)} ago",
    "brief": shortened,
    "number": "{:,}".format,
    "short_names": short_names,
    "span": plain_span,
    "time": plain_time,
}


def render(template: str, root: str = "", **values: Any) -> str:
    """`root` leads to the first page. Links are relative, so a proxy may add a path before them."""
    return _TEMPLATES.get_template(template).render(root=root, now=time.time(), **values)


@dataclass(frozen=True)
class Pages:
    """Every form carries `form_key`, which no other site can read."""

    health: Health
    statuses: Statuses
    form_key: str

    def overview(self, store: Store) -> str:
        monitors = self.statuses.all(store)
        return render(
            "overview.html",
            monitors=monitors,
            incidents=sorted(store.open_pages(), key=_urgency),
            resolved=store.resolved_incidents(None, _RECENT_INCIDENTS),
            counts=sum((monitor.counts for monitor in monitors), Counter[str]()),
            refused=self.health.settings,
            receivers=self.health.receivers.copy(),
            undelivered=store.undelivered(),
        )

    def monitor(self, store: Store, name: str, find: str, state: str, page: int) -> str:
        if (feed := store.feeds().get(name)) is None:
            raise Refusal(404, f"There is no monitor {name!r}.")
        monitor, part = self.statuses.of(store, feed), find.strip().casefold()
        found = [
            machine
            for machine in monitor.machines
            if state in ("", machine.state) and part in machine.name.casefold()
        ]
        return render(
            "monitor.html", monitor=monitor, found=found, find=find.strip(), state=state, page=page,
            incidents=sorted(store.open_pages(name), key=_urgency),
            resolved=store.resolved_incidents(name, _PAGE_ROWS),
        )  # fmt: skip

    def machine(self, store: Store, machine_id: int, page: int) -> str:
        if (machine := store.machine(machine_id)) is None:
            raise Refusal(404, "There is no such machine. It may have expired.")
        feed, incidents = store.feeds()[machine.monitor], store.incidents_of(machine.id)
        current = [incident for incident in incidents if incident.is_open]
        return render(
            "machine.html", "../", machine=machine, current=current, page=page,
            status=self.statuses.of_machine(store, feed, machine),
            resolved=[incident for incident in incidents if not incident.is_open],
            chart=Charts(store, self.health.watched).of_machine(machine, incidents, page),
        )  # fmt: skip

    def incident(self, store: Store, incident_id: str) -> str:
        incident, charts = find_incident(store, incident_id), Charts(store, self.health.watched)
        members = store.members(incident.id)
        places = dict.fromkeys((each.monitor, each.machine_id) for each in incident.suspects)
        ranks = {place: rank for rank, place in enumerate(places)}
        members.sort(key=lambda each: ranks.get((each.monitor, each.machine_id), len(ranks)))
        moved, searched = movers(store, incident) if incident.kind != "forecast" else ([], 0)
        lanes = [("", mover.machine.id, mover.column) for mover in moved]
        return render(
            "incident.html", "../", incident=incident, form_key=self.form_key,
            machine=store.machine(incident.machine_id), chart=charts.of_incident(incident),
            suspects=members[:MOST_LANES], others=members[MOST_LANES:],
            movers=moved, searched=searched, movers_chart=charts.side_by_side(incident, lanes),
        )  # fmt: skip

    def planned(self, store: Store, form: PlanningForm, mistake: str = "") -> str:
        return render(
            "planned.html", form=form, mistake=mistake, form_key=self.form_key,
            monitors=list(self.health.monitors),
            planned=sorted(store.planned(), key=lambda work: (bool(work.repeat), work.start))[::-1],
        )  # fmt: skip


def find_incident(store: Store, incident_id: str) -> Incident:
    if (incident := store.incident(incident_id)) is None:
        raise Refusal(404, f"There is no incident {incident_id!r}. It may have expired.")
    return incident


def _urgency(incident: Incident) -> tuple[bool, int, float]:
    return incident.acknowledged, -SEVERITIES.index(incident.severity), -incident.opened_at
