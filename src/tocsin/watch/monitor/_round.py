"""One unit of work: all that it changes reaches the disk together, or not at all."""

import time
from dataclasses import dataclass, field

from tocsin.watch.incidents import Ledger
from tocsin.watch.store import Feed, Machine, Store, Writes


@dataclass
class Round:
    """Gathers the changes in memory, so that the store is locked only while they are written."""

    store: Store
    feed: Feed
    ledger: Ledger
    now: float = field(init=False)
    machines: dict[int, Machine] = field(default_factory=dict)
    writes: Writes = field(default_factory=Writes)

    def __post_init__(self) -> None:
        self.now = time.time()
        self.ledger.begin(self.feed, self.now)

    def changed(self, machine: Machine) -> Machine:
        self.machines[machine.id] = machine
        return machine

    def commit(self) -> None:
        with self.store.transaction():
            self.ledger.save()
            self.store.write(self.feed, self.machines.values(), self.writes)
