"""The default detector for tables."""

from tocsin.ensembles.default._auto import AutoEnsemble

__all__ = ["AutoEnsemble"]
