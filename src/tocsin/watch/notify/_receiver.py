"""What all receivers share, and the simplest one: a webhook."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import httpx

from tocsin.errors import TocsinError
from tocsin.watch.network import http_client
from tocsin.watch.settings import AppriseSettings, HttpReceiverSettings, WatchSettings
from tocsin.watch.store import SEVERITIES, Incident
from tocsin.watch.toml import Secrets

LONGEST_REASON = 300
_TIMEOUT_SECONDS = 10
# Shorter parts of a URL are words such as "hooks", and hiding them would garble a reason.
_CREDENTIAL = re.compile(r"[\w%+~-]{12,}")


class Undelivered(TocsinError):
    """`down` means that no other message would be accepted now either."""

    def __init__(self, message: str, *, down: bool = False) -> None:
        super().__init__(message)
        self.down = down


@dataclass(frozen=True)
class Context:
    """What a receiver knows of the watcher. `console` is the address that links point to."""

    settings: WatchSettings
    secrets: Secrets
    console: str | None

    def link(self, incident: Incident) -> str | None:
        page = f"incidents/{incident.id}" if incident.id else ""
        return self.console and f"{self.console.rstrip('/')}/{page}"

    def written_labels(self, incident: Incident) -> dict[str, str]:
        """Those that come from the file, with their secrets filled in. A source's stay text."""
        written = (label for monitor in self.settings.monitor for label in monitor.labels.items())
        return self.secrets.expanded(dict(incident.labels.items() & written))


class Receiver:
    # Whether it forgets what is not said again, so that open incidents must be repeated.
    forgets = False

    def __init__(self, settings: HttpReceiverSettings | AppriseSettings, context: Context) -> None:
        self._context, self._least = context, SEVERITIES.index(settings.min_severity)
        written = " ".join([settings.url, *getattr(settings, "headers", {}).values()])
        self._credentials = {*_CREDENTIAL.findall(written), *_CREDENTIAL.findall(unquote(written))}

    def wants(self, incident: Incident) -> bool:
        """Severity never falls, so a receiver that was told of an incident is told of its end."""
        return SEVERITIES.index(incident.severity) >= self._least

    def send(self, incident: Incident, members: list[Incident]) -> None:
        """`members` are the incidents that are part of it. Raises `Undelivered`."""
        raise NotImplementedError

    def repeat(self, incidents: list[tuple[Incident, list[Incident]]]) -> None:
        """Remind a receiver that `forgets` of these incidents, each with its members."""

    def close(self) -> None:
        pass

    def _quotable(self, reason: str) -> str:
        """A server's reason may echo the address or a header, and so a token."""
        for credential in sorted(self._credentials, key=len, reverse=True):
            reason = reason.replace(credential, "***")
        return " ".join(self._context.secrets.hidden(reason).split())[:LONGEST_REASON]


class HttpReceiver(Receiver):
    def __init__(self, settings: HttpReceiverSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._url = settings.url
        self._client = http_client(settings.url, settings.headers, _TIMEOUT_SECONDS)

    def close(self) -> None:
        self._client.close()

    def _post(self, url: str, body: Any) -> None:
        try:
            with self._client.stream("POST", url, json=body) as response:
                if response.is_success:
                    return
                reason = self._quotable(next(response.iter_text(4 * LONGEST_REASON), ""))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Undelivered(f"It cannot be reached: {error}.", down=True) from error
        except httpx.HTTPError as error:
            raise Undelivered(f"It did not answer: {error}.") from error
        status = response.status_code
        text = f"It answered with HTTP {status}{f': {reason}' if reason else '.'}"
        raise Undelivered(text, down=status == httpx.codes.TOO_MANY_REQUESTS)


class Webhook(HttpReceiver):
    def send(self, incident: Incident, members: list[Incident]) -> None:
        labels = incident.labels | self._context.written_labels(incident)
        link = self._context.link(incident)
        self._post(self._url, incident.to_dict() | {"labels": labels, "url": link})
