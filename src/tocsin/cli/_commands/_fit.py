from pathlib import Path
from typing import Annotated

from typer import Option

from tocsin.cli._modelling import Modelling, Selecting
from tocsin.cli._options import Data, Json, Reading, Report, option_groups
from tocsin.cli._output import show


@option_groups
def fit(
    data: Data,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    report: Report = None,
    modelling: Modelling,
    selecting: Selecting,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """Learn what is normal from DATA, and save a model.

    Rows labelled anomalous are kept out. Example: tocsin fit history.csv -o line.tocsin
    """
    import tocsin
    from tocsin._feedback import collect_notices
    from tocsin.tables.io import all_or_nothing, check_outputs, read_table

    check_outputs([output, report], [data])
    with collect_notices() as notices:
        frame = read_table(data, reading.options)
        model = tocsin.fit(frame, **modelling.keywords(frame), **vars(selecting))
    model._summary["notices"] = notices
    model._summary["provenance"]["source"] = Path(data).name
    with all_or_nothing():
        model.save(output)
        if report:
            tocsin.report.write_report(model, report, data=frame, title=data)
    show(f"{model}\n{'Saved':<13}{output}", model.summary, as_json=as_json)
