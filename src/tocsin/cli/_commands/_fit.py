from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tocsin.cli._guidance import Knowledge, Monitoring
from tocsin.cli._modelling import Modelling, Selecting
from tocsin.cli._options import Accept, Data, Json, ReadingFlags, Report, option_groups
from tocsin.cli._output import show


@option_groups
def fit(
    data: Data,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    report: Report = None,
    modelling: Modelling,
    knowledge: Knowledge,
    monitoring: Monitoring,
    selecting: Selecting,
    accept: Accept = None,
    group: Annotated[
        str | None,
        Option(metavar="COL", help="Machines with one value here are peers, and teach new ones."),
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="local|ADDRESS", help="Fit the machines of --by on Dask."),
    ] = None,
    reading: ReadingFlags,
    as_json: Json = False,
) -> None:
    """Learn what is normal from DATA, and save a model.

    Rows labelled anomalous are kept out. Example: tocsin fit history.csv -o line.tocsin
    """
    from tocsin.api import fit_file
    from tocsin.validation.selection import Selector

    selector = Selector.asked(
        selecting.select, selecting.criterion, selecting.n_columns, modelling.random_state
    )

    def options(frame: Any) -> Any:
        return modelling.keywords(
            frame, group=group, accept=accept, **knowledge.known(frame), **monitoring.asked()
        )

    read_as = modelling.read_as(reading, knowledge.timezone)
    model = fit_file(data, read_as, options, selector, output, report, cluster, modelling.bucket)
    show(f"{model}\n{'Saved':<13}{output}", model.summary, as_json=as_json)
