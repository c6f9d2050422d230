"""Where a change comes from: which machine and column, or which slice."""

from tocsin.diagnosis._diagnose import diagnose, examine
from tocsin.diagnosis._findings import CAUTION, Diagnosis, Trace
from tocsin.diagnosis._ranking import Departure, Ranked, rank

__all__ = ["CAUTION", "Departure", "Diagnosis", "Ranked", "Trace", "diagnose", "examine", "rank"]
