"""What the watch file may say, and the checks on it."""

from tocsin.watch.settings._reading import read_settings
from tocsin.watch.settings._sections import (
    FEWEST_HISTORY_ROWS,
    FileSettings,
    History,
    MonitorSettings,
    PrometheusSettings,
    SourceSettings,
    SqlSettings,
    WatchSettings,
    WebhookSettings,
)

__all__ = [
    "FEWEST_HISTORY_ROWS", "FileSettings", "History", "MonitorSettings", "PrometheusSettings",
    "SourceSettings", "SqlSettings", "WatchSettings", "WebhookSettings", "read_settings",
]  # fmt: skip
