"""The two ways in: learn from normal history, or look within data that has none."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, notice
from tocsin._types import Floats
from tocsin.errors import TocsinError
from tocsin.model import Model
from tocsin.model.summary import Tally
from tocsin.model.training import choose_detector, look_within, suited
from tocsin.tables.io import bounded_sample, is_dask_frame, read_table
from tocsin.tables.schema import prepare
from tocsin.validation.inspection import notice_if_series
from tocsin.validation.selection import Selector, select_and_train


def fit(
    data: Any,
    *,
    label: str | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    detector: Any = "auto",
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    missing: str = "auto",
    select: str | None = None,
    criterion: str | None = None,
    n_columns: int | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Model:
    """Learn what is normal from `data`, and set a threshold that keeps a false-alarm rate.

    Parameters:
        data: A path, a pandas or Polars frame, an Arrow table or an array. Of a Dask frame, a
            random sample of at most 200,000 rows is used.
        label: The column of labels. Rows labelled anomalous are kept out of an unsupervised fit.
        anomaly_label: The label of an anomaly, if it is not 1, true or "anomaly".
        time: "auto" takes a date column that runs mostly in order as the clock. Otherwise a
            column's name, True (row order is time) or False (a plain table).
        by: A column that names machines, each of which gets a model of its own.
        columns: Use only these.
        ignore: Use none of these.
        detector: "auto", a registered name, the path of a TOML recipe, or an estimator.
        false_alarm_rate: None keeps the detector's own, 0.0027.
        calibration: "held_out", "chi2", "sigma" or "quota". None keeps the detector's own.
        missing: "drop" incomplete rows, "impute" them, or "auto": drop up to a fifth of the rows.
        select: Choose the columns first: "forward", "backward" or "stepwise".
        criterion: What `select` judges by: "f1" (default), another label metric, "aic" or "bic".
        n_columns: How many columns `select` keeps. None goes on until no step helps.
        random_state: The seed, for a detector that was not given one of its own.
        n_jobs: Threads. None is every core. Results do not depend on it.

    >>> from tocsin.datasets import make_production_line
    >>> history, today = make_production_line()
    >>> result = fit(history, label="label").score(today)
    >>> list(result.columns)
    ['score', 'p_value', 'alarm', 'status', 'reason']
    """
    selector = Selector.asked(select, criterion, n_columns, random_state)
    with collect_notices() as notices:
        data, sampled = bounded_sample(data, random_state) if is_dask_frame(data) else (data, False)
        prepared = prepare(
            read_table(data), label=label, anomaly_label=anomaly_label, time=time, by=by,
            columns=columns, ignore=ignore,
        )  # fmt: skip
        chosen = choose_detector(
            detector, in_time=prepared.in_time, false_alarm_rate=false_alarm_rate,
            calibration=calibration, random_state=random_state, n_jobs=n_jobs,
        )  # fmt: skip
        if sampled and (prepared.in_time or chosen.tags.series):
            raise TocsinError(
                "This Dask frame is a series, which a random sample would break. Pass a stretch "
                f"of it of up to {len(data):,} rows, or time=False to fit it as a plain table."
            )
        prepared = suited(prepared, chosen, time)
        if time == "auto" and not prepared.in_time:
            notice_if_series(prepared)
        if selector is not None:
            selector.check(prepared, chosen)
        model, _ = select_and_train(prepared, chosen, missing, selector)
    model._summary["notices"] = notices
    if isinstance(data, str | PathLike):
        model._summary["provenance"]["source"] = Path(data).name
    return model


def detect(
    data: Any,
    *,
    label: str | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    detector: Any = "auto",
    false_alarm_rate: float | None = None,
    calibration: str | None = None,
    missing: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Find the anomalies inside `data`, with no clean history to learn from.

    The parameters are those of `fit`, less selection, and labels only evaluate the result. The rate
    is an estimate. Returns the same frame as `Model.score`, with a summary in `attrs["summary"]`.
    """
    with collect_notices() as notices:
        prepared = prepare(
            read_table(data), label=label, anomaly_label=anomaly_label, time=time, by=by,
            columns=columns, ignore=ignore,
        )  # fmt: skip
        chosen = choose_detector(
            detector, in_time=prepared.in_time, within=True, false_alarm_rate=false_alarm_rate,
            calibration=calibration, random_state=random_state, n_jobs=n_jobs,
        )  # fmt: skip
        model, result = look_within(suited(prepared, chosen, time), chosen, missing)
        _notice_ties(result)
    tally = Tally(model)
    tally.add(prepared.frame, result)
    result.attrs["summary"] = tally.summary(notices)
    if prepared.labels is not None:
        result.attrs["summary"]["labels"] = _against_labels(prepared.labels, result)
    return result


def _notice_ties(result: pd.DataFrame) -> None:
    scores = result["score"].dropna().to_numpy()
    tied = int(np.isclose(scores, scores.max(), rtol=1e-9, atol=0).sum())
    if tied > 1 and not result["alarm"].any():
        notice(
            f"No row alarms: the highest score is a tie among {tied:,} rows, too many to be rare, "
            "and equal rows get equal verdicts."
        )


def _against_labels(labels: Floats, result: pd.DataFrame) -> dict[str, Any] | None:
    from tocsin.metrics import point_metrics

    known = ~np.isnan(labels)
    if not known.any():
        return None
    scores = result["score"].fillna(-np.inf).to_numpy()
    return point_metrics(labels[known], result["alarm"].to_numpy()[known], scores[known]).to_dict()
