"""A model in production: behind HTTP (extra `serve`), or on a Dask cluster (extra `dask`)."""

from tocsin.deploy.dask import score_dask

__all__ = ["score_dask"]
