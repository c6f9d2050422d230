"""What each special rule of the monitor earns on the field data, by switching it off.

Usage: python benchmarks/rules.py DATA [RULE ...] [--budget] [--sources NAME ...]

The protocol is that of `field.py`. Each line has the means over the sources.
"""

from contextlib import nullcontext
from itertools import chain
from math import inf
from pathlib import Path

import pandas as pd
from field import arguments, by_source, counts_in, fitted, for_each_record, verdicts
from switching import switched_off

from tocsin.calibration import ScoreCounts
from tocsin.calibration import _score_counts as law
from tocsin.series.monitor import _constants as monitor
from tocsin.series.monitor._adapting import Learner
from tocsin.series.monitor._calendar_learning import with_block_in_calendar
from tocsin.series.monitor._chart import ControlChart
from tocsin.series.monitor._faults import usual_peaks
from tocsin.series.monitor._panel import Panel
from tocsin.series.monitor._phases import Homing
from tocsin.series.monitor._step import step
from tocsin.series.monitor._transitions import _watching, settled

# Where each rule is, and the value or the text with which it does nothing.
IN_A_FIT = {
    "fence": (monitor, "LEAST_FENCE", inf),
    "few-faults": (monitor, "MOST_FAULTS", 0),
    "spiky-sensors": (usual_peaks, "(~spiky | spiky.all())", "(spiky | True)"),
    "wander": (monitor, "WANDER", 0.0),
    "slow-cost": (monitor, "SLOW_COST", 0.0),
    "unseen-range": (ControlChart.learn, "unseen_range(seen, fitted)", "0.0"),
    "spike-ratio": (Panel.learn, "sensors.knee.any()", "False"),
    "steady-drift": (Panel.learn, "(sensors.turn == 0)", "0.0"),
    "rounded-rest": (Panel._stuck, "levels.rounding is not None", "False"),
    "joint-forecast": (Panel.learn, "cross.lengths * sharper", "cross.lengths * 0"),
    "joint-score": (monitor, "JOINT_FROM", inf),
    "wait-in-hours": (monitor, "RELEARN_SECONDS", (0, inf)),
    "uncounted-faults": (ScoreCounts.of, "not faulty.any()", "True"),
    "budget-floor": (law, "LEAST_FOR_BUDGET", 0.0),
    "budget-share": (law, "BUDGET_SHARE", 1.0),
}
# These leave the model as it is, so they share one fit.
IN_A_STREAM = {
    "follow": (monitor, "FOLLOW", 0.0),
    "wear": (monitor, "WEAR", inf),
    "widen": (monitor, "GAIN_UP", 0.0),
    "narrow": (monitor, "GAIN_DOWN", 0.0),
    "intermittent": (monitor, "QUIET_ROWS", 1e-9),
    "learn-calendar": (monitor, "LEAST_EFFECT", inf),
    "least-effect": (monitor, "LEAST_EFFECT", 0.0),
    "moved-calendar": (with_block_in_calendar, "days.following(panel.baseline.calendar)", "days"),
    "short-alarms": (with_block_in_calendar, "schedule.history_days >= 14", "False"),
    "nearer-relation": (Panel._results, "learned is not None", "False"),
    "changed-partner": (Panel._results, "adjusted.changed.any()", "False"),
    "echoes": (Learner._settled, "echoes = sensors &", "echoes = False &"),
    "changed-twice": (settled, "alarmed * again", "alarmed * 0"),
    "wanderer-settles": (step, "tuned.MARGIN, 1.0", "1.0, 1.0"),
    "wanderer-returns": (_watching, "spreads[0] > 2 * nearest", "False"),
    "watch-relation": (_watching, "*= 0.5 *", "*= 0.0 *"),
    "halfway-back": (Homing.of, "(back | (sudden == 0))", "True"),
}
RULES = IN_A_FIT | IN_A_STREAM


def judge_without(path: Path, rules: list[str], budget: bool) -> list[dict[str, object]]:
    record = pd.read_parquet(path)
    whole, lines = fitted(record, budget), []
    for rule in rules:
        with switched_off(*RULES[rule]) if rule in RULES else nullcontext():
            model = fitted(record, budget) if rule in IN_A_FIT else whole
            lines.append({"without": rule, **counts_in(path, record, verdicts(model, record))})
    return lines


def main() -> None:
    asked = arguments(__doc__, list(RULES), list(RULES))
    records = pd.DataFrame(chain(*for_each_record(asked, judge_without, ["none", *asked.names])))
    if asked.records:
        print(records.round(4).to_string(index=False))
    lines = {
        rule: by_source(part).loc["all"] for rule, part in records.groupby("without", sort=False)
    }
    print(pd.DataFrame(lines).T.rename_axis("without").round(3).to_string())


if __name__ == "__main__":
    main()
