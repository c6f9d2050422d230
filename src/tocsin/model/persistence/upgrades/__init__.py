"""Steps from each older format to the next. No other code knows that older formats exist."""

from tocsin.model.persistence.upgrades._steps import FORMAT, upgraded
from tocsin.model.persistence.upgrades._tree import Saved, rebuilt

__all__ = ["FORMAT", "Saved", "rebuilt", "upgraded"]
