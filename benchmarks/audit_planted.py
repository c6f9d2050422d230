"""How often the audit finds a flaw planted in a generated series, and passes a sound one.

python benchmarks/audit_planted.py [--seeds 10]
"""

import argparse
import logging

import pandas as pd

from tocsin.datasets import make_plant
from tocsin.validation import audit

ROWS = 4800
KINDS = ["stuck", "shape_change", "out_of_season", "broken_relation", "drift", "level_shift"]
# A second event of one kind loses its label. The faint one is lost in any one sensor alone.
TWINS = {"twin": "level_shift", "faint twin": "shape_change"}
PLANTED = ["nothing", "spikes", "many events", *TWINS, "stranger", "late events"]


def make_series(planted: str, seed: int) -> pd.DataFrame:
    """The sound series has one event of each kind, so that no single rule finds them all."""
    kinds = {"spikes": ["spike"] * 6, "many events": KINDS * 4}
    kinds |= {name: [*KINDS, kind] for name, kind in TWINS.items()}
    plant = make_plant(ROWS, anomalies=kinds.get(planted, KINDS), seed=seed)
    events = plant.attrs["anomalies"]
    if planted in TWINS:
        plant.loc[events[-1]["start"] :, "label"] = 0
    if planted == "stranger":
        middle = (events[2]["stop"] + events[3]["start"]) // 2
        plant.loc[middle : middle + 4, "vibration_mm_s"] += 10
    if planted == "late events":
        plant = pd.concat([make_plant(4 * ROWS, anomalies=(), seed=seed + 1000), plant])
    return plant.drop(columns="time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = parser.parse_args().seeds
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    counts = {
        planted: sum(
            audit(make_series(planted, seed), label="label").summary["flawed"]
            for seed in range(seeds)
        )
        for planted in PLANTED
    }
    print(f"Series found flawed, of {seeds}:")
    print(pd.DataFrame(counts).T.to_string())
