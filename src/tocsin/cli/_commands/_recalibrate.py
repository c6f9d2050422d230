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
    Reading,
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
    false_alarm_rate: Annotated[
        float | None, Option(metavar="R", help="A new rate. By default, the model's own.")
    ] = None,
    n_jobs: Jobs = None,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Reset a model's threshold from newer normal DATA.

    Use rows that the model was not fitted on. Those labelled anomalous are kept out.
    Example: tocsin recalibrate line.tocsin last-week.csv -o line-2.tocsin
    """
    import tocsin
    from tocsin._feedback import collect_notices
    from tocsin.tables.io import check_outputs, read_table

    check_outputs([output], [model, data])
    old = tocsin.load(model)
    old.n_jobs = n_jobs
    with collect_notices() as notices:
        new = old.recalibrate(
            read_table(data, reading.options),
            label=label,
            anomaly_label=anomaly_label,
            false_alarm_rate=false_alarm_rate,
        )
    new._summary["notices"] = notices
    new.save(output)
    show(f"{new}\n{'Saved':<13}{output}", new.summary, as_json=as_json)
