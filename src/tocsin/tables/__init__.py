"""Files and columns: reading, roles, encoding, clocks and writing. Internal."""

__all__: list[str] = []
