from tocsin.cli._modelling import Events, Modelling
from tocsin.cli._options import Data, Json, Output, Reading, Report, option_groups
from tocsin.cli._output import show


@option_groups
def detect(
    data: Data,
    *,
    output: Output = None,
    report: Report = None,
    modelling: Modelling,
    merging: Events,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Find the anomalies inside DATA, with no clean history.

    Labels, if given, only evaluate the result. Example: tocsin detect line.csv -o alarms.csv
    """
    import tocsin
    from tocsin._feedback import collect_notices
    from tocsin.model.summary import describe_run
    from tocsin.runtime import EventLog
    from tocsin.tables.io import all_or_nothing, beside, check_outputs, read_table, write_table

    check_outputs([output, report, merging.events], [data])
    with collect_notices() as notices:
        frame = read_table(data, reading.options)
        result = tocsin.detect(frame, **modelling.keywords(frame))
    summary = result.attrs["summary"]
    summary["notices"] = notices
    with all_or_nothing():
        if merging.events or summary["model"]["kind"] == "series":
            log = EventLog(summary["model"], merging.min_duration, merging.quiet_period)
            log.add(frame, result, frame.index + 1)
            summary["events"] = len(events := log.events())
        if merging.events:
            write_table(events, merging.events)
        if report:
            run = {"label": modelling.label, "anomaly_label": modelling.anomaly_label}
            run |= {"min_duration": merging.min_duration, "quiet_period": merging.quiet_period}
            tocsin.report.write_report(result, report, data=frame, title=data, **run)
        if output:
            write_table(beside(frame, result), output)
    taken = "-" in (output, str(merging.events))
    show(describe_run(summary, with_model=True), summary, as_json=as_json, stdout_taken=taken)
