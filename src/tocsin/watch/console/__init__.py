"""The web console and /metrics. Both only read the store, but for a person's answers."""

from tocsin.watch.console._app import create_app
from tocsin.watch.console._charts import Charts
from tocsin.watch.console._health import Health

__all__ = ["Charts", "Health", "create_app"]
