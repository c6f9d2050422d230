from typing import Annotated

from typer import Option

from tocsin.cli._modelling import Events
from tocsin.cli._options import (
    AnomalyLabel,
    Data,
    Jobs,
    Json,
    Label,
    ModelFile,
    Output,
    Reading,
    Report,
    option_groups,
)
from tocsin.cli._output import show
from tocsin.errors import TocsinError


@option_groups
def score(
    model: ModelFile,
    data: Data,
    *,
    output: Output = None,
    report: Report = None,
    label: Label = None,
    anomaly_label: AnomalyLabel = None,
    normal_range: Annotated[
        bool, Option("--normal-range", help="Add each row's limits, for a model with --response.")
    ] = False,
    merging: Events,
    cluster: Annotated[
        str | None,
        Option(metavar="local|ADDRESS", help="Score the files on Dask, here or at a scheduler."),
    ] = None,
    n_jobs: Jobs = None,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Score DATA with a saved model, in chunks, whatever its size.

    DATA may be a quoted pattern such as 'parts/*.parquet', and OUT is then a folder. On a pipe,
    each line is answered as it arrives. Example: tocsin score line.tocsin today.csv -o out.csv
    """
    import tocsin
    from tocsin.deploy.dask import score_on_cluster
    from tocsin.model.summary import describe_run
    from tocsin.runtime import EventLog, Scoring, score_file
    from tocsin.tables.io import all_or_nothing, check_outputs, find_parts, write_table

    if cluster and (report or merging.events):
        raise TocsinError("--report and --events need the rows in one place. Leave out --cluster.")
    parts = find_parts(data)
    single = None if parts or cluster else output
    check_outputs([single, report, merging.events], [model, data, *(parts or [])])
    loaded = tocsin.load(model)
    loaded.n_jobs = n_jobs
    log = EventLog(loaded.summary, merging.min_duration, merging.quiet_period)
    observers = (
        [lambda frame, result: log.add(frame, result, frame.index + 1)] if merging.events else []
    )
    if report:
        from tocsin.report.pages import Recording, run_page

        recording = Recording(
            loaded.summary, loaded, label=label, anomaly_label=anomaly_label,
            min_duration=merging.min_duration, quiet_period=merging.quiet_period,
        )  # fmt: skip
        observers.append(recording.add)
    scoring = Scoring(reading.options, label, anomaly_label, normal_range)
    with all_or_nothing():
        if cluster:
            summary = score_on_cluster(loaded, data, output, scoring, cluster)
        else:
            summary = score_file(loaded, data, output, scoring, observers)
        if merging.events:
            summary["events"] = len(events := log.events())
            write_table(events, merging.events)
        if report:
            run_page(recording, summary).write(report, data)
    taken = "-" in (output, str(merging.events))
    show(describe_run(summary, with_model=False), summary, as_json=as_json, stdout_taken=taken)
