"""From judged rows to messages in the outbox. Nothing here needs a source, a model or a server.

Each monitor's `Ledger` turns rows, silences, answers and planned work into incidents. One
`Dispatcher` groups the incidents of all monitors, and decides what is sent.
"""

from tocsin.watch.incidents._dispatch import Dispatcher
from tocsin.watch.incidents._evidence import ColumnLimits, Evidence
from tocsin.watch.incidents._ledger import Ledger, Lesson, close_ledger
from tocsin.watch.incidents._planned import WorkPlan
from tocsin.watch.incidents._states import TRANSITIONS

__all__ = [
    "TRANSITIONS", "ColumnLimits", "Dispatcher", "Evidence", "Ledger", "Lesson", "WorkPlan",
    "close_ledger",
]  # fmt: skip
