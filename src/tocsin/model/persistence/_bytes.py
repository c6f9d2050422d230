"""A part of a model or a stream as bytes, for a database that holds thousands of them.

A checksum, a line of JSON, and then the arrays one after another. Opening a zip for each part
would take several times as long as decoding it.
"""

import functools
import json
import math
import zlib
from typing import Any

import numpy as np

from tocsin.errors import TocsinError
from tocsin.model.persistence._codec import decode, encode
from tocsin.model.persistence.upgrades import FORMAT


def to_bytes(value: Any) -> bytes:
    places: list[tuple[str, tuple[int, ...], int]] = []
    numbers: dict[int, tuple[int, np.ndarray]] = {}
    content = bytearray()

    def store(array: np.ndarray) -> int:
        if id(array) not in numbers:
            numbers[id(array)] = len(places), array
            places.append((array.dtype.str, array.shape, len(content)))
            content.extend(array.tobytes())
        return numbers[id(array)][0]

    head = {"format": FORMAT, "value": encode(value, store), "arrays": places}
    body = json.dumps(head, allow_nan=False).encode() + b"\n" + content
    return _checksum(body) + body


def from_bytes(stored: bytes) -> Any:
    try:
        if _checksum(stored[4:]) != stored[:4]:
            raise ValueError("its checksum is wrong")
        line, _, content = stored[4:].partition(b"\n")
        head = json.loads(line)
        if head["format"] > FORMAT:
            raise ValueError("it is from a newer Tocsin")

        @functools.cache
        def fetch(number: int) -> np.ndarray:
            kind, shape, start = head["arrays"][number]
            array = np.frombuffer(content, kind, math.prod(shape), start)
            return array.reshape(shape).astype(array.dtype.newbyteorder("="))

        return decode(head["value"], fetch, head["format"])
    except Exception as error:  # Damage can show in as many ways as there are values.
        raise TocsinError(f"The stored copy cannot be read: {str(error)[:300]}.") from error


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "big")
