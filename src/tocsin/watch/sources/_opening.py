"""The source that a monitor's settings ask for."""

from tocsin.watch.settings import FileSettings, SourceSettings, SqlSettings
from tocsin.watch.sources._deadline import WithDeadline
from tocsin.watch.sources._file import FileSource
from tocsin.watch.sources._prometheus import PrometheusSource
from tocsin.watch.sources._source import Source
from tocsin.watch.sources._sql import SqlSource


def open_source(
    settings: SourceSettings, clock: str | None, by: str | None, history_seconds: float
) -> Source:
    """Nothing is read, and no connection made, before the first fetch."""
    if isinstance(settings, FileSettings):
        return WithDeadline(FileSource(settings))
    if isinstance(settings, SqlSettings):
        return WithDeadline(SqlSource(settings, clock))
    assert by is not None
    return WithDeadline(PrometheusSource(settings, by, history_seconds))
