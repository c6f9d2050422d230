from typing import Any

from tocsin.cli._guidance import Knowledge
from tocsin.cli._modelling import Events, Modelling
from tocsin.cli._options import (
    Accept,
    Cleaned,
    Data,
    Details,
    Fill,
    Json,
    Output,
    ReadingFlags,
    Report,
    option_groups,
)
from tocsin.cli._output import show


@option_groups
def detect(
    data: Data,
    *,
    output: Output = None,
    report: Report = None,
    cleaned: Cleaned = None,
    fill: Fill = False,
    details: Details = False,
    accept: Accept = None,
    modelling: Modelling,
    knowledge: Knowledge,
    merging: Events,
    reading: ReadingFlags,
    as_json: Json = False,
) -> None:
    """Find the anomalies inside DATA, with no clean history.

    Labels, if given, only evaluate the result. Example: tocsin detect line.csv -o alarms.csv
    """
    from tocsin.api import Outputs, detect_file
    from tocsin.model.summary import describe_run

    def options(frame: Any) -> Any:
        return modelling.keywords(frame, **knowledge.known(frame))

    outputs = Outputs(output, report, **vars(merging), cleaned=cleaned, fill=fill)
    read_as = modelling.read_as(reading, knowledge.timezone)
    run = detect_file(data, read_as, options, outputs, details=details, accept=accept or ())
    text = describe_run(run, with_model=True)
    show(text, run.to_dict(), as_json=as_json, stdout_taken=outputs.take_stdout)
