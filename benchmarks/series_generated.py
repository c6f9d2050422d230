"""`tocsin.detect` on generated series of many periods, with anomalies of many kinds and lengths.

Usage: python benchmarks/series_generated.py [DETECTOR]

Prints the mean VUS-PR for each background and kind of anomaly, and the share of rows that alarm
when nothing is planted.
"""

import logging
import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import tocsin
from tocsin.metrics import vus

SEEDS = 4
PERIODS = (7, 24, 50, 96.5, 170, 288, 500)
APERIODIC = ("noise", "autoregression", "walk", "counts")
PERIODIC = ("harmonics", "square", "trending", "beats")
KINDS = ("spike", "shift", "noise", "stuck", "speed", "damped", "flipped")
NEED_A_CYCLE = ("speed", "damped", "flipped")


def background(name: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A signal and the noise on it, both in units of a deviation that a viewer would notice."""
    period = rng.choice(PERIODS[2:] if name == "beats" else PERIODS)
    rows = max(int(rng.choice([2_000, 5_000, 12_000])), int(20 * period))
    shocks, flat = rng.normal(size=rows), np.zeros(rows)
    if name in APERIODIC:
        return flat, {
            "noise": shocks,
            "autoregression": lfilter([0.44], [1, -0.9], shocks),
            "walk": 0.15 * shocks.cumsum(),
            "counts": rng.poisson(4, rows) / 2,
        }[name]
    pace = np.ones(rows)
    if name == "beats":
        pace += 0.06 * lfilter([np.sqrt(2 / period)], [1, 1 / period - 1], rng.normal(size=rows))
    angle = 2 * np.pi * pace.cumsum() / period
    if name == "square":
        signal = np.sign(np.sin(angle + 0.1))
    elif name == "beats":
        signal = 4 * np.exp(40 * (np.cos(angle) - 1)) + np.exp(6 * (np.cos(angle - 2) - 1))
    else:
        signal = sum(np.sin(k * angle + rng.uniform(0, 7)) / k for k in (1, 2, 3))
    noise = rng.choice([0.03, 0.1, 0.25]) * shocks
    return signal, noise + (name == "trending") * np.linspace(0, 8, rows)


def planted(name: str, kind: str | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng([seed, *f"{name} {kind}".encode()])
    signal, noise = background(name, rng)
    values, labels = signal + noise, np.zeros(len(signal), dtype=bool)
    count = 0 if kind is None else rng.integers(1, 5)
    size = 1.0 if name in PERIODIC else 2.5
    for slot in range(count):
        length = 1 if kind == "spike" else min(rng.choice([20, 60, 150, 400]), len(values) // 40)
        start = int(len(values) * (slot + rng.uniform(0.2, 0.7)) / count)
        at = np.arange(start, start + length)
        sign, level = rng.choice([-1, 1]), signal.mean()
        values[at] = {
            "spike": values[at] + 2.5 * size * sign,
            "shift": values[at] + size * sign,
            "noise": values[at] + 0.8 * size * rng.normal(size=length),
            "stuck": values[start],
            "speed": signal[start + 2 * (at - start)] + noise[at],
            "damped": level + 0.3 * (signal[at] - level) + noise[at],
            "flipped": 2 * level - signal[at] + noise[at],
        }[kind]
        labels[at] = True
    return values, labels


def measure(name: str, kind: str | None, detector: str) -> float:
    if kind in NEED_A_CYCLE and name in APERIODIC:
        return np.nan
    figures = []
    for seed in range(SEEDS if kind else 3 * SEEDS):
        values, labels = planted(name, kind, seed)
        result = tocsin.detect(values, time=True, detector=detector)
        if kind is None:
            figures.append(100 * result["alarm"].mean())
        else:
            figures.append(vus(labels, result["score"], window=100, thresholds=250).pr)
    return float(np.mean(figures))


def main(detector: str = "auto") -> None:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    names = APERIODIC + PERIODIC
    table = pd.DataFrame(
        {
            kind or "clean alarms %": [measure(name, kind, detector) for name in names]
            for kind in (*KINDS, None)
        },
        index=names,
    )
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main(*sys.argv[1:])
