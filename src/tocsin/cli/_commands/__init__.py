"""One file per command: `_NAME.py` defines the function `NAME`.

They import numerical libraries only inside their functions, so that `--help` is instant.
"""

__all__: list[str] = []
