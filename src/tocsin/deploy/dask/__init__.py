"""Score a table in partitions, or fit a fleet machine by machine, on Dask."""

from tocsin.deploy.dask._cluster import connect
from tocsin.deploy.dask._fitting import fit_by_machine
from tocsin.deploy.dask._partitions import score_dask, score_on_cluster

__all__ = ["connect", "fit_by_machine", "score_dask", "score_on_cluster"]
