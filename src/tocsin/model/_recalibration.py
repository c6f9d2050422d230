"""New thresholds from newer normal rows, for detectors that stay as they were fitted."""

import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing, notice, notice_each
from tocsin._types import Bools, Floats
from tocsin.calibration import (
    DEFAULT_RATE,
    LEAST_ROWS,
    Reference,
    check_rate,
    held_out,
    held_out_in_time,
)
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring import Scorer, Track
from tocsin.model.summary import Summary, calibration_summary, machine_name, percent
from tocsin.tables.io import read_table
from tocsin.tables.parsing import (
    find_column,
    in_time_order,
    named_like_label,
    read_clock,
    read_labels,
)
from tocsin.tables.schema import machine_names, machine_rows

if TYPE_CHECKING:
    from tocsin.model._model import Model

# Partial rows score lower than complete ones, so they are left out while they are this few.
_MOST_PARTIAL = 0.2
# A threshold raised past this share of the rows hides most of what the detector could see.
_MOST_ALARMS = 0.25


def recalibrated(
    model: "Model", data: Any, label: str | None, anomaly_label: object, rate: float | None
) -> "Model":
    if rate is not None:
        check_rate(rate)
    schema, summary = model._schema, model.summary
    with collect_notices() as notices, thread_limit(model.n_jobs):
        table = read_table(data)
        normal, frame = _normal_rows(table, label, anomaly_label), schema.bind(table)
        values, clock_name = schema.encode(frame), schema.with_role("clock")
        clock = read_clock(frame[clock_name]) if clock_name in frame else None
        machines = machine_rows(frame, schema.with_role("machine"))
        names = machine_names(frame, schema.with_role("machine"))
        if unknown := [names[key] for key in machines if key not in model._scorers]:
            notice(f"The model does not know the machine {listing(unknown)}; fit again to add it.")
        renewed, heard = {}, {}
        for name, rows in machines.items():
            if name in model._scorers and len(rows) >= LEAST_ROWS:
                order, times = (slice(None), None) if clock is None else in_time_order(clock[rows])
                own = _Newer(values[rows[order]], times, normal[rows[order]], summary["kind"])
                with collect_notices(mute=len(model._scorers) > 1) as heard[names[name]]:
                    if outcome := own.renew(model._scorers[name], rate):
                        renewed[name] = outcome
        if len(model._scorers) > 1:
            notice_each(heard, "machine")
        if not renewed:
            each = " of one machine" if summary["by"] else ""
            raise TocsinError(
                f"Recalibration needs at least {LEAST_ROWS} normal rows{each} that can be scored. "
                f"The data has {counted(len(frame), 'row')}, {normal.sum():,} of them normal."
            )
        if kept := [machine_name(summary, key) for key in model._scorers if key not in renewed]:
            notice(f"{listing(kept)}: fewer than {LEAST_ROWS} normal rows, so the threshold stays.")
        scorers = model._scorers | {name: scorer for name, (scorer, _) in renewed.items()}
        before = np.concatenate([alarms for _, alarms in renewed.values()])
        if before.mean() > _MOST_ALARMS:
            notice(
                f"{percent(before.mean())} of these rows alarmed before. A threshold above them "
                "will miss much; if they are normal, fit a new model on them instead."
            )
    _restate(summary, scorers, before)
    return type(model)(schema, scorers, summary | {"notices": notices}, model.n_jobs)


def _normal_rows(table: pd.DataFrame, label: str | None, anomaly_label: object) -> Bools:
    if label is not None:
        return read_labels(table[find_column(table, label)], anomaly_label) != 1
    if anomaly_label is not None:
        raise TocsinError("--anomaly-label needs --label, to say which column holds it.")
    if labels := [name for name in table if named_like_label(table[name])]:
        notice(f"Every row counts as normal. To go by {listing(labels)}, name it with --label.")
    return np.ones(len(table), dtype=bool)


@dataclass(frozen=True)
class _Newer:
    """One machine's newer rows, in time order."""

    values: Floats
    clock: Floats | None
    normal: Bools
    kind: str

    def renew(self, scorer: Scorer, rate: float | None) -> tuple[Scorer, Bools] | None:
        """The new scorer and which rows alarmed under the old one, or None if rows are too few."""
        # A labelled fault must not reach later scores through their history.
        values = np.where(self.normal[:, None], self.values, np.nan)
        verdicts, _, _ = scorer.judge(values, self.clock, Track(), explain=False)
        used = ~np.isnan(verdicts.scores)
        complete = used & ~verdicts.partial
        if complete.sum() >= max(LEAST_ROWS, (1 - _MOST_PARTIAL) * used.sum()):
            used = complete
        if used.sum() < LEAST_ROWS:
            return None
        scores, old = verdicts.scores[used], scorer.detector.calibration_
        rate = rate or old.rate
        if rate is None:
            notice(f"The model promised no rate, and now takes {percent(rate := DEFAULT_RATE)}.")
        if self.kind == "series":
            calibration = held_out_in_time(scores, rate)
        else:
            calibration = held_out(scores, rate, by_deployed_scorer=True)
            if rate * (len(scores) + 1) < 1:
                notice(
                    f"{counted(len(scores), 'row')} are few for a rate of {percent(rate)}, so the "
                    f"threshold is extrapolated. About {round(1 / rate):,} would measure it."
                )
        detector = copy.copy(scorer.detector)
        detector.set_params(false_alarm_rate=rate, calibration="held_out")
        detector.calibration_ = calibration
        known = np.where(used, verdicts.scores, np.nan)
        reference = Reference.learn(values[self.normal], known[self.normal], calibration)
        return replace(scorer, detector=detector, reference=reference), old.alarms(scores)


def _restate(summary: Summary, scorers: dict[str, Scorer], before: Bools) -> None:
    machines = summary["machines"] or {"": summary}
    for name, own in machines.items():
        own["calibration"] = calibration_summary(
            scorers[name].detector.calibration_, own["step_seconds"]
        )
    weakest = min(machines.values(), key=lambda machine: machine["calibration"]["rows"])
    summary["calibration"] = weakest["calibration"]
    summary["recalibration"] = {
        "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "rows": len(before),
        "alarm_rate_before": float(before.mean()),
    }
