"""Incidents as the alerts of Alertmanager's API, version 2."""

import time
from contextlib import suppress
from typing import Any

import httpx

from tocsin.watch.notify._receiver import HttpReceiver, Undelivered
from tocsin.watch.notify._silences import Labels, Silence, covering
from tocsin.watch.store import SEVERITIES, Incident, iso_time, with_labels

# Alertmanager resolves an alert that is not sent again by then, as when the watcher has died.
_LEASE_SECONDS = 3_600
_TEST_LEASE_SECONDS = 300
_BATCH = 200
_MOST_NAMED = 100
_AUTHOR = "tocsin"

Alert = dict[str, Any]


class Alertmanager(HttpReceiver):
    """An incident is one alert, also when it stands for many machines.

    Alerts are posted even if nothing can be read back, as through a proxy that allows only that.
    """

    forgets = True

    def send(self, incident: Incident, members: list[Incident]) -> None:
        alert = self._alert(incident)
        self._follow_silences([(incident, members)])
        self._post("api/v2/alerts", [alert, *self._superseded(incident, alert)])

    def repeat(self, incidents: list[tuple[Incident, list[Incident]]]) -> None:
        self._follow_silences(incidents)
        alerts, refusal = [self._alert(incident) for incident, _ in incidents], None
        for at in range(0, len(alerts), _BATCH):
            try:
                self._post("api/v2/alerts", alerts[at : at + _BATCH])
            except Undelivered as error:
                if error.down:
                    raise
                refusal = error
        if refusal:
            raise refusal

    def _alert(self, incident: Incident) -> Alert:
        annotations = {
            "summary": f"{incident.subject}: {incident.reason}",
            "description": incident.reason,
            "start": incident.to_dict()["start"],
            "machines": ", ".join(incident.machines[:_MOST_NAMED]),
        }
        # By the watcher's clock: the data's may have no zone, or lie in the past.
        lease = _LEASE_SECONDS if incident.id else _TEST_LEASE_SECONDS
        ends_at = incident.resolved_at or time.time() + lease
        return {
            "labels": self._labels(incident),
            "annotations": {name: value for name, value in annotations.items() if value},
            "startsAt": iso_time(min(incident.opened_at, ends_at)),
            "endsAt": iso_time(ends_at),
        } | ({"generatorURL": link} if (link := self._context.link(incident)) else {})

    def _labels(self, incident: Incident) -> Labels:
        written = self._context.written_labels(incident)
        ours = {
            "alertname": f"Tocsin{incident.kind.title()}" if incident.id else "TocsinTest",
            "monitor": incident.monitor,
            "machine": incident.machine or "",
            "incident": incident.id,
            "severity": written.get("severity", incident.severity),  # The user's routes rely on it.
        }
        labels = with_labels(ours, incident.labels | written)
        return {name: value for name, value in labels.items() if value}

    def _superseded(self, incident: Incident, alert: Alert) -> list[Alert]:
        """Labels identify an alert, so a new severity makes a new one. This ends the old."""
        higher = SEVERITIES[SEVERITIES.index(incident.severity) + 1 :] if incident.is_open else ()
        ends_at = iso_time(time.time())
        return [
            alert | {"labels": old["labels"], "endsAt": ends_at}
            for old in self._read("api/v2/alerts", filter=f'incident="{incident.id}"')
            if incident.id
            and old["labels"] != alert["labels"]
            # A second watcher on the same source may be a round ahead.
            and old["labels"].get("severity") not in higher
        ]

    def _follow_silences(self, incidents: list[tuple[Incident, list[Incident]]]) -> None:
        """Silence each group for as long as all its open members are silenced.

        A group's alert lacks the labels in which its members differ, so their silences miss it.
        """
        groups = [(group, members) for group, members in incidents if members and group.is_open]
        silences = Silence.active(self._read("api/v2/silences")) if groups else []
        users = [silence for silence in silences if silence.author != _AUTHOR]
        for group, members in groups if silences else ():
            identity = {"incident": group.id}
            made = [s for s in silences if s.author == _AUTHOR and s.matches(identity)]
            until = covering(users, (self._labels(each) for each in members if each.is_open))
            with suppress(httpx.HTTPError):
                if until is None:
                    for silence in made:
                        self._client.delete(f"api/v2/silence/{silence.id}")
                elif not any(silence.ends >= until for silence in made):
                    self._client.post("api/v2/silences", json=_silence(group, until))

    def _read(self, path: str, **query: str) -> list[dict[str, Any]]:
        with suppress(httpx.HTTPError, ValueError):
            found = self._client.get(path, params=query).raise_for_status().json()
            return found if isinstance(found, list) else []
        return []


def _silence(group: Incident, until: float) -> dict[str, Any]:
    return {
        "matchers": [{"name": "incident", "value": group.id, "isRegex": False}],
        "startsAt": iso_time(time.time()),
        "endsAt": iso_time(until),
        "createdBy": _AUTHOR,
        "comment": "Every machine of this incident is silenced.",
    }
