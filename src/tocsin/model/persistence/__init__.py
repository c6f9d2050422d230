"""The file format of models and streams."""

from tocsin.model.persistence._archive import read_archive, write_archive

__all__ = ["read_archive", "write_archive"]
