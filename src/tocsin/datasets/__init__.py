"""Generated data with known anomalies, for tutorials, tests and trials."""

from tocsin.datasets._invoices import make_invoices
from tocsin.datasets._production_line import make_production_line
from tocsin.datasets._series import make_plant, make_seasonal
from tocsin.datasets._services import make_orders, make_services

__all__ = [
    "make_invoices",
    "make_orders",
    "make_plant",
    "make_production_line",
    "make_seasonal",
    "make_services",
]
