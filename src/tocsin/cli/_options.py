"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from tocsin.errors import TocsinError
from tocsin.registry import DETECTORS

if TYPE_CHECKING:
    from tocsin.tables.io import ReadOptions


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise BadParameter(f"{text!r} is not a share such as 0.01 or 1%.") from None


Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="CSV, TSV or JSON Lines (also compressed), Parquet or a workbook; a folder or a "
        "quoted pattern of them; or - for a pipe.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by `tocsin fit`.")]
Output = Annotated[
    str | None,
    Option(
        "--output", "-o", metavar="OUT",
        help="Write the input's columns and the result's: .csv, .tsv, .parquet, .jsonl, or -. "
        "With .xlsx, a sheet to review, strangest rows first.",
    ),
]  # fmt: skip
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Host = Annotated[
    str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it needs a token.")
]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")]
Token = Annotated[
    str | None,
    Option(metavar="TEXT", envvar="TOCSIN_TOKEN", help="The bearer token that clients send."),
]
NoToken = Annotated[bool, Option("--no-token", help="Serve anyone who can reach --host.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a report for a browser.")]
Accept = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Rows found right, or a reviewed .xlsx: their like do not alarm."),
]
Cleaned = Annotated[
    Path | None,
    Option(metavar="FILE", help="Copy DATA with the blamed cells emptied, and list each change."),
]
Fill = Annotated[
    bool, Option("--fill", help="With --cleaned, fill a series' cells with what was expected.")
]
Details = Annotated[
    bool, Option("--details", help="Add the column that departs most, and its expected range.")
]
Label = Annotated[str | None, Option(metavar="COL", help="The column of labels. Never a feature.")]
AnomalyLabel = Annotated[
    str | None, Option(metavar="VALUE", help="The label of an anomaly, if not 1, true or anomaly.")
]
Time = Annotated[
    str | None,
    Option(metavar="COL", help="The clock. By default, a date column that runs in order."),
]
NoTime = Annotated[bool, Option("--no-time", help="Treat the rows as a plain table.")]
RowOrder = Annotated[bool, Option("--row-order", help="Treat the rows as a series with no clock.")]
By = Annotated[
    list[str] | None, Option(metavar="COL,…", help="Model each machine named here on its own.")
]
Bucket = Annotated[
    str | None,
    Option(metavar="PERIOD", help="For a log of events: judge their counts and sums, as by 1h."),
]
Columns = Annotated[
    list[str] | None, Option(metavar="COL,…", help="Use only these columns. Repeatable.")
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COL,…", help="Leave these columns out. Repeatable.")
]
DETECTOR_HELP = f"auto, a recipe's .toml file, or: {', '.join(DETECTORS)}."
FalseAlarmRate = Annotated[
    float | None,
    Option(
        metavar="R",
        parser=_share,
        help="The share of normal rows that may alarm, as 0.01 or 1%.  [default: 0.0027]",
    ),
]
NewRate = Annotated[
    float | None,
    Option(metavar="R", parser=_share, help="A new rate. By default, the model's own."),
]
Calibration = Annotated[
    str | None, Option(metavar="RULE", help="held_out (the default), chi2, sigma or quota.")
]
Missing = Annotated[
    str, Option(metavar="HOW", help="Incomplete training rows: drop, impute, or auto.")
]
Seed = Annotated[int, Option("--random-state", "--seed", metavar="N", help="The random seed.")]
Jobs = Annotated[
    int | None, Option("--n-jobs", "-j", metavar="N", help="Threads. By default, every core.")
]


@dataclass(frozen=True)
class ReadingFlags:
    """How to read a file, where it does not say so itself."""

    encoding: Annotated[str, Option(metavar="NAME", help="The text encoding.")] = "utf-8"
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="Between cells: a character, tab or space.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")] = None
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2025.")
    ] = None
    header_row: Annotated[
        int | None, Option(metavar="N", help="The line with the column names; 0 for none.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    time_format: Annotated[
        str | None,
        Option(metavar="CODES", help="How times are spelled, such as '%Y%m%d%H'; or serial."),
    ] = None

    @property
    def options(self) -> "ReadOptions":
        from tocsin.tables.io import ReadOptions

        return ReadOptions(**vars(self))

    def for_fit(self, columns: list[str] | None, ignore: list[str] | None) -> "ReadOptions":
        """The names are not known yet, so a comma may either separate two or be part of one."""
        from tocsin.tables.parsing import Wanted

        named = ([*(own or ()), *(column_names(own, ()) or ())] for own in (columns, ignore))
        return replace(self.options, wanted=Wanted.by_fit(*named))


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options, such as `ReadingFlags`, as one parameter."""
    parameters, groups = [], {}
    for name, parameter in inspect.signature(command).parameters.items():
        if hasattr(parameter.annotation, "__dataclass_fields__"):
            groups[name] = parameter.annotation
            members = inspect.signature(parameter.annotation).parameters.values()
            parameters += [member.replace(kind=member.KEYWORD_ONLY) for member in members]
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def grouped(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in group.__dataclass_fields__})
        command(**given)

    vars(grouped)["__signature__"] = inspect.Signature(parameters)
    grouped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return grouped


def time_setting(time: str | None, no_time: bool, row_order: bool) -> str | bool:
    if (time is not None) + no_time + row_order > 1:
        raise TocsinError("Give only one of --time, --no-time and --row-order.")
    return False if no_time else row_order or time or "auto"


def column_names(given: list[str] | None, known: Any) -> list[str] | None:
    """Commas separate names, unless one of the `known` names has that comma."""
    if not given:
        return None
    return [name for item in given for name in ([item] if item in known else item.split(","))]
