"""What each kind of receiver is sent."""

import time
from typing import Any

import httpx

from tocsin.errors import TocsinError
from tocsin.watch.store import Incident, iso_time

_TIMEOUT_SECONDS = 10
# Alertmanager resolves an alert that is not sent again by then, as when the watcher has died.
_LEASE_SECONDS = 3_600
_MOST_NAMED = 100
_ALERT_NAMES = {"anomaly": "TocsinAnomaly", "change": "TocsinChange", "silence": "TocsinSilence"}


class Undelivered(TocsinError):
    """`answered` tells a receiver that refuses this message from one that is down."""

    def __init__(self, message: str, *, answered: bool) -> None:
        super().__init__(message)
        self.answered = answered


class Receiver:
    """It goes by its `name` in the store and in messages, since a URL may hold a secret."""

    # Whether it forgets what is not said again, so that open incidents must be repeated.
    forgets = False

    def __init__(self, name: str, url: str, headers: dict[str, str], console: str | None) -> None:
        self.name, self._url, self._console = name, url, console
        self._client = httpx.Client(headers=headers, timeout=_TIMEOUT_SECONDS)

    def send(self, incidents: list[Incident]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._client.close()

    def _link(self, incident: Incident) -> str | None:
        return self._console and f"{self._console.rstrip('/')}/incidents/{incident.id}"

    def _post(self, url: str, body: Any) -> None:
        try:
            with self._client.stream("POST", url, json=body) as response:
                status = response.status_code
        except httpx.HTTPError as error:
            raise Undelivered(f"It cannot be reached: {error}.", answered=False) from error
        if not response.is_success:
            overloaded = status in (429, 502, 503, 504)
            raise Undelivered(f"It answered with HTTP {status}.", answered=not overloaded)


class Webhook(Receiver):
    def send(self, incidents: list[Incident]) -> None:
        for incident in incidents:
            self._post(self._url, incident.to_dict() | {"url": self._link(incident)})


class Alertmanager(Receiver):
    forgets = True

    def send(self, incidents: list[Incident]) -> None:
        self._post(f"{self._url.rstrip('/')}/api/v2/alerts", list(map(self._alert, incidents)))

    def _alert(self, incident: Incident) -> dict[str, Any]:
        """Labels identify an alert, so nothing that changes during an incident is among them."""
        labels = incident.labels | {
            "alertname": _ALERT_NAMES[incident.kind],
            "monitor": incident.monitor,
            "machine": incident.machine,
            "incident": incident.id,
        }
        annotations = {
            "summary": f"{incident.subject}: {incident.reason}",
            "description": incident.reason,
            "start": incident.to_dict()["start"],
            "machines": ", ".join(incident.machines[:_MOST_NAMED]),
        }
        # By the watcher's clock: the data's may have no zone, or lie in the past.
        ends_at = incident.resolved_at or time.time() + _LEASE_SECONDS
        return {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {name: value for name, value in annotations.items() if value},
            "startsAt": iso_time(min(incident.opened_at, ends_at)),
            "endsAt": iso_time(ends_at),
        } | ({"generatorURL": link} if (link := self._link(incident)) else {})
