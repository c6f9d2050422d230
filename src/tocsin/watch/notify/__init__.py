"""Carry incidents from the outbox to Alertmanager or a webhook, at least once."""

from tocsin.watch.notify._courier import Courier
from tocsin.watch.notify._receivers import Alertmanager, Receiver, Webhook

__all__ = ["Alertmanager", "Courier", "Receiver", "Webhook"]
