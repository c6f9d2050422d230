"""From the file's `[[notify]]` tables to receivers."""

from collections import Counter

from tocsin.watch.notify._alertmanager import Alertmanager
from tocsin.watch.notify._receiver import Context, Receiver, Webhook
from tocsin.watch.settings import (
    AlertmanagerSettings,
    ReceiverSettings,
    WatchSettings,
    WebhookSettings,
)


def receiver_names(settings: WatchSettings) -> dict[str, ReceiverSettings]:
    """Each is named by its kind and place, such as "slack 2".

    So no name holds a secret, and what waits for a mistyped URL goes to the corrected one.
    """
    named, counts = {}, Counter[str]()
    for receiver in settings.notify:
        counts[receiver.kind] += 1
        named[f"{receiver.kind} {counts[receiver.kind]}"] = receiver
    return named


def open_receiver(settings: ReceiverSettings, context: Context) -> Receiver:
    if isinstance(settings, WebhookSettings):
        return Webhook(settings, context)
    if isinstance(settings, AlertmanagerSettings):
        return Alertmanager(settings, context)
    from tocsin.watch.notify._apprise import AppriseService  # It is slow to import.

    return AppriseService(settings, context)
