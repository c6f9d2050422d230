from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from tocsin.cli import _options as options
from tocsin.cli._output import show


@options.option_groups
def diagnose(
    data: options.Data,
    *,
    start: Annotated[
        str, Option(metavar="TIME", help="When the trouble began. Earlier rows are the reference.")
    ],
    end: Annotated[
        str | None, Option(metavar="TIME", help="When it ended.  [default: the last row]")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL,…", help="What names machines or, with --measure, what to slice by."),
    ] = None,
    depends: Annotated[
        Path | None,
        Option(metavar="FILE.json", help='Which machine calls which, as {"web": ["db"]}.'),
    ] = None,
    measure: Annotated[
        str | None,
        Option(metavar="COL", help="Find the slice that changed this sum. count counts the rows."),
    ] = None,
    per: Annotated[
        str | None, Option(metavar="COL", help="Divide the measure by this sum, for a ratio.")
    ] = None,
    time: Annotated[str, Option(metavar="COL", help="The clock.")] = "auto",
    ignore: options.Ignore = None,
    report: options.Report = None,
    reading: options.ReadingFlags,
    as_json: options.Json = False,
) -> None:
    """Say where a change in DATA comes from: a machine and column, or a slice.

    It needs no model. Example: tocsin diagnose hosts.csv --start '2025-03-03 14:00' --by host
    """
    from tocsin._feedback import collect_notices
    from tocsin.diagnosis import examine
    from tocsin.tables.io import check_outputs, read_table

    check_outputs(report=report, inputs=[data, depends])
    with collect_notices() as notices:
        frame = read_table(data, reading.for_fit(None, ignore))
        by, ignore = options.column_names(by, frame), options.column_names(ignore, frame)
        found = examine(frame, start, end, by, depends, measure, per, time, ignore)
    found = replace(found, notices=notices)
    if report:
        from tocsin.report.pages import diagnosis_page

        diagnosis_page(found).write(report, data)
    show(found, found.to_dict(), as_json=as_json)
