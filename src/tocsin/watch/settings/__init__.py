"""What the watch file may say, and the checks on it."""

from tocsin.watch.settings._planned import planned_work
from tocsin.watch.settings._reading import read_settings
from tocsin.watch.settings._receivers import (
    AlertmanagerSettings,
    AppriseSettings,
    HttpReceiverSettings,
    ReceiverSettings,
    WebhookSettings,
)
from tocsin.watch.settings._sections import (
    FEWEST_HISTORY_ROWS,
    History,
    MonitorSettings,
    WatchSettings,
)
from tocsin.watch.settings._sources import (
    FileSettings,
    PrometheusSettings,
    SourceSettings,
    SqlSettings,
)

__all__ = [
    "FEWEST_HISTORY_ROWS", "AlertmanagerSettings", "AppriseSettings", "FileSettings", "History",
    "HttpReceiverSettings", "MonitorSettings", "PrometheusSettings", "ReceiverSettings",
    "SourceSettings", "SqlSettings", "WatchSettings", "WebhookSettings", "planned_work",
    "read_settings",
]  # fmt: skip
