from dataclasses import replace

from tocsin.cli import _options as options
from tocsin.cli._guidance import Role, declared_roles
from tocsin.cli._output import show


@options.option_groups
def inspect(
    data: options.Data,
    *,
    label: options.Label = None,
    anomaly_label: options.AnomalyLabel = None,
    time: options.Time = None,
    no_time: options.NoTime = False,
    row_order: options.RowOrder = False,
    by: options.By = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    role: Role = None,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Check DATA before fitting: columns, gaps, collinearity, labels.

    Example: tocsin inspect history.csv --columns temp1,temp2
    """
    from tocsin import validation
    from tocsin._feedback import collect_notices
    from tocsin.tables.io import read_table

    with collect_notices() as notices:
        frame = read_table(data, reading.for_fit(columns, ignore))
        found = validation.inspect(
            frame,
            label=label,
            anomaly_label=anomaly_label,
            time=options.time_setting(time, no_time, row_order),
            by=options.column_names(by, frame),
            columns=options.column_names(columns, frame),
            ignore=options.column_names(ignore, frame),
            roles=declared_roles(role),
        )
    show(found, replace(found, notices=tuple(notices)).to_dict(), as_json=as_json)
