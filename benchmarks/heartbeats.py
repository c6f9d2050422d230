"""`tocsin.detect` on generated heartbeats, whose shape changes and whose baseline wanders.

Usage: python benchmarks/heartbeats.py [DETECTOR]

Prints the mean VUS-PR for each kind of odd beat and of disturbance. The whole beat is labelled.
"""

import logging
import sys

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import tocsin
from tocsin.metrics import vus

ROWS, SEEDS = 20_000, 2
# The place, width and height of each wave, with times as shares of the usual cycle.
USUAL = np.array(
    [
        [-0.2, 0.03, 0.12],
        [-0.03, 0.01, -0.15],
        [0, 0.013, 1],
        [0.035, 0.012, -0.25],
        [0.3, 0.06, 0.25],
    ]
)
WIDE = np.array([[0, 0.04, 0.8], [0.08, 0.04, -0.3], [0.32, 0.08, -0.35]])
KINDS = ("wide", "early", "wide and early")
DISTURBANCES = ("none", "changing", "wandering", "both", "both and noise")


def slow(rng: np.random.Generator, count: int, width: float) -> np.ndarray:
    """Smooth noise with a deviation of 1."""
    wave = gaussian_filter1d(rng.normal(size=count), width, mode="wrap")
    return (wave - wave.mean()) / wave.std()


def heartbeats(kind: str, disturbance: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([seed, *kind.encode()])
    cycle, share = rng.uniform(80, 130), rng.uniform(0.01, 0.06)
    count, rows = int(1.2 * ROWS / cycle), np.arange(ROWS)
    odd = rng.random(count) < share
    odd[rng.integers(10, count // 2)] = True
    waits = 1 + 0.05 * slow(rng, count, 15) + 0.02 * rng.normal(size=count)
    times = cycle * (waits.cumsum() - 2 - 0.3 * odd * ("early" in kind))
    changes = np.array([slow(rng, count, 20) for _ in USUAL]).T
    breath = 1 + 0.1 * np.sin(np.arange(count) * 1.4)
    values, labels = np.zeros(ROWS), np.zeros(ROWS, dtype=bool)
    for beat, time in enumerate(times):
        waves = (WIDE if odd[beat] and "wide" in kind else USUAL).copy()
        if disturbance not in ("none", "wandering"):
            waves[:, 2] *= breath[beat] * (1 + 0.25 * changes[beat, : len(waves)])
        near = np.abs(rows - time) < cycle
        offsets = (rows[near, None] - time) / cycle - waves[:, 0]
        values[near] += np.exp(-((offsets / waves[:, 1]) ** 2) / 2) @ waves[:, 2]
        labels |= odd[beat] & (np.abs(rows - time) < cycle / 2)
    if disturbance not in ("none", "changing"):  # It comes in spells, as when a patient moves.
        values += 0.12 * slow(rng, ROWS, cycle / 2) * np.exp(0.8 * slow(rng, ROWS, 5 * cycle))
    spells = np.exp(0.7 * slow(rng, ROWS, 2 * cycle)) if "noise" in disturbance else 1
    return (values + 0.015 * spells * rng.normal(size=ROWS)).round(3), labels


def measure(kind: str, disturbance: str, detector: str) -> float:
    figures = []
    for seed in range(SEEDS):
        values, labels = heartbeats(kind, disturbance, seed)
        scores = tocsin.detect(values, time=True, detector=detector)["score"]
        figures.append(vus(labels, scores, window=100, thresholds=250).pr)
    return float(np.mean(figures))


def main(detector: str = "auto") -> None:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    figures = {kind: [measure(kind, each, detector) for each in DISTURBANCES] for kind in KINDS}
    table = pd.DataFrame(figures, index=DISTURBANCES)
    print(table.round(2).to_string(), f"\nmean {table.to_numpy().mean():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
