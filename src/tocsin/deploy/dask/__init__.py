"""FileScoring on a Dask cluster."""

from tocsin.deploy.dask._cluster import connect
from tocsin.deploy.dask._partitions import score_dask, score_on_cluster

__all__ = ["connect", "score_dask", "score_on_cluster"]
