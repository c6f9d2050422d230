"""Fit on a series, and calibrate on contiguous blocks that the scorer did not see.

This is hv-block cross-validation (Racine 2000). The cost is six fits and two passes of scoring,
the second on a bounded sample.
"""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from tocsin._feedback import collect_notices, notice, progress
from tocsin._types import Bools, Floats, Ints
from tocsin.calibration import Calibration
from tocsin.detectors.base._method import Method
from tocsin.detectors.base._rescaling import on_final_scale
from tocsin.detectors.base._rows import Rows
from tocsin.errors import TocsinError
from tocsin.kernels import parallel_map

_BLOCKS = 5
# A longer block is sampled in unbroken stretches, which keep its bursts whole.
_MOST_SCORED = 50_000
_STRETCHES = 10
# A block is named if it makes the threshold this many times as far above the median score.
_DOMINANT = 3


def fit_in_blocks(detector: Method, rows: Rows) -> tuple[Floats, Calibration]:
    """Fit `detector` in place. Returns its training scores and its calibration."""
    assert detector.false_alarm_rate is not None and rows.steps is not None
    # A row with no value at all, such as one in a gap of the clock, is never judged.
    known = np.flatnonzero(~np.all(np.isnan(rows.values), axis=1)[rows.steps])
    if len(known) < _BLOCKS:
        raise TocsinError(
            f"A series needs at least {_BLOCKS} rows with a value to learn from; got {len(known)}."
        )
    detector.learn(rows)
    blocks = np.array_split(known, _BLOCKS)
    gap = min(max(1, detector.warm_up), len(known) // (4 * _BLOCKS))
    ranges = np.array([_column_ranges(rows.take(slice(b[0], b[-1] + 1))) for b in blocks])

    with collect_notices(mute=True), progress("Calibrating", len(blocks)) as advance:

        def score_unseen(index: int) -> Floats:
            block = blocks[index]
            seen = np.ones(len(rows), dtype=bool)
            seen[max(0, block[0] - gap) : block[-1] + gap + 1] = False
            twin, learned = _twin(detector), rows.take(seen)
            twin.learn(learned)
            stretches = (
                rows.take(stretch).with_history(twin.history) for stretch in _sample(block)
            )
            scores = [twin.score_all(_at_rest(stretch, ranges, index)) for stretch in stretches]
            advance(1)
            return on_final_scale(np.concatenate(scores), twin, detector, learned)

        unseen = parallel_map(score_unseen, range(len(blocks)))

    calibration = detector.calibrate_series(np.concatenate(unseen), rows.constraints.incident_rate)
    _name_dominant_block(unseen, blocks, calibration, len(rows))
    return detector.score_all(rows), calibration


def _twin(detector: Method) -> Method:
    twin = clone(detector)
    for name in detector.tags.found_at_fit:
        setattr(twin, name, getattr(detector, f"{name}_"))
    return twin


def _sample(block: Ints) -> list[Ints]:
    if len(block) <= _MOST_SCORED:
        return [block]
    length = _MOST_SCORED // _STRETCHES
    return [part[:length] for part in np.array_split(block, _STRETCHES)]


def _column_ranges(rows: Rows) -> Floats:
    table = rows.table
    return np.array([np.fmin.reduce(table), np.fmax.reduce(table)])


def _at_rest(rows: Rows, ranges: Floats, index: int) -> Rows:
    """`rows`, with each column that moves only in block `index` put back to its usual value.

    The twin takes such a column for a constant and any change in it for a gross fault. The final
    scorer does not, and one rare valve setting must not leave it deaf.
    """
    others = np.delete(ranges, index, axis=0)
    low, high = np.fmin.reduce(others[:, 0]), np.fmax.reduce(others[:, 1])
    resting: Bools = ~(low < high) & (ranges[index] != low).any(axis=0)
    if not resting.any():
        return rows
    usual = np.where(np.isnan(low), ranges[index].mean(axis=0), low)
    return replace(rows, values=np.where(resting & ~np.isnan(rows.values), usual, rows.values))


def _name_dominant_block(
    unseen: list[Floats], blocks: list[Ints], calibration: Calibration, length: int
) -> None:
    """One strange stretch of the history can raise the threshold above most faults."""
    worst = int(
        np.argmax([np.maximum(s - calibration.threshold, 0).sum() + s.max() for s in unseen])
    )
    rest = np.concatenate(unseen[:worst] + unseen[worst + 1 :])
    if len(rest) < 100 or calibration.rate is None:
        return
    median, top = np.quantile(rest, [0.5, 1 - calibration.rate])
    if min(calibration.threshold, unseen[worst].max()) - median > _DOMINANT * (top - median) > 0:
        row = np.concatenate(_sample(blocks[worst]))[unseen[worst].argmax()]
        notice(
            f"The history near step {row + 1:,} of {length:,} is unlike the rest and has raised "
            "the threshold a long way, so smaller faults will be missed. If that stretch was not "
            "normal, label it or leave it out."
        )
