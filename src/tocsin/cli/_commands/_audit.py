from typing import Annotated

from typer import Argument

from tocsin.cli import _options as options
from tocsin.cli._measuring import EventsFile
from tocsin.cli._output import show


@options.option_groups
def audit(
    data: Annotated[
        str, Argument(metavar="DATA", help="A labelled series, or a folder that `benchmark` reads.")
    ],
    *,
    label: options.Label = None,
    true_events: EventsFile = None,
    anomaly_label: options.AnomalyLabel = None,
    time: options.Time = None,
    row_order: options.RowOrder = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    n_jobs: options.Jobs = None,
    reading: options.ReadingFlags,
    as_json: options.Json = False,
) -> None:
    """Check labelled series for the flaws that make a benchmark mislead.

    They are triviality, anomaly density, suspect labels and run-to-failure bias.
    Example: tocsin audit pump.csv --label label
    """
    from tocsin.validation.auditing import audit_source
    from tocsin.validation.evaluation import ColumnOptions

    named = ColumnOptions(
        label, anomaly_label, options.time_setting(time, False, row_order), None,
        options.column_names(columns, ()), options.column_names(ignore, ()),
        reading.for_fit(columns, ignore),
    )  # fmt: skip
    result = audit_source(data, named, true_events, n_jobs)
    show(result, result.to_dict(), as_json=as_json)
