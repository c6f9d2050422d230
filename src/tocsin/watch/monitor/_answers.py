"""Act on what a person has said of an incident."""

from tocsin.watch.monitor._fleet import Fleet
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Incident


def act_on_answers(work: Round, fleet: Fleet, judged: list[Incident]) -> None:
    """One that was normal is resolved. A fault stays open for as long as its alarms last."""
    machines = {machine.id: machine for machine in fleet.machines.values()}
    for incident in judged:
        machine, normal = machines.get(incident.machine_id or -1), incident.verdict == "normal"
        still_open = work.open_incidents.get(incident.id)
        if machine and incident.kind != "silence":
            # A change has lasted ever since it began.
            end = max(machine.recent) if incident.kind == "change" else incident.last
            fleet.teach(work, machine, work.store.onset(incident), end, normal)
        elif still_open and normal and machine:
            work.changed(machine).retired = True
        elif still_open and normal and incident.id == work.feed.silence:
            work.feed.retired = True
        if still_open and normal:
            work.resolve(still_open)
    work.taught += judged
