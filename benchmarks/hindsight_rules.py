"""What each special rule of `Hindsight` earns, by switching it off.

Usage: python benchmarks/hindsight_rules.py DATA [RULE ...]

The measures are those of series_ranking.py, whole_records.py, series_generated.py and
heartbeats.py.
"""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import product, repeat
from math import inf
from pathlib import Path

import heartbeats
import numpy as np
import pandas as pd
import series_generated as generated
from series_ranking import hit, labelled_series, vus_pr
from switching import switched_off
from whole_records import tally

from tocsin.series.hindsight import _baseline, _evidence, _robust, _scan, _tempering
from tocsin.series.hindsight._evidence import own_findings
from tocsin.series.hindsight._expectations import interpolation_errors, usual_cycle
from tocsin.series.hindsight._scale import Scale
from tocsin.series.hindsight._section import Section

# Where each rule is, and the value or the text with which it does nothing.
RULES = {
    "nearby-cycle": (usual_cycle, "len(series) < 4 * _NEARBY_CYCLES * period", "True"),
    "still-repeats": (Section.findings, "not still_repeats(series, period)", "False"),
    "analogue-cycle": (own_findings, "_fit_better(analogues, smooth, cycle)", "False"),
    "beside-spikes": (interpolation_errors, "None] * weights", "None] * 0 * weights"),
    "lone-spikes": (own_findings, " - spikes", ""),
    "noise-test": (own_findings, "_CHANGE_WEIGHT * noise", "0 * noise"),
    "explained-shape": (_evidence, "_EXPLAINING_SHARE", 1e9),
    "pulse-shape": (own_findings, "pulse_period(series)", "False"),
    "discords": (own_findings, "if discord else", "if False else"),
    "second-window": (_evidence, "_NOVEL_WINDOWS", (32,)),
    "lasting-steps": (_baseline, "_SHORTEST_BLOCK", inf),
    "many-steps": (_baseline, "_MOST_ALARMING_STEPS", inf),
    "intermittent": (_robust, "_RESTING", 2.0),
    "stormy-season": (_tempering, "_USUAL_PEAK", inf),
    "heavy-tail": (_tempering, "_RARE_PEAK", inf),
    "change-weight": (_evidence, "_CHANGE_WEIGHT", 1.0),
    "wide-cost": (_scan, "_COST_OF_DOUBLING", 0.0),
    "straight-spikes": (Scale.learn, "knee, quantile(readings, 0.9)", "knee, 1e300"),
    "gross-values": (_evidence, "_GROSS", inf),
    "relations": (Section.findings, "relation_findings(sensor, relation.implied)", "[]"),
}


def figures(data: Path) -> dict[str, float]:
    found = {
        name: np.mean([measure(series, "auto") for series in labelled_series(data / name)])
        for name, measure in (("nab", vus_pr), ("ecg", vus_pr), ("ucr", hit))
    }
    for source in ("river", "cloud"):
        paths = sorted((data / "field" / source).glob("*.parquet"))
        false, hits, events = np.array(list(map(tally, paths))).T
        found |= {f"{source} false %": 100 * false.mean(), source: hits.sum() / events.sum()}
    faults = product(generated.APERIODIC + generated.PERIODIC, generated.KINDS)
    found["generated"] = np.nanmean([generated.measure(*each, "auto") for each in faults])
    beats = product(heartbeats.KINDS, heartbeats.DISTURBANCES)
    return found | {"beats": np.mean([heartbeats.measure(*each, "auto") for each in beats])}


def figures_without(rule: str, data: Path) -> dict[str, float]:
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    with switched_off(*RULES[rule]) if rule in RULES else nullcontext():
        return figures(data)


def main(data: str, *rules: str) -> None:
    names = ["none", *(rules or RULES)]
    with ProcessPoolExecutor() as pool:
        lines = pd.DataFrame(pool.map(figures_without, names, repeat(Path(data))), index=names)
    print(lines.rename_axis("without").round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
