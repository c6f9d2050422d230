"""Put new incidents in the outbox. Those that start together across a fleet go as one."""

import time
from collections.abc import Collection
from dataclasses import replace

from tocsin.watch.store import Incident, Machine, Store, stable_id

_TOGETHER_STEPS = 5
_FEWEST = 3
_WEEK = 604_800


def announce(
    store: Store, monitor: str, fleet: Collection[Machine], receivers: list[str], wait: float
) -> list[Incident]:
    """Returns what was posted. In a fleet, incidents first `wait` for others to join them."""
    waiting = store.unannounced(monitor)
    ripe = time.time() - (wait if len(fleet) >= _FEWEST else 0)
    if not any(incident.opened_at <= ripe for incident in waiting):
        return []
    steps = sorted(machine.step for machine in fleet if machine.step) or [0.0]
    step = steps[len(steps) // 2]
    posted: list[Incident] = []
    grouped: set[str] = set()
    with store.transaction():
        for incident in waiting:
            if incident.id in grouped or incident.opened_at > ripe:
                continue
            leader, members = _group(store, incident, step, len(fleet))
            grouped.update(member.id for member in members)
            if not leader.announced:
                leader.announced = True
                posted.append(replace(leader, resolved_at=None))
                posted += [] if leader.is_open else [leader]
            store.put_incidents([leader, *members])
        store.post(posted, receivers)
    return posted


def _group(
    store: Store, incident: Incident, step: float, fleet_size: int
) -> tuple[Incident, list[Incident]]:
    """The incident that speaks for this one, which may be itself, and any that now join it."""
    if incident.machine_id is None:
        return incident, []
    window, start = _TOGETHER_STEPS * step, incident.start
    near = store.starting_between(incident.monitor, start - window, start + window)
    near = [own for own in near if own.kind == incident.kind]
    peers = [own for own in near if own.machine_id is not None and own.part_of is None]
    # One that is over, or that a person has judged, would hide a newcomer.
    groups = (own for own in near if own.machines and own.is_open and not own.verdict)
    if group := next(groups, None):
        peers = [own for own in peers if abs(own.start - group.start) <= window]
    elif any(_no_coincidence(peers, start, reach, fleet_size) for reach in (window, step / 2)):
        group = _new_group(incident, peers)
    else:
        return incident, []
    group.machines = sorted({*group.machines, *(own.machine or "" for own in peers)})
    return group, [replace(own, part_of=group.id) for own in peers]


def _no_coincidence(peers: list[Incident], start: float, reach: float, fleet_size: int) -> bool:
    """Whether more start within `reach` than would by chance, at one false incident a week each."""
    machines = {own.machine_id for own in peers if abs(own.start - start) <= reach}
    by_chance = fleet_size * 2 * reach / _WEEK
    allowance = min(int(by_chance + 3 * by_chance**0.5), fleet_size // 4)
    return len(machines) >= _FEWEST + allowance


def _new_group(first: Incident, members: list[Incident]) -> Incident:
    worst = max(members, key=lambda own: own.score or 0)
    shared = set.intersection(*(set(own.labels.items()) for own in members))
    return replace(
        worst,
        id=stable_id("fleet", first.id),
        machine_id=None,
        machine=None,
        labels=dict(sorted(shared)),
        start=members[0].start,
        last=max(own.last for own in members),
        reason=f"Several machines at once, such as {worst.machine}: {worst.reason}",
        alarms=0,
        announced=False,
        acknowledged=False,
        verdict=None,
        resolved_at=None if any(own.is_open for own in members) else time.time(),
    )
