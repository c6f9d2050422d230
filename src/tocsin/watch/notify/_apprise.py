"""Chat, mail and pagers, through Apprise."""

import logging
import os
import ssl
from typing import Any
from urllib.parse import parse_qs

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from tocsin.watch.notify._receiver import Context, Receiver, Undelivered
from tocsin.watch.notify._wording import body, title
from tocsin.watch.settings import AppriseSettings
from tocsin.watch.store import Incident

# Each pager has its own name for the key that ties an alert's end to its start.
_ALERT_KEYS = ("dedup", "alias", "entity_id", "external_id", "thirdparty")
# Apprise logs why a server refused only among its debugging lines. Others quote the request with
# its tokens, so they must reach no handler.
_CAUSES = ("Response Details", "Socket Exception")
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("apprise").propagate = False


class AppriseService(Receiver):
    """Text is declared as plain, so Apprise escapes it for a service that reads markup."""

    def __init__(self, settings: AppriseSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._given = parse_qs(settings.url.partition("?")[2]).keys()
        service = _service(settings.url)
        if hasattr(service, "alias"):
            # Opsgenie and Jira close an alert by an id of theirs, which Apprise must remember.
            # Other services would store access tokens here.
            folder = str(context.settings.state / "apprise")
            service = _service(settings.url, storage_path=folder, storage_mode="flush")
        actions = service.template_args.get("action", {}).get("values", ())
        if "map" in actions and "action" not in self._given:
            service.action = "map"  # Otherwise the news of an end would open another alert.
        system = ssl.get_default_verify_paths().cafile
        if system and service.verify_certificate and "REQUESTS_CA_BUNDLE" not in os.environ:
            service.verify_certificate = system
        self._service = service

    def send(self, incident: Incident, members: list[Incident]) -> None:
        link = self._context.link(incident)
        fields = dict.fromkeys(_ALERT_KEYS, f"tocsin-{incident.id or 'test'}") | {"click": link}
        for name, value in fields.items():
            if hasattr(self._service, name) and name not in self._given:
                setattr(self._service, name, value)
        with Apprise(self._service).notify(
            body(incident, link), title(incident), _kind(incident), NotifyFormat.TEXT,
            log_level=logging.DEBUG,
        ) as result:  # fmt: skip
            if not result:
                reasons = dict.fromkeys(
                    entry.message
                    for entry in result.logs()
                    if entry.level in ("WARNING", "ERROR") or entry.message.startswith(_CAUSES)
                )
                raise Undelivered(self._quotable(" ".join(reasons)) or "It gave no reason.")


def _service(url: str, **storage: Any) -> Any:
    # With no image, a message makes its reader fetch nothing from Apprise's site.
    asset = AppriseAsset(
        app_id="Tocsin", app_desc="Tocsin", app_url="", image_url_mask="", image_url_logo="",
        image_path_mask="", **storage,
    )  # fmt: skip
    return Apprise.instantiate(url, asset, suppress_exceptions=False)


def _kind(incident: Incident) -> NotifyType:
    """INFO is not used, since several pagers open no alert for it."""
    if not incident.is_open:
        return NotifyType.SUCCESS
    return NotifyType.FAILURE if incident.severity == "critical" else NotifyType.WARNING
