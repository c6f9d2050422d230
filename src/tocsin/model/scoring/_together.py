"""Score the next row of many adapting machines in one call, where their detector can."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

import numpy as np

from tocsin._types import Ints
from tocsin.detectors.base import AdaptiveDetector, Rows
from tocsin.model.scoring._batch import Batch
from tocsin.model.scoring._modes import AdaptingScoring
from tocsin.model.scoring._scored import Scored
from tocsin.model.scoring._scorer import Scorer
from tocsin.model.scoring._track import Track
from tocsin.model.scoring._verdicts import Explain, Verdicts
from tocsin.tables.parsing import excluded_rows

# A machine with more new rows than this is quicker alone.
_MOST_ROWS = 8


def score_together(
    scorers: Mapping[str, Scorer], scored: Scored, tracks: dict[str, Track], explain: Explain
) -> dict[str, Ints]:
    """Add to `scored` and move `tracks` on. Gives each machine's rows that are still to score."""
    batch = scored.batch
    left = dict(batch.machines)
    if batch.clock is None or len(left) < 2:
        return left
    waiting = [key for key, rows in left.items() if key in tracks and 0 < len(rows) <= _MOST_ROWS]
    times = batch.clock.times.tolist()
    while waiting:
        groups: dict[Hashable, list[str]] = defaultdict(list)
        for key in waiting:
            mode = scorers[key].mode if key in scorers else None
            if isinstance(mode, AdaptingScoring) and mode.follows(tracks[key], times[left[key][0]]):
                groups[scorers[key].settings].append(key)
        waiting = []
        for keys in groups.values():
            firsts = np.array([left[key][0] for key in keys])
            ordinary = _ordinary(scorers[keys[0]], batch, firsts)
            chosen = [key for key, kept in zip(keys, ordinary.tolist(), strict=True) if kept]
            if not chosen:
                continue
            scorer, firsts = scorers[chosen[0]], firsts[ordinary]
            assert isinstance(scorer.detector, AdaptiveDetector)
            clock = batch.clock.take(firsts).in_zone(scorer.zone) if scorer.dated else None
            rows = Rows(batch.values[firsts], clock=clock, given=scorer.constraints)
            streams = [(scorers[key].detector, tracks[key].learned) for key in chosen]
            for places, done in scorer.detector.advance_together(
                streams, rows, band=explain >= Explain.BAND
            ):
                scored.add(firsts[places], scorer.limited(Verdicts.of(done), rows.values[places]))
                for at, state in zip(places.tolist(), done.state, strict=True):
                    key = chosen[at]
                    latest, left[key] = times[left[key][0]], left[key][1:]
                    tracks[key] = Track(
                        tracks[key].tail, latest, 0, None, state, tracks[key].learner
                    )
                    if len(left[key]):
                        waiting.append(key)
    return left


def _ordinary(scorer: Scorer, batch: Batch, rows: Ints) -> np.ndarray:
    """Which of these rows are neither excluded nor past a limit."""
    assert batch.clock is not None
    special = np.zeros(len(rows), dtype=bool) if batch.excluded is None else batch.excluded[rows]
    if (excluded := excluded_rows(scorer.exclude, batch.clock.take(rows))) is not None:
        special = special | excluded
    if given := scorer.constraints:
        values = batch.values[rows]
        special = special | ((values < given.low) | (values > given.high)).any(axis=1)
    return ~special
