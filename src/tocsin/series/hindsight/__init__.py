"""The default for looking back over a series."""

from tocsin.series.hindsight._hindsight import Hindsight

__all__ = ["Hindsight"]
