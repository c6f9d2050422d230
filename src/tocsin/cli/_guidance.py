"""The options by which users say what they know of their columns, and how to adapt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from tocsin.cli._options import column_names
from tocsin.errors import TocsinError

Role = Annotated[
    list[str] | None,
    Option(metavar="COL=ROLE", help="number, category, id or counter, in place of the guess."),
]


@dataclass(frozen=True)
class Knowledge:
    direction: Annotated[
        list[str] | None,
        Option(metavar="[COL=]up|down", help="Only departures that way alarm. Repeatable."),
    ] = None
    limit: Annotated[
        list[str] | None,
        Option(metavar="COL=LOW:HIGH", help="Always alarm outside these. One may be left out."),
    ] = None
    tolerance: Annotated[
        list[str] | None,
        Option(metavar="COL=AMOUNT", help="A smaller departure never alarms, as in a=2 or a=5%."),
    ] = None
    context: Annotated[
        list[str] | None,
        Option(metavar="COL,…", help="Inputs that shape what is expected, and never alarm."),
    ] = None
    exclude: Annotated[
        list[str] | None,
        Option(metavar="START/END", help="A period that teaches nothing and raises no alarm."),
    ] = None
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The calendar's zone, such as Europe/Berlin.")
    ] = None
    holidays: Annotated[
        str | None,
        Option(metavar="REGION", help="Expect its public holidays: DE, US-CA and so on."),
    ] = None

    def known(self, frame: Any) -> dict[str, Any]:
        """The keywords of `tocsin.fit` that these flags stand for."""
        ways = self.direction or []
        for_all = [way for way in ways if "=" not in way]
        if for_all and len(ways) > 1:
            raise TocsinError("Give --direction once for all columns, or as COL=up for each.")
        return {
            "direction": for_all[0] if for_all else _by_column("--direction", ways, str, "COL=up"),
            "limits": _by_column("--limit", self.limit, _limits, "COL=LOW:HIGH"),
            "tolerance": _by_column("--tolerance", self.tolerance, _amount, "COL=AMOUNT"),
            "context": column_names(self.context, frame),
            "exclude": self.exclude and [tuple(period.split("/")) for period in self.exclude],
            "timezone": self.timezone,
            "holidays": self.holidays,
        }


@dataclass(frozen=True)
class Monitoring:
    adapt: Annotated[
        bool | None,
        Option(help="Whether a series keeps learning. By default it does, given days of history."),
    ] = None
    relearn_after: Annotated[
        str | None,
        Option(metavar="SPAN", help="How long a lasting change alarms: rows, or such as 12h."),
    ] = None
    false_incidents: Annotated[
        str | None,
        Option(metavar="N/week", help="A budget for each machine, in place of a false-alarm rate."),
    ] = None

    def asked(self) -> dict[str, Any]:
        return vars(self) | {"adapt": "auto" if self.adapt is None else self.adapt}


def declared_roles(given: list[str] | None) -> dict[str, str] | None:
    return _by_column("--role", given, str, "COL=ROLE")


def _amount(text: str) -> float | str:
    return text if text.endswith("%") else float(text)


def _by_column(flag: str, given: list[str] | None, parse: Callable[[str], Any], form: str) -> Any:
    values = {}
    for item in given or ():
        name, _, text = item.rpartition("=")
        try:
            values[name] = parse(text)
        except ValueError:
            name = ""
        if not name:
            raise TocsinError(f"{flag} takes {form}; got {item!r}.")
    return values or None


def _limits(text: str) -> tuple[float | None, ...]:
    low, high = text.split(":")
    return tuple(float(side) if side.strip() else None for side in (low, high))
