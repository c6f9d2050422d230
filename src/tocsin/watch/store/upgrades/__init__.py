"""Steps from each older version of the store to the next. No other code knows of those."""

from tocsin.watch.store.upgrades._steps import VERSION, upgrade

__all__ = ["VERSION", "upgrade"]
