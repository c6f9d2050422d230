"""The file format of models and streams."""

from tocsin.model.persistence._archive import read_archive, write_archive
from tocsin.model.persistence._files import load_model, load_state, save_model, save_state

__all__ = ["load_model", "load_state", "read_archive", "save_model", "save_state", "write_archive"]
