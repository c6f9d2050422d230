"""New thresholds from newer normal rows, for detectors that stay as they were fitted."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    within_budget,
)
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring import Batch, Explain, Fitted, Scorer, Track
from tocsin.model.summary import ModelSummary, Promise, Recalibration, percent
from tocsin.model.training._summarising import now
from tocsin.tables.parsing import (
    Clock,
    find_column,
    named_like_label,
    ordered_clock,
    read_labels,
)
from tocsin.tables.schema import machine_names

# Partial rows score lower than complete ones, so they are left out while they are this few.
_MOST_PARTIAL = 0.2
# A threshold raised past this share of the rows hides most of what the detector could see.
_MOST_ALARMS = 0.25


def recalibrated(
    model: Fitted,
    table: pd.DataFrame,
    label: str | None,
    anomaly_label: object,
    rate: float | None,
    notices: Sequence[str],
) -> Fitted:
    """`notices` collects those of the whole job, for the new summary."""
    if rate is not None:
        check_rate(rate)
    summary = model.summary
    with thread_limit(model.n_jobs):
        normal, batch = _normal_rows(table, label, anomaly_label), Batch.of(model.schema, table)
        machines, names = batch.machines, machine_names(batch.frame, summary.by)
        if unknown := [names[key] for key in machines if key not in model.scorers]:
            notice(f"The model does not know the machine {listing(unknown)}; fit again to add it.")
        renewed, heard = {}, {}
        for name, rows in machines.items():
            if name in model.scorers and len(rows) >= LEAST_ROWS:
                values, clock = batch.part(rows)
                order, clock = (slice(None), None) if clock is None else ordered_clock(clock)
                own = _Newer(values[order], clock, normal[rows][order], summary.kind)
                with collect_notices(mute=len(model.scorers) > 1) as heard[names[name]]:
                    if outcome := own.renew(model.scorers[name], rate):
                        renewed[name] = outcome
        if len(model.scorers) > 1:
            notice_each(heard, "machine")
        if not renewed:
            each = " of one machine" if summary.by else ""
            raise TocsinError(
                f"Recalibration needs at least {LEAST_ROWS} normal rows{each} that can be scored. "
                f"The data has {counted(len(batch), 'row')}, {normal.sum():,} of them normal."
            )
        if kept := [summary.machine_name(key) for key in model.scorers if key not in renewed]:
            notice(f"{listing(kept)}: fewer than {LEAST_ROWS} normal rows, so the threshold stays.")
        scorers = model.scorers | {name: scorer for name, (scorer, _) in renewed.items()}
        before = np.concatenate([alarms for _, alarms in renewed.values()])
        if before.mean() > _MOST_ALARMS:
            notice(
                f"{percent(before.mean())} of these rows alarmed before. A threshold above them "
                "will miss much; if they are normal, fit a new model on them instead."
            )
    return replace(model, scorers=scorers, summary=_restated(summary, scorers, before, notices))


def _normal_rows(table: pd.DataFrame, label: str | None, anomaly_label: object) -> Bools:
    if label is not None:
        return read_labels(table[find_column(table, label)], anomaly_label) != 1
    if anomaly_label is not None:
        raise TocsinError("`anomaly_label` needs `label`, to say which column holds it.")
    if labels := [name for name in table if named_like_label(table[name])]:
        notice(f"Every row counts as normal. To go by {listing(labels)}, name it with `label`.")
    return np.ones(len(table), dtype=bool)


@dataclass(frozen=True)
class _Newer:
    """One machine's newer rows, in time order."""

    values: Floats
    clock: Clock | None
    normal: Bools
    kind: str

    def renew(self, scorer: Scorer, rate: float | None) -> tuple[Scorer, Bools] | None:
        """The new scorer and which rows alarmed under the old one, or None if rows are too few."""
        # A labelled fault must not reach later scores through their history.
        values = np.where(self.normal[:, None], self.values, np.nan)
        # The detector's own scores are calibrated, before the user's limits raise any.
        given = scorer.constraints
        unlimited = given and replace(
            given, low=np.full_like(given.low, -np.inf), high=np.full_like(given.high, np.inf)
        )
        verdicts, _ = replace(scorer, constraints=unlimited).judge(
            values, self.clock, Track(), Explain.NOTHING
        )
        used = ~np.isnan(verdicts.scores)
        complete = used & ~verdicts.partial
        if complete.sum() >= max(LEAST_ROWS, (1 - _MOST_PARTIAL) * used.sum()):
            used = complete
        if used.sum() < LEAST_ROWS:
            return None
        scores, old = verdicts.scores[used], scorer.detector.calibration_
        budget = None if rate else old.incident_rate
        rate = rate or old.rate
        if rate is None:
            rate = DEFAULT_RATE
            notice(f"The model promised no rate, and now takes {percent(rate)}.")
        detector = copy.copy(scorer.detector)
        detector.set_params(false_alarm_rate=rate, calibration="held_out")
        if detector.tags.adapts:
            calibration = detector.calibrate_series(scores, budget)
        elif budget:
            calibration = within_budget(scores, budget)
        elif self.kind == "series":
            calibration = held_out_in_time(scores, rate)
        else:
            calibration = held_out(scores, rate, by_deployed_scorer=True)
            if rate * (len(scores) + 1) < 1:
                notice(
                    f"{counted(len(scores), 'row')} are few for a rate of {percent(rate)}, so the "
                    f"threshold is extrapolated. About {round(1 / rate):,} would measure it."
                )
        detector.calibration_ = calibration
        known = np.where(used, verdicts.scores, np.nan)
        reference = Reference.learn(values[self.normal], known[self.normal], calibration)
        alarmed = verdicts.alarms[used] if detector.tags.adapts else old.alarms(scores)
        return replace(scorer, detector=detector, reference=reference), alarmed


def _restated(
    summary: ModelSummary, scorers: dict[str, Scorer], before: Bools, notices: Sequence[str]
) -> ModelSummary:
    promises = {
        key: Promise.of(scorers[key].detector.calibration_, own.step_seconds)
        for key, own in summary.each_machine.items()
    }
    return replace(
        summary,
        machines={
            key: replace(own, calibration=promises[key]) for key, own in summary.machines.items()
        },
        calibration=min(promises.values(), key=lambda promise: promise.rows),
        recalibration=Recalibration(now(), len(before), float(before.mean())),
        notices=list(notices),
    )
