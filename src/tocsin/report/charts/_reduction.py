"""Two ways to keep a little of many rows: every peak, or a fair sample."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.kernels import blocks

_PIECE_CELLS = 2**19


class Envelope:
    """Each column's lowest and highest value, with their times, in at most `most` equal buckets.

    Buckets double in width as rows arrive. Up to two rows a bucket, nothing is lost.
    """

    def __init__(self, columns: int, most: int) -> None:
        self.seen, self._most, self._width = 0, most, 1
        self._positions: Ints = np.empty(0, dtype=np.int64)
        self._times, self._values = np.empty((2, 0, columns))

    @property
    def is_whole(self) -> bool:
        return self.seen <= 2 * self._most

    def add(self, times: Floats, values: Floats) -> None:
        for piece in blocks(len(values), max(1, _PIECE_CELLS // values.shape[1])):
            new = values[piece]
            self._positions = np.append(self._positions, self.seen + np.arange(len(new)))
            self._times = np.vstack([self._times, np.broadcast_to(times[piece, None], new.shape)])
            self._values = np.vstack([self._values, new])
            self.seen += len(new)
            if len(self._positions) > 4 * self._most:
                self._reduce()

    def line(self, column: int) -> tuple[Floats, Floats]:
        """One column's times and values, in time order. NaN is a bucket with no value."""
        if not self.is_whole:
            self._reduce()
        times, values = self._times[:, column], self._values[:, column]
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        return times[order], values[order]

    def _reduce(self) -> None:
        while self.seen > self._most * self._width:
            self._width *= 2
        is_first = np.diff(self._positions // self._width, prepend=-1) > 0
        starts, bucket = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        rows, extremes = np.arange(len(bucket))[:, None], []
        for extreme in (np.fmin, np.fmax):
            reached = self._values == extreme.reduceat(self._values, starts)[bucket]
            first = np.minimum.reduceat(np.where(reached, rows, len(rows)), starts)
            extremes.append(np.where(first < len(rows), first, starts[:, None]))
        kept = np.sort(np.stack(extremes, axis=1), axis=1).reshape(2 * len(starts), -1)
        self._positions = np.repeat(self._positions[starts], 2)
        self._times = np.take_along_axis(self._times, kept, axis=0)
        self._values = np.take_along_axis(self._values, kept, axis=0)


class Sample:
    """A reservoir sample: the `most` rows with the lowest random keys, in any chunking."""

    def __init__(self, columns: int, most: int) -> None:
        self.seen, self._most = 0, most
        self.rows: Floats = np.empty((0, columns))
        self._keys: Floats = np.empty(0)
        self._rng = np.random.default_rng(0)

    @property
    def is_whole(self) -> bool:
        return self.seen <= self._most

    def add(self, rows: Floats) -> None:
        keys = self._rng.random(len(rows))
        candidates = keys < (self._keys.max() if self.seen >= self._most else 1)
        self.seen += len(rows)
        if candidates.any():
            keys = np.append(self._keys, keys[candidates])
            kept = np.sort(np.argsort(keys)[: self._most])
            self._keys, self.rows = keys[kept], np.vstack([self.rows, rows[candidates]])[kept]
