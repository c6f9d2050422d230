"""Group the new incidents of all monitors, and put in the outbox what people need to know."""

import math
import time
from dataclasses import replace

from tocsin.watch.incidents._grouping import TOGETHER_STEPS, clusters, summed_up, window_of
from tocsin.watch.incidents._states import move
from tocsin.watch.settings import WatchSettings
from tocsin.watch.store import SEVERITIES, Incident, Store, stable_id

# While a monitor reads a backlog, its incidents wait this long for others that began with them.
_BACKLOG_WAIT_SECONDS = 60
# An open group's figures and suspects are kept this fresh, unless it has too many members.
_REVISIT_SECONDS, _MOST_REVISITED = 15, 1_000
_PAGING = ("firing", "acknowledged")


class Dispatcher:
    """A watcher has one. `receivers` are the names that messages are addressed to."""

    def __init__(self, store: Store, settings: WatchSettings, receivers: list[str]) -> None:
        self._store, self._receivers = store, receivers
        self._revisited_at = self._resting_until = 0.0
        self._waits = {monitor.name: monitor.group_wait for monitor in settings.monitor}
        self._depends: dict[str, list[str]] = {}
        for monitor in settings.monitor:
            for caller, called in monitor.depends.items():
                self._depends.setdefault(caller, []).extend(called)
                self._depends |= {name: [] for name in called if name not in self._depends}

    def run(self, *, patient: bool = True) -> list[Incident]:
        """Returns what was posted. If not `patient`, no incident waits for others to join it."""
        store, now = self._store, time.time()
        revisit = not 0 <= now - self._revisited_at < _REVISIT_SECONDS
        if (patient and time.monotonic() < self._resting_until) or not (
            revisit or store.any_moved()
        ):
            return []
        begun = time.monotonic()
        with store.transaction():
            if revisit:
                store.revisit_groups(_MOST_REVISITED)
                self._revisited_at = now
            moved, ledgers = store.moved_incidents(), store.ledgers()
            new = {each.key: each for each in moved if _is_new(each)}
            ripe = {
                key
                for key, incident in new.items()
                if not patient or self._is_ripe(incident, ledgers.get(incident.monitor, {}), now)
            }
            joined = self._group(list(new.values()), ripe) if ripe else {}
            due = [joined.pop(each.key, each) for each in moved] + list(joined.values())
            due = [e for e in due if e.key not in new or e.key in ripe or e.part_of]
            posted = self._dispatch(due, now)
            store.post(posted, self._receivers)
        # While thousands wait, the monitors must still get their turn at the store.
        self._resting_until = 2 * time.monotonic() - begun
        return posted

    def _is_ripe(self, incident: Incident, ledger: dict[str, bool], now: float) -> bool:
        waited = now - incident.opened_at
        if ledger.get("behind"):  # What is open in an old backlog may be over further on.
            return not incident.backlog and waited >= _BACKLOG_WAIT_SECONDS
        if incident.backlog and not ledger.get("caught_up"):
            return waited >= _BACKLOG_WAIT_SECONDS
        alone = len(self._waits) == 1 and incident.ties.get("monitor", 1) == 1
        return alone or not 0 <= waited < self._waits.get(incident.monitor, 0)

    def _group(self, new: list[Incident], ripe: set[str]) -> dict[str, Incident]:
        """Returns those that became members, by key.

        Only an open incident that nobody has answered takes in others, or they would be hidden.
        """
        store, joined = self._store, {}
        reach = TOGETHER_STEPS * max(window_of([incident]) for incident in new)
        reach = math.inf if any(each.peers and each.from_birth for each in new) else reach
        sent = {each.id: each for each in store.firing_since(new[0].start - reach)}
        known = [m for e in sent.values() for m in (store.members(e.id) if e.parts else [e])]
        unanswered = [each for each in new if not each.acknowledged]
        for cluster in clusters([*known, *unanswered], self._depends):
            if not any(incident.key in ripe for incident in cluster):
                continue
            earlier = [sent[id] for each in cluster if (id := each.part_of or each.id) in sent]
            group = next((each for each in earlier if each.parts), None)
            group = group or self._new_group((earlier or cluster)[0])
            for incident in cluster:
                if incident.part_of is None:
                    incident.part_of, joined[incident.key] = group.id, incident
        return joined

    def _new_group(self, first: Incident) -> Incident:
        """If the first member was sent, the group goes on under its id, as the same page."""
        key = stable_id("group", first.key)
        group = Incident(
            key, first.monitor, first.kind, first.start, first.last, first.reason, first.opened_at,
            first.zoned, severity=first.severity, key=key, step=first.step, parts=1,
        )  # fmt: skip
        if first.sent is not None:
            group.id, group.pages, group.sent = first.id, first.pages, first.sent
            group.escalations = first.escalations
            first.id, first.pages, first.sent = key, 0, None
            self._store.mark_dispatched([first])
        self._store.put_incidents([group])
        self._store.mark_dispatched([group])
        return group

    def _dispatch(self, due: list[Incident], now: float) -> list[Incident]:
        store, posted = self._store, []
        groups: dict[str, list[Incident]] = {each.id: [] for each in due if each.parts}
        for incident in (each for each in due if not each.parts):
            if incident.part_of is None:
                posted += _messages(incident)
                continue
            worse = incident.sent is not None and incident.escalations > incident.sent
            groups.setdefault(incident.part_of, []).extend([incident] if worse else [])
            if incident.pages and incident.sent is not None and not incident.is_open:
                posted += _messages(incident)  # It was sent before it joined.
            incident.sent = incident.escalations if incident.is_open else None
        store.mark_dispatched(due)
        for id, worse_members in groups.items():
            if (group := store.incident(id)) and (members := store.members(id)):
                group = self._follow_members(group, members, worse_members, now)
                posted += _messages(group)
                store.put_incidents([group])
                store.mark_dispatched([group])
        return posted

    def _follow_members(
        self, before: Incident, members: list[Incident], worse: list[Incident], now: float
    ) -> Incident:
        group = summed_up(before, members, self._depends)
        if not any(member.is_open for member in members):
            move(group, "normal" if any(m.state == "accepted" for m in members) else "clear", now)
            return group
        move(group, "undo", now)
        if group.acknowledged:
            move(group, "acknowledge", now)
        graver = SEVERITIES.index(group.severity) > SEVERITIES.index(before.severity)
        # While one page is unanswered, only another kind of fault is worth a second.
        known = {(suspect.monitor, suspect.column) for suspect in before.ranked}
        news = [
            m for m in worse if group.acknowledged or (m.monitor, m.suspects[0].column) not in known
        ]
        if group.sent is not None and (graver or news):
            move(group, "worsen", now)
            self._store.withdraw_acknowledgements([group.key])
            if news:
                where = news[0].machine or news[0].monitor
                group.reason = (
                    f"{where} has got worse: {news[0].reason.rstrip('.')}. {group.reason}"
                )
        return group


def _is_new(incident: Incident) -> bool:
    """Whether it has fired, and has been neither sent nor grouped."""
    fired = incident.state in _PAGING or (incident.state == "resolved" and not incident.verdict)
    return fired and not (
        incident.pages or incident.part_of or incident.parts or incident.note is not None
    )


def _messages(incident: Incident) -> list[Incident]:
    """What receivers must be told to know its state. It is then marked as sent."""
    paging, messages = incident.state in _PAGING, []
    missed = not (paging or incident.pages or incident.backlog or incident.verdict)
    missed = missed and incident.state == "resolved" and incident.note is None
    if missed or (paging and (incident.sent is None or incident.escalations > incident.sent)):
        incident.pages, incident.sent = incident.pages + 1, incident.escalations
        messages.append(
            replace(incident, state=incident.state if paging else "firing", resolved_at=None)
        )
    if not paging and incident.sent is not None:
        incident.sent = None
        messages.append(replace(incident))
    return messages
