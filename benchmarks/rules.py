"""What each special rule of the monitor earns on the field data, by switching it off.

Usage: python benchmarks/rules.py DATA [RULE ...] [--budget] [--sources NAME ...]

The protocol is that of `field.py`. Each line has the means over the sources.
"""

from math import inf
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from field import arguments, by_source, counts_of, judge

from tocsin.calibration import _score_counts as law
from tocsin.series.monitor import _constants as monitor

# The constant that holds each rule, and the value at which the rule does nothing.
RULES = {
    "fence": (monitor, "LEAST_FENCE", inf),
    "few-faults": (monitor, "MOST_FAULTS", 0),
    "wander": (monitor, "WANDER", 0.0),
    "slow-cost": (monitor, "SLOW_COST", 0.0),
    "joint": (monitor, "JOINT_FROM", inf),
    "follow": (monitor, "FOLLOW", 0.0),
    "wear": (monitor, "WEAR", inf),
    "widen": (monitor, "GAIN_UP", 0.0),
    "narrow": (monitor, "GAIN_DOWN", 0.0),
    "intermittent": (monitor, "QUIET_ROWS", 1e-9),
    "wait-in-hours": (monitor, "RELEARN_SECONDS", (0, inf)),
    "learn-calendar": (monitor, "LEAST_EFFECT", inf),
    "least-effect": (monitor, "LEAST_EFFECT", 0.0),
    "budget-floor": (law, "LEAST_FOR_BUDGET", 0.0),
    "budget-share": (law, "BUDGET_SHARE", 1.0),
}


def judge_without(path: Path, rule: str, budget: bool) -> dict[str, object]:
    if rule == "none":
        return judge(path, "tocsin", budget)
    with patch.object(*RULES[rule]):
        return judge(path, "tocsin", budget)


def main() -> None:
    asked, lines = arguments(__doc__, list(RULES), list(RULES)), {}
    for rule in ["none", *asked.names]:
        lines[rule] = by_source(counts_of(asked, judge_without, rule)).loc["all"]
    print(pd.DataFrame(lines).T.rename_axis("without").round(2).to_string())


if __name__ == "__main__":
    main()
