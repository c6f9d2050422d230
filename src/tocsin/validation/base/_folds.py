"""Ways to split rows into folds, and what to say when the rows do not allow it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from tocsin._checks import require_choice, require_count
from tocsin._feedback import counted, notice
from tocsin._types import Floats, Ints
from tocsin.errors import TocsinError

SPLITS = ("stratified", "blocks", "plain", "group", "forward")
_BLOCKS_PER_FOLD = 4
_LEAST_FOLD = 2


class Fold(NamedTuple):
    """Positions of the rows to fit on, and of those to test on."""

    train: Ints
    test: Ints


def choose_split(split: str | None, *, in_time: bool, grouped: bool, alike: bool = False) -> str:
    """`alike` says that the neighbouring rows of a table resemble each other."""
    if split is None:
        for_table = "blocks" if alike else "stratified"
        return "group" if grouped else "forward" if in_time else for_table
    require_choice("split", split, SPLITS)
    if grouped != (split == "group"):
        raise TocsinError("The split 'group' and a column for `group` go together.")
    if in_time and split == "stratified":
        raise TocsinError(
            "These rows are a series, and shuffled folds would test a model on the neighbours of "
            "its own training rows. Use the split 'forward', or `time=False` for a plain table."
        )
    return split


def make_folds(
    split: str,
    count: int,
    n_folds: int,
    *,
    labels: Floats | None = None,
    groups: pd.Series | None = None,
    gap: int | None = None,
    random_state: int | None = 0,
) -> list[Fold]:
    """Split `count` rows. `labels` are 1, 0 or NaN."""
    require_count("folds", n_folds, least=2)
    if count < _LEAST_FOLD * (n_folds + 1):
        raise TocsinError(f"{counted(count, 'row')} cannot fill {n_folds:,} folds. Give more rows.")
    if gap is not None and split != "forward":
        raise TocsinError(f"A gap belongs to the split 'forward', not {split!r}.")
    if labels is not None:
        _require_both_classes(labels, n_folds if split in ("stratified", "blocks") else 1)
    rows = np.arange(count)
    if split == "forward":
        return _forward(rows, n_folds, gap)
    if split == "blocks":
        return _blocks(np.zeros(count) if labels is None else labels, n_folds)
    if split == "plain":
        pairs = KFold(n_folds).split(rows)
    elif groups is not None:
        pairs = GroupKFold(n_folds).split(rows, groups=_group_codes(groups, n_folds))
    else:
        pairs = _stratified(np.zeros(count) if labels is None else labels, n_folds, random_state)
    return [Fold(train, test) for train, test in pairs]


def note_empty_folds(folds: list[Fold], labels: Floats, split: str) -> None:
    empty = sum(not (labels[fold.test] == 1).any() for fold in folds)
    if empty:
        remedy = "the split 'stratified'" if split == "plain" else "fewer folds"
        notice(
            f"No anomaly falls in {empty} of {len(folds)} folds. Recall, F1 and the ranking "
            f"metrics are undefined there, and left out of the means. Try {remedy}."
        )


def _stratified(labels: Floats, n_folds: int, random_state: int | None) -> list[Fold]:
    if random_state is not None:
        require_count("random_state", random_state, least=0)
    strata = np.nan_to_num(labels, nan=2.0)
    if (strata == 2).sum() < n_folds:  # Too few unlabelled rows to be a stratum of their own.
        strata[strata == 2] = 0
    seed = None if random_state is None else random_state % 2**32
    return list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(strata, strata))


def _blocks(labels: Floats, n_folds: int) -> list[Fold]:
    """Stretches of normal rows are dealt out in turn, so that a sorted table's every part is seen.

    The anomalies are cut into one stretch for each fold, which keeps most events whole.
    """
    folds = np.empty(len(labels), dtype=np.int64)
    for rows, each in ((labels != 1, _BLOCKS_PER_FOLD), (labels == 1, 1)):
        count = int(rows.sum())
        folds[rows] = np.arange(count) * min(count, each * n_folds) // max(count, 1) % n_folds
    return [Fold(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(n_folds)]


def _forward(rows: Ints, n_folds: int, gap: int | None) -> list[Fold]:
    """Each block is tested by a model of all that came before it, less a gap."""
    first, *tested = np.array_split(rows, n_folds + 1)
    gap = len(first) // 10 if gap is None else gap
    require_count("gap", gap, least=0)
    if len(first) - gap < _LEAST_FOLD:
        raise TocsinError(
            f"A gap of {gap:,} rows leaves nothing of the first block of {len(first):,} to fit on. "
            "Use a smaller gap or fewer folds."
        )
    return [Fold(rows[: block[0] - gap], block) for block in tested]


def _group_codes(groups: pd.Series, n_folds: int) -> Ints:
    codes, distinct = pd.factorize(groups)
    if (codes < 0).any():
        raise TocsinError(
            f"The group column {groups.name!r} is empty in {counted((codes < 0).sum(), 'row')}. "
            "Give every row a group."
        )
    if len(distinct) < n_folds:
        remedy = f"Use `folds={len(distinct)}`" if len(distinct) > 1 else "Use another split"
        raise TocsinError(
            f"The column {groups.name!r} has {counted(len(distinct), 'group')}, "
            f"too few for {n_folds} folds. {remedy}."
        )
    return codes


def _require_both_classes(labels: Floats, least: int) -> None:
    for value, kind in ((1, "anomalous"), (0, "normal")):
        found = int((labels == value).sum())
        if found < least:
            fewer = f"Use `folds={found}`, label" if found > 1 else "Label"
            raise TocsinError(
                f"Too few {kind} rows: the labels mark {found}, and "
                + (f"{least} folds need one each. " if least > 1 else "the metrics need some. ")
                + f"{fewer} more rows, or leave out `label` to check the alarm rate alone."
            )
