"""The file format: a zip of versioned JSON and plain arrays. See README.md here."""

import functools
import io
import json
import zipfile
from collections.abc import Callable
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from tocsin import __version__
from tocsin.errors import TocsinError
from tocsin.model.persistence._codec import TOO_DEEP, decode, encode
from tocsin.model.persistence.upgrades import FORMAT
from tocsin.tables.io import atomic_path

_Built = TypeVar("_Built")

MAX_UNPACKED_BYTES = 2**30
MAX_MANIFEST_BYTES = 2**27
MAX_JSON_VALUES = 10_000_000
MAX_JSON_CONTAINERS = 4_000_000
_MANIFEST = "tocsin.json"


def write_archive(path: str | PathLike[str], kind: str, state: dict[str, Any]) -> None:
    arrays: dict[int, tuple[int, np.ndarray]] = {}

    def store(array: np.ndarray) -> int:
        return arrays.setdefault(id(array), (len(arrays), array))[0]

    manifest = {"format": FORMAT, "kind": kind, "tocsin": __version__}
    text = json.dumps(manifest | {"state": encode(state, store)}, allow_nan=False)
    unpacked = len(text) + sum(array.nbytes + 128 for _, array in arrays.values())
    _check_size(path, unpacked, len(text))
    _check_counts(path, text.encode())
    with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)
        for number, array in arrays.values():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            entry = zipfile.ZipInfo(f"arrays/{number}.npy")
            archive.writestr(entry, content.getbuffer(), zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: str | PathLike[str], kind: str, build: Callable[[Any], _Built]) -> _Built:
    """`build` turns the decoded state into its object. Any failure there counts as damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path, kind)

            @functools.cache
            def fetch(number: int) -> np.ndarray:
                content = io.BytesIO(_unpacked(archive, f"arrays/{number}.npy"))
                array = np.lib.format.read_array(content, allow_pickle=False)
                if array.dtype.kind not in "biuf":
                    raise ValueError("it has an array that holds no numbers")
                return array.astype(array.dtype.newbyteorder("="), copy=False)

            return build(decode(manifest["state"], fetch, manifest["format"]))
    except TocsinError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise TocsinError(f"Cannot read {path}: {error.strerror}.") from error
    except zipfile.BadZipFile as error:
        raise TocsinError(
            f"{path} is not a Tocsin {kind} file, or is truncated ({error})."
        ) from error
    except Exception as error:  # A damaged file can fail in as many ways as it has values.
        raise TocsinError(f"{path} is a damaged {kind} file: {str(error)[:300]}.") from error


def _manifest(archive: zipfile.ZipFile, path: str | PathLike[str], kind: str) -> dict[str, Any]:
    if _MANIFEST not in archive.namelist():
        raise TocsinError(f"{path} is not a Tocsin {kind} file.")
    unpacked = sum(entry.file_size for entry in archive.infolist())
    _check_size(path, unpacked, archive.getinfo(_MANIFEST).file_size)
    _check_counts(path, text := _unpacked(archive, _MANIFEST))
    try:
        manifest = json.loads(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if manifest["format"] > FORMAT:
        raise TocsinError(
            f"{path} has format {manifest['format']}, from a newer Tocsin "
            f"({manifest.get('tocsin')}). This version reads up to format {FORMAT}: upgrade it."
        )
    if manifest["kind"] != kind:
        raise TocsinError(f"{path} holds a {manifest['kind']}, not a {kind}.")
    return manifest


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """`ZipFile.read` would unpack all of an entry that holds more than it declares."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is packed by another method than deflate")
    with archive.open(name) as file:
        return file.read(entry.file_size)


def _check_counts(path: str | PathLike[str], text: bytes) -> None:
    """Three bytes of JSON can take a hundred in memory."""
    for count, limit, what in (
        (text.count(b","), MAX_JSON_VALUES, "values"),
        (text.count(b"[") + text.count(b"{"), MAX_JSON_CONTAINERS, "lists and objects"),
    ):
        if count > limit:
            raise TocsinError(f"{path} holds {count:,} {what}, past the limit of {limit:,}.")


def _check_size(path: str | PathLike[str], unpacked: int, manifest: int) -> None:
    for size, limit in ((unpacked, MAX_UNPACKED_BYTES), (manifest, MAX_MANIFEST_BYTES)):
        if size > limit:
            raise TocsinError(
                f"{path} unpacks to {size >> 20:,} MiB, past the limit of {limit >> 20:,} MiB."
            )
