from typing import Annotated

from typer import Option

from tocsin.cli import _options as options
from tocsin.cli._measuring import EventsFile, Measuring
from tocsin.cli._output import show


@options.option_groups
def evaluate(
    data: options.Data,
    *,
    label: Annotated[str | None, Option(metavar="COL", help="The column of labels.")] = None,
    true_events: EventsFile = None,
    score: Annotated[
        str | None, Option(metavar="COL", help="Higher is stranger.  [default: score]")
    ] = None,
    alarm: Annotated[
        str | None, Option(metavar="COL", help="The alarms.  [default: alarm, if beside score]")
    ] = None,
    threshold: Annotated[
        str | None,
        Option(metavar="X", help="Scores from X up are alarms; best tunes it on the labels."),
    ] = None,
    measuring: Measuring,
    anomaly_label: options.AnomalyLabel = None,
    time: options.Time = None,
    no_time: options.NoTime = False,
    row_order: options.RowOrder = False,
    by: Annotated[
        list[str] | None, Option(metavar="COL,…", help="Lay the machines named here end to end.")
    ] = None,
    random_state: options.Seed = 0,
    report: options.Report = None,
    reading: options.ReadingFlags,
    as_json: options.Json = False,
) -> None:
    """Judge any detector's scores against labels, beside what random scores get.

    Example: tocsin evaluate scored.csv --label label --score score
    """
    import tocsin
    from tocsin.tables.io import check_outputs
    from tocsin.validation.evaluation import ColumnOptions, MetricOptions, evaluate_table

    check_outputs(report=report, inputs=[data, true_events])
    clock, by = options.time_setting(time, no_time, row_order), options.column_names(by, ())
    result = evaluate_table(
        data,
        {"label": label, "score": score, "alarm": alarm},
        ColumnOptions(anomaly_label=anomaly_label, time=clock, by=by, reading=reading.options),
        MetricOptions(not no_time, **vars(measuring)),
        threshold=threshold, events=true_events, seed=random_state,
    )  # fmt: skip
    if report:
        tocsin.report.write_report(result, report, title=data)
    show(result, result.to_dict(), as_json=as_json)
