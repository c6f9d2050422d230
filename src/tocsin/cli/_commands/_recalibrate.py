from pathlib import Path
from typing import Annotated

from typer import Option

from tocsin.cli._options import (
    AnomalyLabel,
    Data,
    Jobs,
    Json,
    Label,
    ModelFile,
    NewRate,
    ReadingFlags,
    option_groups,
)
from tocsin.cli._output import show


@option_groups
def recalibrate(
    model: ModelFile,
    data: Data,
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The new model file to write.")
    ],
    label: Label = None,
    anomaly_label: AnomalyLabel = None,
    false_alarm_rate: NewRate = None,
    n_jobs: Jobs = None,
    reading: ReadingFlags,
    as_json: Json = False,
) -> None:
    """Reset a model's threshold from newer normal DATA.

    Use rows that the model was not fitted on. Those labelled anomalous are kept out.
    Example: tocsin recalibrate line.tocsin last-week.csv -o line-2.tocsin
    """
    from tocsin.api import recalibrate_file

    new = recalibrate_file(
        model, data, reading.options, output, n_jobs, label, anomaly_label, false_alarm_rate
    )
    show(f"{new}\n{'Saved':<13}{output}", new.summary, as_json=as_json)
