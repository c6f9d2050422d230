"""Incidents as the alerts of Alertmanager's API, version 2."""

import time
from collections import defaultdict
from contextlib import suppress
from typing import Any

import httpx

from tocsin.watch.notify._receiver import HttpReceiver, Undelivered
from tocsin.watch.notify._silences import Labels, Silence, covering, new_silence
from tocsin.watch.store import Incident, iso_time, with_labels

# Alertmanager resolves an alert that is not sent again by then, as when the watcher has died.
_LEASE_SECONDS = 3_600
_TEST_LEASE_SECONDS = 300
_BATCH = 200
_MOST_NAMED = 100

Alert = dict[str, Any]


class Alertmanager(HttpReceiver):
    """An incident is one alert for each set of the file's labels, however many machines it has.

    Alerts are posted even if nothing can be read back, as through a proxy that allows only that.
    """

    forgets = True

    def send(self, incident: Incident, members: list[Incident]) -> None:
        self._update([(incident, members)], f'incident="{incident.id}"')

    def repeat(self, incidents: list[tuple[Incident, list[Incident]]]) -> None:
        if incidents:
            self._update(incidents, 'incident!=""')

    def _update(self, incidents: list[tuple[Incident, list[Incident]]], matcher: str) -> None:
        held: dict[str, list[Labels]] = defaultdict(list)
        for alert in self._read("api/v2/alerts", filter=matcher):
            if id := alert["labels"].get("incident"):
                held[id].append(alert["labels"])
        grouped = any(members for _, members in incidents)
        silences = Silence.active(self._read("api/v2/silences") if grouped else [])
        alerts = [
            alert
            for incident, members in incidents
            for alert in self._alerts(incident, members, held[incident.id], silences)
        ]
        refusal = None
        for at in range(0, len(alerts), _BATCH):
            try:
                self._post("api/v2/alerts", alerts[at : at + _BATCH])
            except Undelivered as error:
                if error.down:
                    raise
                refusal = error
        if refusal:
            raise refusal

    def _alerts(
        self,
        incident: Incident,
        members: list[Incident],
        held: list[Labels],
        silences: list[Silence],
    ) -> list[Alert]:
        """Labels identify an alert, so any that is `held` under outdated labels is ended."""
        routes: dict[frozenset[tuple[str, str]], list[Incident]] = defaultdict(list)
        for member in members or [incident]:
            routes[frozenset(self._context.written_labels(member).items())].append(member)
        # Empty labels count as absent. They keep one route's silence from matching another's alert.
        blank = {name: "" for route in routes for name, _ in route}
        current = []
        for part in routes.values():
            shared = set.intersection(*({*self._labels(each, incident).items()} for each in part))
            labels = blank | dict(shared) | {"alertname": _name(incident)}
            if members:
                labels = _as_held(labels, held, silences)
                if incident.is_open:
                    waiting = [each for each in part if each.is_open] or part
                    self._silence(labels, [self._labels(m, incident) for m in waiting], silences)
            current.append({name: value for name, value in labels.items() if value})
        # A second watcher on the same source may be a round ahead.
        ahead = str(max(incident.pages, 1) + 1) if incident.is_open else ""
        stale = [old for old in held if old not in current and old.get("page", "1") != ahead]
        lease = _LEASE_SECONDS if incident.id else _TEST_LEASE_SECONDS
        # By the watcher's clock: the data's may have no zone, or lie in the past.
        ends_at = incident.resolved_at or time.time() + lease
        return [
            *(self._alert(incident, labels, ends_at) for labels in current),
            *(self._alert(incident, labels, time.time()) for labels in stale),
        ]

    def _alert(self, incident: Incident, labels: Labels, ends_at: float) -> Alert:
        annotations = {
            "summary": f"{incident.subject}: {incident.reason}",
            "description": incident.reason,
            "start": incident.to_dict()["start"],
            "machines": ", ".join(incident.machines[:_MOST_NAMED]),
        }
        return {
            "labels": labels,
            "annotations": {name: value for name, value in annotations.items() if value},
            "startsAt": iso_time(min(incident.opened_at, ends_at)),
            "endsAt": iso_time(ends_at),
        } | ({"generatorURL": link} if (link := self._context.link(incident)) else {})

    def _labels(self, member: Incident, whole: Incident) -> Labels:
        written = self._context.written_labels(member)
        ours = {
            "alertname": _name(member),
            "monitor": member.monitor,
            "machine": member.machine or "",
            "incident": whole.id,
            # Alertmanager notifies only of an alert whose labels are new.
            "page": str(whole.pages) if whole.pages > 1 else "",
            "severity": written.get("severity", whole.severity),  # The user's routes rely on it.
        }
        return with_labels(ours, member.labels | written)

    def _silence(self, labels: Labels, members: list[Labels], silences: list[Silence]) -> None:
        """Silence a group's alert for as long as all its members are silenced.

        It lacks the labels in which they differ, so their silences miss it.
        """
        made = [each for each in silences if each.is_ours and each.matches(labels)]
        until = covering([each for each in silences if not each.is_ours], members)
        with suppress(httpx.HTTPError):
            if until is None:
                for silence in made:
                    self._client.delete(f"api/v2/silence/{silence.id}")
            elif not any(silence.ends >= until for silence in made):
                self._client.post("api/v2/silences", json=new_silence(labels, until))

    def _read(self, path: str, **query: str) -> list[dict[str, Any]]:
        with suppress(httpx.HTTPError, ValueError):
            found = self._client.get(path, params=query).raise_for_status().json()
            return found if isinstance(found, list) else []
        return []


def _name(incident: Incident) -> str:
    return f"Tocsin{incident.kind.title()}" if incident.id else "TocsinTest"


def _as_held(labels: Labels, held: list[Labels], silences: list[Silence]) -> Labels:
    """A group shares fewer labels as it grows. It keeps those it had, so as not to page again.

    It gives them up if they are silenced, since that would hide the machines that joined later.
    """
    users = [each for each in silences if not each.is_ours and not each.names("incident")]
    for old in held:
        if all(old.get(name, "") == value for name, value in labels.items()) and not any(
            silence.matches(old) for silence in users
        ):
            return labels | old
    return labels
