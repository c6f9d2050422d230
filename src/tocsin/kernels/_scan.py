"""The loops of a multiscale scan. Level k holds the windows of 2^k rows, by their first row."""

import numpy as np

from tocsin._types import Floats, Singles
from tocsin.kernels._compile import kernel

# A window yields to one that overlaps it by half or more, if it reaches less than this share of it.
_NEAR_PEAK = np.float32(0.9)
_BLOCK = 256


@kernel
def dyadic_means(series: Floats, levels: int) -> Singles:
    """The mean of every window at each level. Windows that would pass the end hold 0."""
    means = np.zeros((levels, len(series)), np.float32)
    for i in range(len(series)):
        means[0, i] = series[i]
    for level in range(1, levels):
        half = 2 ** (level - 1)
        left, right, own = means[level - 1], means[level - 1, half:], means[level]
        for i in range(len(series) - 2 * half + 1):
            own[i] = (left[i] + right[i]) / np.float32(2)
    return means


@kernel
def strongest_windows(
    means: Singles, centres: Floats, spreads: Floats, freedom: Floats, costs: Floats, direction: int
) -> Singles:
    """For each row, the evidence of the strongest window over it. Overwrites `means`.

    A window counts if it is more spreads from its level's centre than every window inside it, and
    is near a local peak. Its evidence is that distance as a normal deviate, less its level's cost.
    With a `direction` of 1 or −1, only windows on that side of the centre count.
    """
    levels, n = means.shape
    best, inside = np.zeros(n, np.float32), np.zeros(n, np.float32)
    for level in range(levels):
        width, own = 2**level, means[level]
        half, count = width // 2, n - width + 1
        centre, gain = np.float32(centres[level]), 1 / spreads[level]
        up, down = np.float32(gain * (direction >= 0)), np.float32(gain * (direction <= 0))
        middle, right = best[half // 2 :], best[half:]
        for i in range(count):
            own[i] = max((own[i] - centre) * up, (centre - own[i]) * down)
            inside[i] = max(best[i], middle[i], right[i])
        for i in range(count):
            best[i] = max(inside[i], own[i])
        # Four shifts each way stand in for a sliding maximum.
        for shift in range(half, 0, -max(1, half // 4)):
            later, beside = own[shift:], inside[shift:]
            for i in range(count - shift):
                inside[i] = max(inside[i], _NEAR_PEAK * later[i])
            for i in range(count - shift):
                beside[i] = max(beside[i], _NEAR_PEAK * own[i])
        for i in range(count):
            own[i] = own[i] if own[i] > max(inside[i], np.float32(costs[level])) else np.float32(0)
    evidence = np.zeros(n, np.float32)
    for level in range(levels - 1, -1, -1):
        width, own = 2**level, means[level]
        _discount(own, np.float32(freedom[level]), np.float32(costs[level]))
        # Each window hands its evidence to its two halves.
        second = own[width:]
        for i in range(n - width):
            second[i] = max(second[i], evidence[i])
        for i in range(n):
            evidence[i] = max(evidence[i], own[i])
    return evidence


@kernel
def _discount(deviations: Singles, freedom: np.float32, cost: np.float32) -> None:
    """Student's t as a normal deviate (Wallace 1959), less the cost."""
    half, near = np.float32(0.5), np.sqrt(np.float32(0.1) * freedom)
    for start in range(0, len(deviations), _BLOCK):
        block, far = deviations[start : start + _BLOCK], 0
        for i in range(len(block)):
            far += block[i] > near
        if far:
            for i in range(len(block)):
                if block[i] > 0:
                    block[i] = np.sqrt((freedom - half) * np.log1p(block[i] ** 2 / freedom)) - cost
        else:  # Here x / (1 + x / 2) is within 0.1% of log(1 + x), and it vectorises.
            for i in range(len(block)):
                square = block[i] * block[i]
                block[i] = np.sqrt((freedom - half) * square / (freedom + half * square)) - cost
