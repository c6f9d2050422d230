"""Compiled loops: arrays in, arrays out. Internal."""

__all__: list[str] = []
