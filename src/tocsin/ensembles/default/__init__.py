"""The default detector for tables, and its form for a few labels."""

from tocsin.ensembles.default._auto import AutoEnsemble
from tocsin.ensembles.default._guided import Guided

__all__ = ["AutoEnsemble", "Guided"]
