"""Two ways to keep a little of many rows: every peak, or a fair sample."""

import numpy as np

from tocsin._types import Bools, Floats, Ints
from tocsin.kernels import blocks

_PIECE_CELLS = 2**18


class Envelope:
    """Each column's lowest and highest value, in at most `most` equal buckets.

    A kept value keeps its own row's time and expected band. Buckets double in width as rows
    arrive. Up to two rows a bucket, nothing is lost.
    """

    def __init__(self, columns: int, most: int) -> None:
        self.seen, self._most, self._width = 0, most, 1
        self._positions: Ints = np.empty(0, dtype=np.int64)
        # Times, values, lows and highs, each by row and column.
        self._points: Floats = np.empty((4, 0, columns))

    @property
    def is_whole(self) -> bool:
        return self.seen <= 2 * self._most

    def add(self, times: Floats, values: Floats, band: Floats | None = None) -> None:
        """`band` stacks the lows and the highs, each shaped like `values`."""
        for piece in blocks(len(values), max(1, _PIECE_CELLS // values.shape[1])):
            new = np.empty((4, *values[piece].shape))
            new[0], new[1] = times[piece, None], values[piece]
            new[2:] = np.nan if band is None else band[:, piece]
            self._points = np.concatenate([self._points, new], axis=1)
            self._positions = np.append(self._positions, self.seen + np.arange(new.shape[1]))
            self.seen += new.shape[1]
            if len(self._positions) > 4 * self._most:
                self._reduce()

    def line(self, column: int) -> tuple[Floats, Floats]:
        """One column's times and values, in time order. NaN is a bucket with no value."""
        times, values, _, _ = self._in_order(column)
        return times, values

    def band(self, column: int) -> Floats:
        """The lows and the highs at the points of `line`."""
        return self._in_order(column)[2:]

    def with_alarms(self, column: int, alarmed: int) -> tuple[Floats, Floats, Floats, Bools]:
        """A column's times, values, band and alarms. `alarmed` has its values in alarms only."""
        line, dots = self._in_order(column), self._in_order(alarmed)
        points = np.hstack([line, dots[:, ~np.isnan(dots[1])]])
        order = np.argsort(points[0], kind="stable")
        order = order[np.diff(points[:2, order], append=np.nan).any(axis=0)]  # Each point once.
        return points[0, order], points[1, order], points[2:, order], order >= line.shape[1]

    def _in_order(self, column: int) -> Floats:
        if not self.is_whole:
            self._reduce()
        points = self._points[:, :, column]
        order = np.argsort(points[0], kind="stable")
        return points[:, order[: np.count_nonzero(~np.isnan(points[0]))]]

    def _reduce(self) -> None:
        while self.seen > self._most * self._width:
            self._width *= 2
        is_first = np.diff(self._positions // self._width, prepend=-1) > 0
        starts, bucket = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        values, rows, extremes = self._points[1], np.arange(len(bucket))[:, None], []
        for extreme in (np.fmin, np.fmax):
            reached = values == extreme.reduceat(values, starts)[bucket]
            first = np.minimum.reduceat(np.where(reached, rows, len(rows)), starts)
            extremes.append(np.where(first < len(rows), first, starts[:, None]))
        kept = np.sort(np.stack(extremes, axis=1), axis=1).reshape(2 * len(starts), -1)
        self._positions = np.repeat(self._positions[starts], 2)
        self._points = np.take_along_axis(self._points, kept[None], axis=1)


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
