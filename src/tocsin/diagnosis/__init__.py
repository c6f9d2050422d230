"""Where a change comes from: which machine and column, or which slice."""

from tocsin.diagnosis._ranking import Departure, Ranked, rank

__all__ = ["Departure", "Ranked", "rank"]
