"""Generated data with known anomalies, for tutorials, tests and trials."""

from tocsin.datasets._production_line import make_production_line
from tocsin.datasets._series import make_plant, make_seasonal

__all__ = ["make_plant", "make_production_line", "make_seasonal"]
