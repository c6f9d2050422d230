"""Exact nearest neighbours, in single precision.

Queries that lie close together travel through a k-d tree as a packet of 16, one per lane, and skip
a box only if it is too far for all of them. Where boxes never help, as in many dimensions, what
remains is a register-blocked brute-force search. A query's answer never depends on its packet.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tocsin._feedback import progress
from tocsin._types import Floats, Ints, Singles
from tocsin.kernels._compile import kernel
from tocsin.kernels._lanes import (
    LANES,
    add_magnitude,
    any_lane,
    load,
    maximum,
    minimum,
    multiply_add,
    select,
    splat,
    store,
)
from tocsin.kernels._partition import home_leaves, partition
from tocsin.kernels._threads import blocks, parallel_map
from tocsin.registry import part

_GROUP = 4
_ONE_LEAF = 512
_QUERIES_PER_TASK = 2048
_FAR = np.float32(np.inf)
_Int32s = NDArray[np.int32]


class _Tree(NamedTuple):
    points: Singles  # In leaf order, padded with infinities to whole groups.
    ids: _Int32s
    order: Ints
    edges: Ints
    boxes: Singles
    axes: Ints
    cuts: Singles


class _Best(NamedTuple):
    """A packet's running answer. Every array has one column per query."""

    distances: Singles
    positions: Ints  # Empty unless they were asked for.
    bound: Singles  # A point matters only if it is nearer than this.
    banned: _Int32s  # The first id that may not be a neighbour, and the one after the last.


@part("neighbour_index")
@dataclass(frozen=True)
class NeighbourIndex:
    """Reference points and their ids. The tree is rebuilt from them, never stored."""

    points: Singles
    ids: Ints
    manhattan: bool

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or not self.points.size or self.ids.shape != (len(self.points),):
            raise ValueError("an index needs points, and one id for each")
        if self.points.dtype != np.float32 or not np.isfinite(self.points).all():
            raise ValueError("an index needs finite single-precision points")
        vars(self)["_tree"] = self._grow_tree()

    @classmethod
    def of(cls, points: Floats, ids: Ints | None = None, *, manhattan: bool = False) -> Self:
        ids = np.arange(len(points)) if ids is None else ids
        return cls(np.ascontiguousarray(points, dtype=np.float32), ids, manhattan)

    def distances(
        self, queries: Floats | Singles, k: int, ids: Ints | None = None, radius: int = 0
    ) -> Floats:
        """Ascending distances to the `k` nearest points; infinite where there are no more.

        Given the queries' `ids`, a point whose id is within `radius` of a query's is passed over.
        """
        return self._query(queries, k, ids, radius, with_positions=False)[0]

    def neighbours(
        self, queries: Floats | Singles, k: int, ids: Ints | None = None, radius: int = 0
    ) -> tuple[Floats, Ints]:
        """The same, with each neighbour's position in `points`. Ties go to the earlier point."""
        return self._query(queries, k, ids, radius, with_positions=True)

    def _query(
        self,
        queries: Floats | Singles,
        k: int,
        ids: Ints | None,
        radius: int,
        *,
        with_positions: bool,
    ) -> tuple[Floats, Ints]:
        if queries.shape[1] != self.points.shape[1] or k < 1:
            raise ValueError(f"cannot find {k} neighbours of rows with {queries.shape[1]} columns")
        tree, n = vars(self)["_tree"], len(queries)
        singles = np.array(queries, dtype=np.float32, order="C")
        banned = np.zeros((2, n), dtype=np.int32)
        if ids is not None:
            banned[0], banned[1] = ids - radius, ids + radius + 1
        visits = np.arange(n)
        if n > LANES and len(tree.axes) > 1:
            visits = np.argsort(home_leaves(singles, tree.axes, tree.cuts))
        distances = np.empty((n, k))
        positions = np.empty((n, k if with_positions else 0), dtype=np.int64)

        with progress("Finding neighbours", n) as advance:

            def search(task: slice) -> None:
                answer = (distances, positions)
                _search(tree, bool(self.manhattan), singles, banned, visits[task], answer)
                advance(task.stop - task.start)

            parallel_map(search, blocks(n, _QUERIES_PER_TASK))
        return distances, positions

    def _grow_tree(self) -> _Tree:
        n, width = self.points.shape
        leaf_size = 64 if width <= 32 else 256
        leaves = 1 if n <= _ONE_LEAF else 2 ** int(np.ceil(np.log2(n / leaf_size)))
        groups = -(-n // _GROUP)
        edges = np.arange(leaves + 1) * groups // leaves * _GROUP
        order = np.arange(n)
        boxes = np.zeros((2 * leaves, 2, width), dtype=np.float32)
        axes, cuts = np.zeros(leaves, dtype=np.int64), np.zeros(leaves, dtype=np.float32)
        partition(np.array(self.points, order="C"), order, edges, boxes, axes, cuts)
        points = np.full((groups * _GROUP, width), _FAR)
        points[:n] = self.points[order]
        order = np.append(order, np.zeros(len(points) - n, dtype=np.int64))
        return _Tree(points, self.ids[order].astype(np.int32), order, edges, boxes, axes, cuts)


@kernel
def _search(
    tree: _Tree,
    manhattan: bool,
    queries: Singles,
    banned: _Int32s,
    visits: Ints,
    answer: tuple[Floats, Ints],
) -> None:
    distances, positions = answer
    width, k, leaves = queries.shape[1], distances.shape[1], len(tree.axes)
    packet = np.empty((width, LANES), np.float32)
    best = _Best(
        np.empty((k, LANES), np.float32),
        np.empty((positions.shape[1], LANES), np.int64),
        np.empty((2, LANES), np.float32),
        np.empty((2, LANES), np.int32),
    )
    pending = np.empty(64, np.int64)
    for start in range(0, len(visits), LANES):
        count = min(LANES, len(visits) - start)
        for lane in range(LANES):
            row = visits[start + min(lane, count - 1)]
            for j in range(width):
                packet[j, lane] = queries[row, j]
            for rank in range(k):
                best.distances[rank, lane] = _FAR
            for rank in range(len(best.positions)):
                best.positions[rank, lane] = 0
            best.bound[0, lane] = _FAR if lane < count else 0
            best.banned[0, lane], best.banned[1, lane] = banned[0, row], banned[1, row]

        pending[0], depth = 1, 1
        while depth:
            depth -= 1
            node = pending[depth]
            if not _within_reach(tree.boxes, node, packet, best.bound, manhattan):
                continue
            if node >= leaves:
                _scan_leaf(tree, node - leaves, packet, best, manhattan)
            else:
                nearer = 2 * node + (packet[tree.axes[node], count // 2] >= tree.cuts[node])
                pending[depth], pending[depth + 1] = nearer ^ 1, nearer
                depth += 2

        for lane in range(count):
            row = visits[start + lane]
            for rank in range(k):
                found = np.float64(best.distances[rank, lane])
                distances[row, rank] = found if manhattan else np.sqrt(found)
            for rank in range(len(best.positions)):
                positions[row, rank] = best.positions[rank, lane]


@kernel
def _plus(total: Any, step: Any, manhattan: bool) -> Any:
    return add_magnitude(total, step) if manhattan else multiply_add(step, step, total)


@kernel
def _within_reach(
    boxes: Singles, node: int, packet: Singles, bound: Singles, manhattan: bool
) -> bool:
    """Rounding is monotone, so the gap to a box never exceeds the distance to a point inside."""
    gap = splat(np.float32(0))
    for j in range(len(packet)):
        low, high, own = splat(boxes[node, 0, j]), splat(boxes[node, 1, j]), load(packet, j * LANES)
        gap = _plus(gap, own - minimum(maximum(own, low), high), manhattan)
    return any_lane(gap < load(bound, 0))


@kernel
def _scan_leaf(tree: _Tree, leaf: int, packet: Singles, best: _Best, manhattan: bool) -> None:
    """Four points at a time. More sums than that would not stay in the registers of AVX2."""
    points, ids, order = tree.points, tree.ids, tree.order
    distances, positions, bound, banned = best
    low, high, may_ban = banned[0, 0], banned[1, 0], False
    for lane in range(LANES):
        low, high = min(low, banned[0, lane]), max(high, banned[1, lane])
    for at in range(np.uint64(tree.edges[leaf]), np.uint64(tree.edges[leaf + 1])):
        may_ban |= (low <= ids[at]) & (ids[at] < high)
    for i in range(tree.edges[leaf], tree.edges[leaf + 1], _GROUP):
        d0 = d1 = d2 = d3 = splat(np.float32(0))
        row = np.uint64(i)  # Unsigned, which spares the check for a negative index.
        for j in range(len(packet)):
            own = load(packet, j * LANES)
            d0 = _plus(d0, own - splat(points[row, j]), manhattan)
            d1 = _plus(d1, own - splat(points[row + np.uint64(1), j]), manhattan)
            d2 = _plus(d2, own - splat(points[row + np.uint64(2), j]), manhattan)
            d3 = _plus(d3, own - splat(points[row + np.uint64(3), j]), manhattan)
        if not any_lane(minimum(minimum(d0, d1), minimum(d2, d3)) < load(bound, 0)):
            continue

        if may_ban:
            first, past = load(banned, 0), load(banned, LANES)
            d0, d1 = _allowed(d0, ids[i], first, past), _allowed(d1, ids[i + 1], first, past)
            d2, d3 = _allowed(d2, ids[i + 2], first, past), _allowed(d3, ids[i + 3], first, past)
        if len(positions):
            for offset, found in enumerate((d0, d1, d2, d3)):
                if any_lane(found < load(bound, 0)):
                    store(bound, LANES, found)
                    _insert(distances, positions, bound, order[i + offset])
            continue
        # Sorted insertion with no branch: each rank keeps the least and passes the rest on.
        kept = d0
        for at in range(0, distances.size, LANES):
            kept = load(distances, at)
            kept, d0 = minimum(kept, d0), maximum(kept, d0)
            kept, d1 = minimum(kept, d1), maximum(kept, d1)
            kept, d2 = minimum(kept, d2), maximum(kept, d2)
            kept, d3 = minimum(kept, d3), maximum(kept, d3)
            store(distances, at, kept)
        store(bound, 0, minimum(kept, load(bound, 0)))


@kernel
def _allowed(distance: Any, point_id: np.int32, first: Any, past: Any) -> Any:
    own = splat(point_id)
    return select((own >= first) & (own < past), splat(_FAR), distance)


@kernel
def _insert(distances: Singles, positions: Ints, bound: Singles, position: int) -> None:
    """Rank one point, whose distances wait in the second row of `bound`, for sixteen queries."""
    last = len(distances) - 1
    for lane in range(LANES):
        found = bound[1, lane]
        if not found < bound[0, lane]:
            continue
        rank = last + 1
        while rank and (
            found < distances[rank - 1, lane]
            or (found == distances[rank - 1, lane] and position < positions[rank - 1, lane])
        ):
            rank -= 1
            if rank < last:
                distances[rank + 1, lane] = distances[rank, lane]
                positions[rank + 1, lane] = positions[rank, lane]
        if rank <= last:
            distances[rank, lane], positions[rank, lane] = found, position
            # Just above the last distance, since an earlier point wins a tie.
            bound[0, lane] = distances[last, lane] * np.float32(1.000001) + np.float32(1e-37)
