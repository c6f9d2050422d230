"""Which rows were faults, when nobody has said."""

import numpy as np
from scipy.ndimage import find_objects, label
from scipy.special import ndtri

from tocsin._types import Floats, Ints
from tocsin.calibration import runs_passing
from tocsin.kernels import block_peaks
from tocsin.series.forecasting import FINEST
from tocsin.series.monitor import _constants as tuned


def usual_peaks(values: Floats, centre: Floats) -> tuple[Floats, Floats, float]:
    """How far each column goes above and below `centre`, in the blocks that hold no fault.

    Also how far a standard normal law would go.
    """
    rows = len(values)
    blocks = min(rows, max(tuned.BLOCKS, rows // tuned.BLOCK_ROWS))
    faulty = min(tuned.MOST_FAULTS, int(tuned.FAULTY_SHARE * blocks))
    peaks = block_peaks(values, centre, blocks)
    peaks[peaks < FINEST / 10] = 0.0  # Beside mere rounding, any blip would look like a fault.
    # Faults are the machine's, not each sensor's, or many sensors would hide many faults.
    ordered = np.sort(peaks, axis=1)
    middling, usual = ordered[:, blocks // 2].max(axis=0), ordered[:, -1 - faulty].max(axis=0)
    excess = (peaks / np.where(middling > 0, middling, np.inf)).max(axis=(0, 2))
    # A sensor that always spikes keeps its peaks, or they would set the threshold for the others.
    low, high = np.quantile(peaks.max(axis=0), [0.25, 0.75], axis=0)
    spiky = (low > 0) & (high > 2.5 * low)
    peaks[:, (excess > _fence(excess))[:, None] & (~spiky | spiky.all())] = 0.0
    # A few more may be faults, though they do not stand that far out.
    excess = (peaks / (usual + 1e-9)).max(axis=(0, 2))
    worst = np.argsort(-excess, kind="stable")[:faulty]
    peaks[:, worst[excess[worst] > tuned.MARGIN]] = 0.0
    rank = min(1, faulty)  # The second highest, which varies less than the highest.
    high, low = np.sort(peaks, axis=1)[:, -1 - rank]
    return high, low, max(tuned.USUAL_PEAK, -float(ndtri((rank + 0.7) / (rows + 1))))


def _fence(peaks: Floats) -> float:
    """The height above which the peak of a block is a fault's. Nearly half of them may be.

    The lower peaks show how heavy the tail of normal rows is. Their logarithms follow Gumbel's law
    if that tail is a power, and the fence is where that law expects half a block to pass.
    """
    low, high = np.quantile(peaks, tuned.FENCE_QUANTILES)
    if low <= 0 or len(peaks) < tuned.BLOCKS:
        return np.inf
    steps = np.diff(-np.log(-np.log([*tuned.FENCE_QUANTILES, 1 - 0.5 / len(peaks)])))
    return float(high * max((high / low) ** (steps[1] / steps[0]), tuned.LEAST_FENCE))


def worst_stretches(scores: Floats, height: float) -> Ints:
    """The first, last and highest row of each faulty run, worst first."""
    stretches = []
    for (run,) in find_objects(label(runs_passing(scores, height))[0]):
        high = run.start + np.flatnonzero(scores[run] > height / 2)
        stretches.append((high[0], high[-1], high[scores[high].argmax()]))
    stretches.sort(key=lambda each: -scores[each[2]])
    return np.array(stretches, dtype=np.int64).reshape(-1, 3)
