from dataclasses import replace

from tocsin.cli import _options as options
from tocsin.cli._guidance import Role
from tocsin.cli._modelling import Modelling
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
    bucket: options.Bucket = None,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    role: Role = None,
    reading: options.ReadingFlags,
    as_json: options.Json = False,
) -> None:
    """Check DATA before fitting: columns, gaps, collinearity, labels.

    Example: tocsin inspect history.csv --columns temp1,temp2
    """
    from tocsin import validation
    from tocsin._feedback import collect_notices
    from tocsin.tables.io import read_table

    chosen = Modelling(
        label=label, anomaly_label=anomaly_label, time=time, no_time=no_time, row_order=row_order,
        by=by, bucket=bucket, columns=columns, ignore=ignore, role=role,
    )  # fmt: skip
    with collect_notices() as notices:
        frame = read_table(data, chosen.read_as(reading))
        keywords = vars(chosen.keywords(frame))
        names = ("label", "anomaly_label", "time", "by", "columns", "ignore", "roles")
        found = validation.inspect(frame, **{name: keywords[name] for name in names})
    show(found, replace(found, notices=tuple(notices)).to_dict(), as_json=as_json)
