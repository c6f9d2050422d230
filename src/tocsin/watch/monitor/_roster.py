"""Which machines a monitor has: who may join, who is in which group, and who has to make room."""

from collections.abc import Callable, Iterator, Mapping

from tocsin._feedback import notice
from tocsin.model.scoring import group_key
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Machine, stable_id

MOST_MACHINES = 50_000
_DAY = 86_400.0
# Names are trimmed, so no machine's key starts like this.
_GROUP = " group "


class Roster:
    """`machines` has groups too, which take no place. `on_forget` gets the id of each that goes."""

    def __init__(self, machines: list[Machine], on_forget: Callable[[int], None]) -> None:
        self.machines = {machine.key: machine for machine in machines}
        self._groups = sum(machine.is_group for machine in machines)
        self._on_forget = on_forget

    def __iter__(self) -> Iterator[Machine]:
        return iter(self.machines.values())

    def __len__(self) -> int:
        return len(self.machines) - self._groups

    def group_of(self, machine: Machine) -> Machine | None:
        return self.machines.get(machine.group) if machine.group else None

    def members(self, group: Machine) -> list[Machine]:
        return [machine for machine in self if machine.group == group.key]

    def admitted(self, work: Round, latest: Mapping[str, float]) -> set[str]:
        """Those of these keys that are new and have a place. `latest` has each one's last time.

        A full roster first lets go of members that have left, then of machines that are long dead.
        """
        new = sorted(latest.keys() - self.machines.keys(), key=lambda key: (-latest[key], key))
        if (lacking := len(self) + len(new) - MOST_MACHINES) > 0:
            idle = (each for each in self if not (each.is_group or each.key in latest))
            dead = [each for each in idle if _is_dead(work, each, latest[new[0]])] if new else []
            dead.sort(key=lambda machine: (not machine.retired, machine.last_time or 0))
            for machine in dead[:lacking]:
                self.forget(work, machine)
        places, feed = max(0, MOST_MACHINES - len(self)), work.feed
        refused = [key for key in new[places:] if latest[key] > latest[new[0]] - _DAY]
        if refused:
            reason = f"A monitor takes {MOST_MACHINES:,}. Split the fleet, or name a `group`."
            notice(f"Machines are left out. {reason}")
            work.ledger.turned_away(len(refused), reason, latest[refused[0]])
            feed.refused_at = work.now
        elif feed.refused_at and latest and (places or work.now > feed.refused_at + _DAY):
            work.ledger.turned_away(0, "", max(latest.values()))
            feed.refused_at = None
        return set(new[:places])

    def add(self, work: Round, key: str, name: str, labels: dict[str, str]) -> Machine:
        id = int(stable_id(work.feed.monitor, key), 16)
        self.machines[key] = Machine(id, work.feed.monitor, key, name, labels, heard_at=work.now)
        return work.changed(self.machines[key])

    def join(self, work: Round, machine: Machine, column: str, value: str) -> None:
        """A machine stays in its first group, since it may have that group's model."""
        if machine.group is not None:
            return
        machine.group, machine.labels[column] = _GROUP + group_key(column, value), value
        if machine.group not in self.machines:
            self.add(work, machine.group, f"{column}={value}", {column: value}).is_group = True
            self._groups += 1

    def forget(self, work: Round, machine: Machine) -> None:
        del self.machines[machine.key]
        self._groups -= machine.is_group
        work.machines.pop(machine.id, None)
        work.writes.forgotten.append(machine)
        work.ledger.forget(machine)
        waiting = machine.rows - machine.counted + len(machine.waiting)
        work.feed.reading_counts.give_up("its machine left before it was judged", waiting)
        self._on_forget(machine.id)


def _is_dead(work: Round, machine: Machine, time: float) -> bool:
    missed = (work.feed.reached or 0) - (machine.heard or 0)
    long = max(_DAY, machine.patience or 0)
    return machine.retired or max(missed, time - (machine.last_time or time)) > long
