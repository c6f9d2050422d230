"""Find the incidents that have one cause, and sum them up as a group.

Incidents are tied by what they share: a machine, a label, a dependency, a source or a monitor.
Those with a tie belong together if more of them start together than would by chance.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from tocsin._feedback import counted
from tocsin.diagnosis import Departure, rank
from tocsin.watch.settings import MonitorSettings
from tocsin.watch.store import SEVERITIES, Incident, Suspect, stable_id

Callees = Mapping[str, Sequence[str]]

TOGETHER_STEPS = 5
# The step of a feed that has none yet.
_USUAL_STEP = 60.0
_WEEK = 604_800
_MOST_SUSPECTS = 100
_MONITOR = "monitor"


def ties_of(
    incident: Incident, settings: MonitorSettings, fleet: int, labels: Counter[tuple[str, str]]
) -> dict[str, int]:
    """Each with how many of the `fleet`'s machines have it. `labels` counts theirs."""
    fleet = max(fleet, 1)
    ties = {
        f"label {name}={value}": labels[name, value] or fleet
        for name, value in incident.labels.items()
    }
    if incident.machine_id is None:
        address = getattr(settings.source, settings.source.kind)
        return dict.fromkeys([*ties, f"source {stable_id(address)}"], 1)
    for name in filter(None, (incident.machine, incident.labels.get("instance"))):
        # A host's exporters differ in their ports.
        host = re.sub(r":\d+$", "", name).casefold()
        ties[f"machine {name.casefold() if host in ('localhost', '127.0.0.1') else host}"] = 1
    return ties | {_MONITOR: fleet}


def clusters(incidents: list[Incident], depends: Callees) -> list[list[Incident]]:
    """The sets of two or more that belong together."""
    tied: dict[tuple[str, bool], list[tuple[Incident, int]]] = defaultdict(list)
    for incident in sorted(incidents, key=lambda each: each.start):
        for tie, count in _ties(incident, depends).items():
            tied[tie, incident.kind == "forecast"].append((incident, count))
    by_key = {incident.key: incident for incident in incidents}
    sets = DisjointSet(by_key)
    for (tie, _), sharing in tied.items():
        for first, *others in _coinciding(tie, sharing) if len(sharing) > 1 else ():
            for other in others:
                sets.merge(first.key, other.key)
    # A new member with its group's fault goes on with that fault, however long ago it began.
    afflicted: dict[tuple[str, ...], Incident] = {}
    for incident in sorted(incidents, key=lambda each: each.start):
        if incident.peers:
            fault = incident.monitor, incident.peers, incident.topic, *incident.columns[:1]
            if incident.from_birth and fault in afflicted:
                sets.merge(afflicted[fault].key, incident.key)
            if incident.is_open:
                afflicted.setdefault(fault, incident)
    return [
        sorted((by_key[key] for key in keys), key=lambda each: (each.start, each.key))
        for keys in sets.subsets()
        if len(keys) > 1
    ]


def window_of(incidents: Sequence[Incident]) -> float:
    """How far apart starts may be. A slower feed notices up to one of its steps later."""
    steps = [incident.step or _USUAL_STEP for incident in incidents]
    return max(TOGETHER_STEPS * min(steps), max(steps))


def _ties(incident: Incident, depends: Callees) -> dict[str, int]:
    ties = dict(incident.ties)
    if fleet := ties.pop(_MONITOR, 0):
        ties[f"{_MONITOR} {incident.kind == 'silence'} {incident.monitor}"] = fleet
    pending = [node] if (node := _node(incident, depends)) else []
    while pending:
        if (tie := f"needs {(name := pending.pop())}") not in ties:
            ties[tie] = 1
            pending += depends.get(name, ())
    return ties


def _node(incident: Incident, depends: Callees) -> str | None:
    """The name that `depends` knows it by: its machine's, a label's value, or its monitor's."""
    names = (incident.machine, *incident.labels.values(), incident.monitor)
    return next((name for name in names if name in depends), None)


def _coinciding(tie: str, sharing: list[tuple[Incident, int]]) -> Iterator[list[Incident]]:
    """Runs among those that share a tie, which are in order of their starts."""
    incidents = [incident for incident, _ in sharing]
    counts = {incident.monitor: count for incident, count in sharing}
    population, window, at = sum(counts.values()), window_of(incidents), 0
    starts = [incident.start for incident in incidents]
    while at < len(incidents):
        taken = 1
        # In a large fleet, a few in one step may be telling where a few in five steps are not.
        for reach in (window, window / TOGETHER_STEPS / 2):
            run = incidents[at : bisect_right(starts, starts[at] + reach)]
            if _is_no_coincidence(tie, run, population, reach):
                yield run
                taken = len(run)
                break
        at += taken


def _is_no_coincidence(tie: str, run: list[Incident], population: int, reach: float) -> bool:
    """Chance gives each machine about one false incident a week."""
    if tie.startswith("machine "):
        return len(run) > 1
    first = run[0]
    # What all of a monitor's machines share says no more than that they share the monitor.
    common = first.ties.get(tie, 0) >= first.ties.get(_MONITOR, math.inf)
    weak = tie.startswith(_MONITOR) or (common and all(e.monitor == first.monitor for e in run))
    by_chance = population * 2 * reach / _WEEK
    allowance = min(int(by_chance + 3 * by_chance**0.5), population // 4)
    return len({(each.monitor, each.machine_id) for each in run}) >= 2 + weak + allowance


def summed_up(group: Incident, members: list[Incident], depends: Callees) -> Incident:
    """The group as its members now are. Its state is the dispatcher's to move."""
    suspects = _suspects(members, depends)
    first = suspects[0][1]
    names = sorted({member.machine for member in members if member.machine})
    where = " in ".join(filter(None, (first.machine, first.monitor)))
    monitors = {member.monitor for member in members}
    others = counted(len(members) - 1, "other incident")
    across = f", in {len(monitors)} monitors" if len(monitors) > 1 else ""
    shared = set.intersection(*(set(member.labels.items()) for member in members))
    return replace(
        group,
        monitor=first.monitor,
        kind=first.kind,
        start=min(member.start for member in members),
        last=max(member.last for member in members),
        reason=f"{where} is the likeliest cause: {first.reason.rstrip('.')}. "
        f"It began with {others}{across}.",
        severity=max((each.severity for each in (group, *members)), key=SEVERITIES.index),
        machine=names[0] if {member.machine for member in members} == {*names[:1]} else None,
        machines=names,
        labels=dict(sorted(shared)),
        columns=first.columns,
        score=max((member.score for member in members if member.score), default=None),
        alarms=sum(member.alarms for member in members),
        backlog=all(member.backlog for member in members),
        parts=len(members),
        ranked=[suspect for suspect, _ in suspects[:_MOST_SUSPECTS]],
    )


def _suspects(members: list[Incident], depends: Callees) -> list[tuple[Suspect, Incident]]:
    """Each member's leading column, likeliest first."""
    suspects = [member.suspects[0] for member in members]
    departures = [
        Departure(
            _node(member, depends) or member.machine or member.monitor,
            f"{member.monitor} {suspect.column}",
            max((extent.size for extent in member.extents), default=0.0) or math.inf,
            member.start,
        )
        for member, suspect in zip(members, suspects, strict=True)
    ]
    step = min(member.step or _USUAL_STEP for member in members)
    return [(suspects[each.index], members[each.index]) for each in rank(departures, depends, step)]
