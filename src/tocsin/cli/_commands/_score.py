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


@option_groups
def score(
    model: ModelFile,
    data: Data,
    *,
    output: Output = None,
    report: Report = None,
    label: Label = None,
    anomaly_label: AnomalyLabel = None,
    merging: Events,
    n_jobs: Jobs = None,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Score DATA with a saved model, in chunks, whatever its size.

    On a pipe, each line is answered as it arrives. Example: tocsin score line.tocsin today.csv -o out.csv
    """
    import tocsin
    from tocsin.api._score_file import score_file
    from tocsin.model._events import EventLog
    from tocsin.model._tally import describe_run
    from tocsin.tables._writing import all_or_nothing, check_outputs, write_table

    check_outputs([output, report, merging.events], [model, data])
    loaded = tocsin.load(model)
    loaded.n_jobs = n_jobs
    log = EventLog(loaded.summary, merging.min_duration, merging.quiet_period)
    observers = (
        [lambda frame, result: log.add(frame, result, frame.index + 1)] if merging.events else []
    )
    with all_or_nothing():
        summary = score_file(
            loaded,
            data,
            output,
            reading.options,
            observers,
            label=label,
            anomaly_label=anomaly_label,
        )
        if merging.events:
            summary["events"] = len(events := log.events())
            write_table(events, merging.events)
    taken = "-" in (output, str(merging.events))
    show(describe_run(summary, with_model=False), summary, as_json=as_json, stdout_taken=taken)
