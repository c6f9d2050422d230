"""Compare the metrics with values from TSB-AD 1.5 and prts 1.0.

python benchmarks/metric_references.py [tests/metrics/references.json]
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tocsin import metrics

TOLERANCE = 1e-9


def errors(case: dict[str, Any]) -> Iterator[float]:
    scores = np.array(case["scores"])
    labels = np.zeros(len(scores), dtype=int)
    for start, stop in case["events"]:
        labels[start:stop] = 1
    for known in case["vus"]:
        areas = metrics.vus(labels, scores, known["window"], known["thresholds"])
        yield from (areas.roc - known["roc"], areas.pr - known["pr"])
    for known in case["range"]:
        options = known["alpha"], known["bias"], known["cardinality"]
        found = metrics.range_metrics(labels, scores > case["alarm_above"], *options)
        yield from (found.precision - known["precision"], found.recall - known["recall"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "tests" / "metrics" / "references.json"
    parser.add_argument("references", nargs="?", type=Path, default=default)
    cases = json.loads(parser.parse_args().references.read_text())
    found = np.abs([error for case in cases for error in errors(case)])
    print(f"{len(found)} values in {len(cases)} series; the largest error is {found.max():.1e}")
    sys.exit(0 if found.max() <= TOLERANCE else 1)
