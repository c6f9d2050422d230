"""Extra trees (Geurts et al. 2006) that tell labelled anomalies from small bags of other rows.

So small a bag seldom holds an unlabelled anomaly, which would teach a tree that it is normal
(Mordelet and Vert 2014).
"""

from typing import Any

import numpy as np

from tocsin._types import Bools, Floats
from tocsin.kernels import Forest

_BAG = 256


def grow_likeness(
    points: Floats, labels: Bools, count: int, rng: np.random.Generator
) -> tuple[Forest, Floats]:
    """The trees, whose leaves hold a likeness from 0 to 1, and that of each row when unseen."""
    from sklearn.tree import ExtraTreeClassifier

    anomalies, others = np.flatnonzero(labels), np.flatnonzero(~labels)
    # Each tree also leaves out some labelled rows, to learn how alike a true anomaly looks.
    sizes = min(_BAG, max(1, 9 * len(anomalies) // 10)), min(_BAG, max(1, len(others) // 2))
    weights = np.repeat([sizes[1] / sizes[0], 1.0], sizes)
    trees, seen_sums, seen_counts = [], np.zeros(len(points)), np.zeros(len(points))
    for _ in range(count):
        drawn = zip((anomalies, others), sizes, strict=True)
        bag = np.concatenate([rng.choice(rows, size, replace=False) for rows, size in drawn])
        own = points[bag].astype(np.float32)
        grower = ExtraTreeClassifier(min_samples_leaf=2, random_state=int(rng.integers(2**31)))
        trees.append(grower.fit(own, labels[bag], weights, check_input=False).tree_)
        seen_sums[bag] += trees[-1].value[trees[-1].apply(own), 0, 1]
        seen_counts[bag] += 1
    forest = _as_forest(trees, points.shape[1])
    likeness = forest.mean_depths(points)
    unseen = (count * likeness - seen_sums) / np.maximum(count - seen_counts, 1)
    return forest, np.where(seen_counts < count, unseen.clip(0, 1).round(9), likeness)


def _as_forest(trees: list[Any], width: int) -> Forest:
    """scikit-learn's trees list their nodes in preorder, as a `Forest` does its splits."""
    sizes = np.array([tree.n_leaves - 1 for tree in trees])
    shape = len(trees), sizes.max() + 1
    features, firsts, middles = np.zeros((3, *shape), dtype=np.int32)
    cuts, values = np.zeros(shape, dtype=np.float32), np.zeros(shape)
    for at, (tree, size) in enumerate(zip(trees, sizes, strict=True)):
        leaf = tree.children_left < 0
        leaves_before = np.cumsum(leaf) - leaf
        features[at, :size], cuts[at, :size] = tree.feature[~leaf], tree.threshold[~leaf]
        firsts[at, :size] = leaves_before[~leaf]
        middles[at, :size] = leaves_before[tree.children_right[~leaf]]
        values[at, : size + 1] = tree.value[leaf, 0, 1]
    return Forest(features, cuts, firsts, middles, values, sizes, width)
