from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tocsin.cli import _options as options
from tocsin.cli._measuring import Measuring
from tocsin.cli._output import show

_FOLDER = "From NAB, TSB-AD, TSB-UAD, UCR, TimeEval, SKAB or ADBench, or files with a label column."
_TRAINING = (
    "mixed: fit on the training rows as they are. normal: leave out their anomalies. "
    "none: look within whole files."
)


@options.option_groups
def benchmark(
    folder: Annotated[Path, Argument(metavar="FOLDER", help=_FOLDER)],
    *,
    detectors: Annotated[
        list[str] | None,
        Option(
            "--detector", metavar="NAME,…",
            help=f"Repeatable. {options.DETECTOR_HELP}",
        ),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the leaderboard and finished runs.")
    ] = Path("tocsin-results"),
    fresh: Annotated[bool, Option("--fresh", help="Reuse no finished run.")] = False,
    training: Annotated[str, Option(metavar="HOW", help=_TRAINING)] = "mixed",
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Rank by this.  [default: vus_pr; tables: auroc]")
    ] = None,
    measuring: Measuring,
    false_alarm_rate: options.FalseAlarmRate = None,
    label: options.Label = None,
    anomaly_label: options.AnomalyLabel = None,
    time: options.Time = None,
    no_time: options.NoTime = False,
    row_order: options.RowOrder = False,
    columns: options.Columns = None,
    ignore: options.Ignore = None,
    random_state: options.Seed = 0,
    n_jobs: options.Jobs = None,
    cluster: Annotated[
        str | None, Option(metavar="local|ADDRESS", help="Run on a Dask cluster.")
    ] = None,
    report: options.Report = None,
    reading: options.ReadingFlags,
    as_json: options.Json = False,
) -> None:  # fmt: skip
    """Run detectors over a folder of labelled files, and write a leaderboard.

    Run it again to resume. Example: tocsin benchmark NAB --detector auto,knn -o results
    """
    import tocsin
    from tocsin.tables.io import check_outputs
    from tocsin.validation.benchmarking import Setup, run_benchmark
    from tocsin.validation.evaluation import ColumnOptions, MetricOptions

    if report and report.resolve().parent != output.resolve():  # That folder is yet to be made.
        check_outputs(report=report, inputs=[folder])
    named = ColumnOptions(
        label, anomaly_label, options.time_setting(time, no_time, row_order), None,
        options.column_names(columns, ()), options.column_names(ignore, ()), reading.options,
    )  # fmt: skip
    metrics = MetricOptions(True, **vars(measuring))
    setup = Setup(named, metrics, training, false_alarm_rate, random_state)
    names = list(dict.fromkeys(map(str.strip, options.column_names(detectors, ()) or ["auto"])))
    with ExitStack() as stack:
        executor = None
        if cluster:
            from tocsin.deploy.dask import connect

            executor = stack.enter_context(connect(cluster)).get_executor(pure=False)
        result = run_benchmark(
            folder, names, setup,
            metric=metric, output=output, resume=not fresh, n_jobs=n_jobs, executor=executor,
        )  # fmt: skip
    if report:
        tocsin.report.write_report(result, report, title=result.name)
    show(f"{result}\n\nThe tables are in {output}.", result.to_dict(), as_json=as_json)
