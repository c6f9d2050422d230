"""Which of the history's held-out scores the threshold is set on."""

import numpy as np
from scipy.ndimage import label, maximum_filter1d
from scipy.special import ndtri

from tocsin._feedback import counted, notice
from tocsin._types import Bools, Floats
from tocsin.kernels import block_peaks
from tocsin.series.monitor import _constants as tuned


def normal_scores(held_out: Floats, length: int) -> Floats:
    """The scores of a history of `length` rows, in time order, without its unlabelled faults.

    A switch scores the same each time it turns, and the least change in that score would make every
    turn alarm. So scores are blurred a little, and none is below one normal chart's at its rank.
    """
    peaks = np.sort(block_peaks(held_out[:, None], np.zeros(1), tuned.BLOCKS)[0, :, 0])
    usual, middling = peaks[-1 - tuned.MOST_FAULTS], peaks[len(peaks) // 2]
    faulty = runs_reaching(held_out, max(tuned.FAULT * usual, tuned.LEAST_FAULT))
    if 0 < faulty.mean() <= tuned.FAULTY_SHARE:
        worst = int(held_out.argmax() * length / len(held_out))
        notice(
            f"{counted(int(faulty.sum()), 'row')} of the history, the worst near step {worst + 1:,}"
            f" of {length:,}, are unlike the rest and were taken for faults. The like will alarm."
        )
        held_out = held_out[~faulty]
    # In a short history the one highest score sets the threshold. It counts for no more than the
    # other blocks' peaks lead one to expect of it.
    if 2 * tuned.BLOCKS <= len(held_out) <= tuned.BLOCKS * tuned.BLOCK_ROWS:
        held_out = np.minimum(held_out, usual + tuned.MARGIN * (usual - middling))
    count = len(held_out)
    # Steps of the golden ratio are evenly spread, and fall into step with no cycle.
    scatter = np.arange(count) * (np.sqrt(5) - 1) / 2 % 1
    least = np.empty(count)
    least[np.lexsort((scatter, held_out))] = ndtri(
        0.5 + 0.5 * np.arange(1, count + 1) / (count + 1)
    )
    return np.maximum(held_out * (1 + tuned.JITTER * (2 * scatter - 1)), least)


def runs_reaching(scores: Floats, height: float, rows: int = 1) -> Bools:
    """Marks each run of high scores in which at least so many `rows` pass `height`."""
    if not (passing := scores > height).any():
        return passing
    runs, count = label(maximum_filter1d(scores > tuned.USUAL_PEAK, 5) | passing)
    return (np.bincount(runs[passing], minlength=count + 1) >= rows)[runs]
