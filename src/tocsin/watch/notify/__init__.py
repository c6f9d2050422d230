"""Carry incidents from the outbox to Alertmanager, a webhook, chat, mail or a pager."""

from tocsin.watch.notify._courier import Courier
from tocsin.watch.notify._opening import open_receiver, receiver_names
from tocsin.watch.notify._receiver import Context, Receiver

__all__ = ["Context", "Courier", "Receiver", "open_receiver", "receiver_names"]
