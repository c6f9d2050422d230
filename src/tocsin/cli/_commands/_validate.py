from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

from typer import Exit, Option

from tocsin.cli._guidance import Knowledge, Monitoring
from tocsin.cli._modelling import Modelling, Selecting
from tocsin.cli._options import DETECTOR_HELP, Data, Json, ReadingFlags, Report, option_groups
from tocsin.cli._output import show


@dataclass(frozen=True)
class Comparing(Modelling):
    """The options of `fit`, with room for several detectors."""

    detector: Annotated[
        list[str] | None,
        Option(metavar="NAME,…", help=f"Repeatable. Default: auto and baselines. {DETECTOR_HELP}"),
    ] = None  # type: ignore[assignment]

    def arguments(self, frame: Any, **more: Any) -> dict[str, Any]:
        """The arguments of `validate`. Among several, --response is for 'conditional' alone."""
        names = [name.strip() for item in self.detector or () for name in item.split(",")]
        shaped = "conditional" if "conditional" in names else (names or ["auto"])[0]
        single: dict[str, Any] = vars(self) | {"detector": shaped}
        options = Modelling(**single).keywords(frame, **more)
        given = ((field, getattr(options, field.name)) for field in fields(options))
        keywords = {field.name: value for field, value in given if value is not field.default}
        built = keywords.pop("detector", "auto")
        if not names:
            return keywords | {"detectors": None if built == "auto" else built}
        return keywords | {"detectors": [built if name == shaped else name for name in names]}


@option_groups
def validate(
    data: Data,
    *,
    require: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="Exit with 1 unless the first detector has, say, 'f1>=0.8'."),
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="The number of folds.")] = 5,
    split: Annotated[
        str | None,
        Option(metavar="HOW", help="stratified, blocks, forward (series), plain or group."),
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Keep each of these groups within one fold.")
    ] = None,
    gap: Annotated[
        int | None, Option(metavar="N", help="Rows to skip before each forward test block.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="What ranks the detectors.  [default: f1]")
    ] = None,
    backtest: Annotated[
        bool | None,
        Option(help="Replay DATA, and count incidents by budget.  [default: if it has dates]"),
    ] = None,
    budget: Annotated[
        list[str] | None,
        Option(metavar="N/week,…", help="The budgets for the backtest to try. Repeatable."),
    ] = None,
    history: Annotated[
        str | None,
        Option(metavar="SPAN", help="What the backtest fits on, such as 14d.  [default: half]"),
    ] = None,
    report: Report = None,
    comparing: Comparing,
    knowledge: Knowledge,
    monitoring: Monitoring,
    selecting: Selecting,
    reading: ReadingFlags,
    as_json: Json = False,
) -> None:
    """Compare detectors on rows of DATA that they did not see.

    Each fold runs all of `fit` afresh. Without labels it checks the alarm rate and how stable the
    ranking is. A series is also replayed, to help choose a budget of false incidents.
    Example: tocsin validate history.csv --label label --require 'f1>=0.8'
    """
    import tocsin
    from tocsin._feedback import collect_notices
    from tocsin.tables.io import check_outputs, read_table

    check_outputs(report=report, inputs=[data])
    with collect_notices() as notices:
        frame = read_table(data, comparing.read_as(reading, knowledge.timezone))
        options = comparing.arguments(frame, **knowledge.known(frame), **monitoring.asked())
        result = tocsin.validation.validate(
            frame, folds=folds, split=split, group=group, gap=gap, metric=metric,
            require=require or (), backtest=backtest, history=history, **options, **vars(selecting),
            budgets=[text.strip() for item in budget or () for text in item.split(",")],
        )  # fmt: skip
    result = replace(result, notices=tuple(notices))
    if report:
        tocsin.report.write_report(result, report, title=data)
    show(result, result.to_dict(), as_json=as_json)
    if not result.passed:
        raise Exit(1)
