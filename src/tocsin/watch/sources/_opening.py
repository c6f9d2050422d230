"""The source that a monitor's settings ask for."""

from tocsin.watch.settings import FileSettings, SourceSettings, SqlSettings
from tocsin.watch.sources._deadline import WithDeadline
from tocsin.watch.sources._file import FileSource
from tocsin.watch.sources._prometheus import PrometheusSource
from tocsin.watch.sources._source import KeyColumns, Source
from tocsin.watch.sources._sql import SqlSource


def open_source(settings: SourceSettings, keys: KeyColumns, history_seconds: float) -> Source:
    """Nothing is read, and no connection made, before the first fetch."""
    if isinstance(settings, FileSettings):
        return WithDeadline(FileSource(settings))
    if isinstance(settings, SqlSettings):
        return WithDeadline(SqlSource(settings, keys.clock))
    return WithDeadline(PrometheusSource(settings, keys, history_seconds))
