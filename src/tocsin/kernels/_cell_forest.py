"""For each column of a table, trees that predict it from the other columns.

Trees come in pairs, grown on opposite halves of the rows. A row's `coins` has one bit for each
pair, and picks the tree that did not see it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tocsin._types import Floats, Ints, Singles
from tocsin.kernels._cell_growing import BINS, DEEPEST, UNKNOWN, Bytes, Int32s, Shorts, Tree
from tocsin.kernels._compile import kernel
from tocsin.registry import part

_BLOCK = 1024


@part("cell_forest")
@dataclass(frozen=True)
class CellForest:
    """The arrays of all `Tree`s, joined. Tree t of column k starts at node `roots[k, t]`.

    `members` has the level, or the rank, of each row in each tree's own order. Numbers come
    before levels, and columns past the last of `roots` serve only as inputs.
    """

    starts: Ints
    roots: Int32s
    splits: Int32s
    spans: Int32s
    moments: Singles
    members: Shorts
    ranks: Bytes

    def __post_init__(self) -> None:
        nodes, width = len(self.splits), len(self.starts) - 1
        (columns, _, children), (firsts, lasts) = self.splits.T, self.spans.T
        reach = children + 2 * (columns < width)
        bounded = [(self.roots, nodes), (columns, width + 1)]
        bounded += [(children, nodes), (reach, nodes), (self.spans, len(self.members) + 1)]
        bounded += [(self.splits[:, 1], BINS), (lasts - firsts - 1, len(self.members))]
        if (
            self.ranks.shape != (*self.roots.shape, self.starts[-1])
            or len(self.roots) > width
            or (self.moments.shape, len(self.spans)) != ((nodes, 2), nodes)
            or np.diff(self.starts, prepend=0).min() < 0
            or any(((indices < 0) | (indices >= past)).any() for indices, past in bounded)
        ):
            raise ValueError("the trees of a forest are inconsistent")

    @classmethod
    def join(
        cls, targets: int, starts: Ints, trees: Sequence[Tree], members: Sequence[Shorts]
    ) -> Self:
        """`trees` has as many for each of the first `targets` columns, and `members` their rows."""
        sizes = [len(tree.splits) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        splits = np.concatenate([tree.splits for tree in trees])
        spans = np.concatenate([tree.spans for tree in trees])
        moments = np.concatenate([tree.moments for tree in trees])
        splits[:, 2] += np.repeat(roots, sizes)
        spans += np.repeat(np.cumsum([0, *map(len, members[:-1])], dtype=np.int32), sizes)[:, None]
        ordered = np.concatenate([own[t.order] for own, t in zip(members, trees, strict=True)])
        roots = roots.reshape(targets, -1)
        ranks = np.array([tree.ranks for tree in trees]).reshape(*roots.shape, starts[-1])
        return cls(starts, roots, splits, spans, moments, ordered, ranks)

    def summarise(self, codes: Shorts, coins: Ints) -> Floats:
        """Two figures for each row (down) and column (across), from the leaves that it reaches.

        For a number they are the centre and spread. For a level they are the share of rows with
        that level, and the harmonic mean of the leaves' sizes.
        """
        return self._walk(codes, coins, 0, len(self.roots), 0)[0]

    def donors(self, codes: Shorts, coins: Ints, column: int, each: int) -> Shorts:
        """For each row, `each` evenly spaced members of every leaf that it reaches for a column."""
        leaves = self._walk(codes, coins, column, column + 1, len(coins))[1]
        first, last = self.spans[leaves].transpose(2, 0, 1)[..., None]
        places = first + (last - first) * (2 * np.arange(each) + 1) // (2 * each)
        return self.members[places].reshape(len(coins), -1)

    def _walk(
        self, codes: Shorts, coins: Ints, first: int, last: int, kept: int
    ) -> tuple[Floats, Int32s]:
        """The figures of some columns, and the leaves of the first `kept` rows in the last."""
        figures = np.empty((2, len(coins), last - first))
        leaves = np.empty((kept, self.roots.shape[1] // 2), np.int32)
        trees = (self.roots, self.splits, self.spans, self.moments, self.members, self.ranks)
        _walk(codes, coins, self.starts, first, *trees, figures, leaves)
        return figures, leaves


def cell_codes(points: Floats, edges: Floats, starts: Ints) -> Shorts:
    """One row per column: each number's bin among its `edges`, or each level. NaN is unknown."""
    if edges.shape != (points.shape[1], BINS) or len(starts) != len(edges) + 1:
        raise ValueError(f"expected {len(edges)} columns, got {points.shape[1]}")
    codes = np.empty(points.shape[::-1], np.uint16)
    _cell_codes(points, edges, starts, codes)
    return codes


@kernel
def _cell_codes(points: Floats, edges: Floats, starts: Ints, codes: Shorts) -> None:
    for j in range(len(codes)):
        unknown = starts[j + 1] - starts[j] - 1
        for i in range(len(points)):
            x = points[i, j]
            if unknown >= 0:
                codes[j, i] = int(x) if 0 <= x < unknown else unknown
                continue
            below = 0
            for step in (32, 16, 8, 4, 2, 1):
                below += step * (edges[j, below + step - 1] < x)
            codes[j, i] = min(below, BINS - 1) if x == x else UNKNOWN


@kernel
def _walk(
    codes: Shorts,
    coins: Ints,
    starts: Ints,
    first: int,
    roots: Int32s,
    splits: Int32s,
    spans: Int32s,
    moments: Singles,
    members: Shorts,
    ranks: Bytes,
    figures: Floats,
    kept: Int32s,
) -> None:
    pairs, numbers = roots.shape[1] // 2, 0
    while numbers < len(codes) and not starts[numbers + 1]:
        numbers += 1
    block = np.zeros((len(codes) + 1, _BLOCK), np.uint8)  # Leaves read the last row's zeros.
    leaves = np.empty((pairs, _BLOCK), np.uint32)
    for start in range(0, len(coins), _BLOCK):
        count = min(_BLOCK, len(coins) - start)
        for j in range(numbers):
            for i in range(count):
                block[j, i] = codes[j, start + i]
        for k in range(first, first + figures.shape[2]):
            for pair in range(pairs):
                for i in range(count):
                    tree = 2 * pair + (coins[start + i] >> pair & 1)
                    leaves[pair, i] = roots[k, tree]
                    for j in range(numbers, len(codes)):
                        block[j, i] = ranks[k, tree, np.uint32(starts[j] + codes[j, start + i])]
                _descend(block, splits, leaves[pair, :count])
            for i in range(count):
                a, b = 0.0, 0.0
                if k < numbers:
                    for pair in range(pairs):
                        a += moments[leaves[pair, i], 0]
                    a /= pairs
                    for pair in range(pairs):  # Where the trees disagree, the spread is wider.
                        b += moments[leaves[pair, i], 1] + abs(moments[leaves[pair, i], 0] - a)
                    b /= pairs
                else:
                    level = codes[k, start + i]
                    for pair in range(pairs):
                        low, high, same = spans[leaves[pair, i], 0], spans[leaves[pair, i], 1], 0
                        for at in range(np.uint32(low), np.uint32(high)):
                            same += members[at] == level
                        a, b = a + same / (high - low), b + 1 / (high - low)
                    a, b = a / pairs, pairs / b
                figures[0, start + i, k - first], figures[1, start + i, k - first] = a, b
        for i in range(min(count, len(kept) - start)):
            for pair in range(pairs):
                kept[start + i, pair] = leaves[pair, i]


@kernel
def _descend(block: Bytes, splits: Int32s, nodes: np.ndarray) -> None:
    """From roots to leaves. All rows step down together, so that their loads overlap."""
    for _ in range(DEEPEST):
        moved = 0
        for i in range(len(nodes)):
            node = nodes[i]
            value = block[np.uint32(splits[node, 0]), i]
            nodes[i] = splits[node, 2] + int(value > splits[node, 1]) + int(value == UNKNOWN)
            moved |= splits[node, 2] - node
        if not moved:
            break
