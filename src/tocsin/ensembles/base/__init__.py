"""The parts of every ensemble: members, views, normalisers and combiners."""

from tocsin.ensembles.base._combiners import COMBINERS, OWN_NORMALISER, Combiner
from tocsin.ensembles.base._engine import (
    NORMALISING_ROWS,
    BaseEnsemble,
    Combined,
    Composite,
    Member,
    learn_as_member,
)
from tocsin.ensembles.base._normalisers import NORMALISERS
from tocsin.ensembles.base._recipes import make_detector
from tocsin.ensembles.base._views import Columns, Rotation, View

__all__ = [
    "COMBINERS", "NORMALISERS", "NORMALISING_ROWS", "OWN_NORMALISER", "BaseEnsemble", "Columns",
    "Combined", "Combiner", "Composite", "Member", "Rotation", "View", "learn_as_member",
    "make_detector",
]  # fmt: skip
