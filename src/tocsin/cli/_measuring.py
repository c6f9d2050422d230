"""The options that `evaluate`, `audit` and `benchmark` share."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

EventsFile = Annotated[
    str | None,
    Option(metavar="FILE", help="Instead of --label: a table of each event's start and end."),
]


@dataclass(frozen=True)
class Measuring:
    window: Annotated[int, Option(metavar="ROWS", help="The widest buffer of VUS.")] = 100
    thresholds: Annotated[
        int | None, Option(metavar="N", help="Sample thresholds for VUS; TSB-AD takes 250.")
    ] = None
    delay: Annotated[
        int, Option(metavar="ROWS", help="How late an alarm may be, for delay-limited F1.")
    ] = 10
