"""`audit`: the flaws of a labelled series."""

from tocsin.validation.auditing._audit import audit, audit_source
from tocsin.validation.auditing._result import Audit

__all__ = ["Audit", "audit", "audit_source"]
