from pathlib import Path
from typing import Annotated

from typer import Option

from tocsin.cli._modelling import Events
from tocsin.cli._options import (
    Accept,
    AnomalyLabel,
    Bucket,
    Cleaned,
    Data,
    Details,
    Fill,
    Jobs,
    Json,
    Label,
    ModelFile,
    Output,
    ReadingFlags,
    Report,
    option_groups,
)
from tocsin.cli._output import show


@option_groups
def score(
    model: ModelFile,
    data: Data,
    *,
    output: Output = None,
    report: Report = None,
    cleaned: Cleaned = None,
    fill: Fill = False,
    label: Label = None,
    anomaly_label: AnomalyLabel = None,
    normal_range: Annotated[
        bool, Option("--normal-range", help="Add each row's limits, for a model with --response.")
    ] = False,
    details: Details = False,
    accept: Accept = None,
    bucket: Bucket = None,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Resume the stream from here, and save it here.")
    ] = None,
    merging: Events,
    cluster: Annotated[
        str | None,
        Option(metavar="local|ADDRESS", help="Score the files on Dask, here or at a scheduler."),
    ] = None,
    n_jobs: Jobs = None,
    reading: ReadingFlags,
    as_json: Json = False,
) -> None:
    """Score DATA with a saved model, in chunks, whatever its size.

    DATA may be a quoted pattern such as 'parts/*.parquet', and OUT is then a folder. On a pipe,
    each line is answered as it arrives. Example: tocsin score line.tocsin today.csv -o out.csv
    """
    from tocsin.api import Outputs, score_files
    from tocsin.model.summary import describe_run
    from tocsin.runtime import FileScoring

    outputs = Outputs(output, report, **vars(merging), cleaned=cleaned, fill=fill)
    scoring = FileScoring(reading.options, label, anomaly_label, normal_range, details)
    run = score_files(
        model,
        data,
        scoring,
        outputs,
        state_file=state,
        cluster=cluster,
        n_jobs=n_jobs,
        bucket=bucket,
        accept=accept or (),
    )
    text = describe_run(run, with_model=False)
    show(text, run.to_dict(), as_json=as_json, stdout_taken=outputs.take_stdout)
