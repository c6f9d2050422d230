"""Where rows come from: a growing file, a SQL query or a PromQL query."""

from tocsin.watch.sources._clock import find_clock
from tocsin.watch.sources._opening import open_source
from tocsin.watch.sources._source import Fetched, KeyColumns, Source

__all__ = ["Fetched", "KeyColumns", "Source", "find_clock", "open_source"]
