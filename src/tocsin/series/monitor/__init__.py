"""The default for watching a series."""

from tocsin.series.monitor._monitor import Monitor

__all__ = ["Monitor"]
