"""From format 1 to 2: the names of fields and of machines."""

from typing import Any

import pandas as pd

from tocsin._feedback import listing, notice
from tocsin.model.persistence.upgrades._tree import Rewriters, Saved
from tocsin.tables.parsing import as_levels


def by_machine(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the full-width digits in a machine's key, which now count as plain ones."""
    keys = dict(
        zip(saved, as_levels(pd.Series(list(saved), dtype=object)).to_pylist(), strict=True)
    )
    taken = set(saved)
    for old, new in keys.items():
        if new != old and new in taken:
            notice(f"The machines {listing([old, new])} now have one name, and share one model.")
            keys[old] = old
        taken.add(new)
    return {keys[old]: value for old, value in saved.items()}


def _scorer(saved: Saved) -> Saved:
    saved.fields["explainer"] = saved.fields.pop("narrator")
    return saved


def _schema(saved: Saved) -> Saved:
    saved.fields.pop("machines_as_written", None)
    return saved


REWRITERS: Rewriters = {"scorer": _scorer, "schema": _schema}
