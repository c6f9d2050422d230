"""Reading a log of events for a model that was fitted on their volumes."""

from dataclasses import replace

import pandas as pd

from tocsin.errors import TocsinError
from tocsin.model.scoring import Fitted
from tocsin.tables.io import ReadOptions
from tocsin.tables.parsing import match_columns
from tocsin.tables.schema import by_columns, machine_parts
from tocsin.tables.volumes import COUNT, Bucketing, Periods


def counting_for(
    model: Fitted,
    reading: ReadOptions,
    period: str | None,
    label: str | None,
    anomaly_label: object,
) -> ReadOptions:
    """`reading`, made to count events by `period`, or else as the model's fit did."""
    schema, summary = model.schema, model.summary
    if (length := period or schema.bucket) is None:
        return reading
    step, by = summary.step_seconds, by_columns(schema.by)
    if not step or abs(Periods.of(length).seconds / step - 1) > 0.1:
        fitted = f"periods of {pd.Timedelta(seconds=step)}" if step else "rows that are no periods"
        raise TocsinError(f"`bucket` is {length}, but the model was fitted on {fitted}.")
    names = [summary.machine_name(key) for key in model.scorers]

    def volumes(frame: pd.DataFrame) -> pd.DataFrame:
        if period is None and all(match_columns(list(frame), [COUNT, *schema.names])):
            return frame  # Counted already.
        plan = Bucketing.learn(
            frame, length, by=by, time=summary.time or "auto", timezone=summary.timezone,
            sums=[name for name in schema.names if name != COUNT],
        )  # fmt: skip
        # A machine with no event in the whole file is the one that matters most.
        known = machine_parts(names, list(plan.by)) if by else None
        return plan.finished(frame, known, label, anomaly_label)

    return replace(reading, reshape=volumes)
