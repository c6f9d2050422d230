"""The optional dependencies, which are imported only by what needs them."""

from importlib import import_module

from tocsin.errors import TocsinError

_MODULES = {
    "serve": ("fastapi", "prometheus_client", "uvicorn"),
    "watch": ("fastapi", "httpx", "prometheus_client", "pydantic", "sqlalchemy", "uvicorn"),
    "dask": ("dask.dataframe", "distributed"),
}


def require_extra(extra: str) -> None:
    try:
        for module in _MODULES[extra]:
            import_module(module)
    except ImportError as error:
        raise TocsinError(
            f"This needs the extra {extra!r}. In Tocsin's source folder, run: "
            f'pip install ".[{extra}]"'
        ) from error
