"""The file format of models and streams."""

from tocsin.model.persistence._archive import read_archive, write_archive
from tocsin.model.persistence._bytes import from_bytes, to_bytes
from tocsin.model.persistence._codec import decode, encode, saved_state
from tocsin.model.persistence._files import load_model, load_state, save_model, save_state

__all__ = [
    "decode", "encode", "from_bytes", "load_model", "load_state", "read_archive", "save_model",
    "save_state", "saved_state", "to_bytes", "write_archive",
]  # fmt: skip
