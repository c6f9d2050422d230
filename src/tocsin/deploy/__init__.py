"""A model in production: behind HTTP (extra `serve`), or on a Dask cluster (extra `dask`)."""
