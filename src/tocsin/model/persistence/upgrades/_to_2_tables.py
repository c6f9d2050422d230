"""From format 1 to 2: detectors of tables, which must keep their scores."""

from tocsin.model.persistence.upgrades._tree import Rewriters, Saved


def _auto_ensemble(saved: Saved) -> Saved:
    """The first default had no member for cells, so it is a plain ensemble."""
    if "cells_" in saved.fields or "members_" not in saved.fields:
        return saved
    parameters = dict(saved.parameters or {})
    del parameters["training"]
    return Saved("ensemble", saved.fields, parameters)


REWRITERS: Rewriters = {"auto_ensemble": _auto_ensemble}
