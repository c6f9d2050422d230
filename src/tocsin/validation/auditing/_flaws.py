"""Flaws of a labelled series that need no search (Wu and Keogh 2021)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin._types import Bools, Floats, Ints
from tocsin.metrics.base import runs, widened

_WIDTHS = (5, 21, 101)
_BLOCKS = 20
_ROUNDING = 1e-6
_TRIVIAL_SHARE = 0.9
_DENSE_SHARE = 0.15
_CROWDED_SHARE = 0.2
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Flaw:
    figure: float
    flawed: bool
    detail: str

    @property
    def verdict(self) -> str:
        return "undefined" if np.isnan(self.figure) else "flawed" if self.flawed else "sound"


def triviality(sensors: dict[str, Floats], labels: Bools) -> Flaw:
    """The largest share of the events that one line of code ranks above every normal row."""
    starts, stops = runs(labels)
    trials = [
        (*_ranked_first(scores, starts, stops, reach), f"{rule} on {name!r}")
        for name, values in sensors.items()
        for rule, reach, scores in _one_liners(values)
    ]
    # Bonferroni's correction, since one of many rules may succeed by luck. The simplest wins ties.
    sure = [trial for trial in trials if trial[1] * len(trials) < _SIGNIFICANCE]
    solving = [trial for trial in sure if trial[0] >= _TRIVIAL_SHARE * len(starts)]
    found, _, rule = max(solving or trials, key=lambda trial: trial[0])
    if not found:
        return Flaw(0.0, False, "No one-line rule ranks an event first.")
    detail = f"{rule} ranks {found:,} of {counted(len(starts), 'event')} above every normal row"
    if not solving and found >= _TRIVIAL_SHARE * len(starts):
        detail += ", by a margin that could be luck"
    return Flaw(found / len(starts), bool(solving), f"The rule {detail}.")


def density(labels: Bools) -> Flaw:
    """The share of rows that are anomalous; also whether events are too close to tell apart."""
    starts, stops = runs(labels)
    lengths, gaps = stops - starts, starts[1:] - stops[:-1]
    close = int((gaps < np.maximum(5, np.minimum(lengths[1:], lengths[:-1]) / 2)).sum())
    share = float(labels.mean())
    detail = f"{share:.1%} of the rows are anomalous, in {counted(len(starts), 'event')}"
    if close:
        detail += f", with {counted(close, 'pair')} too close to tell apart"
    crowded = close > 0 and close >= _CROWDED_SHARE * len(gaps)
    return Flaw(share, share > _DENSE_SHARE or crowded, detail + ".")


def run_to_failure(labels: Bools) -> Flaw:
    """The AU-ROC of the row number as a score."""
    starts, stops = runs(labels)
    auroc = float(np.average(event_places(labels), weights=stops - starts))
    detail = (
        f"Position alone scores an AU-ROC of {auroc:.2f}; "
        f"the first event begins {starts[0] / len(labels):.0%} of the way through."
    )
    return Flaw(auroc, auroc >= 0.9 or (auroc >= 0.7 and is_late(event_places(labels))), detail)


def event_places(labels: Bools) -> Floats:
    """For each event, the share of the normal rows that come before it."""
    return np.cumsum(~labels)[runs(labels)[0]] / np.count_nonzero(~labels)


def is_late(places: Floats) -> bool:
    """Whether events lie later than evenly scattered ones would, 19 times in 20."""
    return bool((places.mean() - 0.5) * np.sqrt(12 * len(places)) > 1.645)


def block_peaks(scores: Floats) -> Floats:
    return np.array([block.max() for block in np.array_split(scores, min(_BLOCKS, len(scores)))])


def _one_liners(values: Floats) -> Iterator[tuple[str, int, Floats]]:
    """Each rule's text, how many rows to either side it reads, and its scores."""
    x = values - np.median(values)
    yield "x", 0, x
    yield "-x", 0, -x
    yield "abs(x - median(x))", 0, np.abs(x)
    yield "abs(diff(x))", 1, np.abs(np.diff(x, prepend=x[0]))
    for width in _WIDTHS:
        if width * _BLOCKS > len(x):
            return
        moving = pd.Series(x).rolling(width, center=True)
        centred = moving.mean()
        mean, spread = (part.bfill().ffill().to_numpy() for part in (centred, moving.std()))
        yield f"movmean(x, {width})", width // 2, mean
        yield f"-movmean(x, {width})", width // 2, -mean
        # At the ends a filled-in mean would lag behind the values, and look like an anomaly.
        yield f"abs(x - movmean(x, {width}))", width // 2, np.nan_to_num(np.abs(x - centred))
        yield f"movstd(x, {width})", width // 2, spread
        yield f"-movstd(x, {width})", width // 2, -spread


def _ranked_first(scores: Floats, starts: Ints, stops: Ints, reach: int) -> tuple[int, float]:
    """How many events peak above all normal rows, and the chance of that, were they normal too.

    The chance takes the peaks of normal stretches to follow Gumbel's law.
    """
    n = len(scores)
    normal = scores[~widened(starts, stops, reach, n)]
    if len(normal) < max(1, n / 4) and reach:
        return 0, 1.0
    bounds = np.column_stack([np.maximum(starts - reach, 0), np.minimum(stops + reach, n)])
    peaks = np.maximum.reduceat(np.append(scores, -np.inf), bounds.ravel())[::2]
    margins = peaks - normal.max()
    first = margins > _ROUNDING
    if not first.any():
        return 0, 1.0
    scale = max(block_peaks(normal).std() * np.sqrt(6) / np.pi, _ROUNDING)
    odds = np.diff(bounds).mean() / len(normal) * np.exp(-margins[first].min() / scale)
    left = odds * (len(starts) - np.arange(first.sum()))
    return int(first.sum()), float(np.prod(left / (1 + left)))
