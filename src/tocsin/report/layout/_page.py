"""What a report is made of, and how it becomes one HTML file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from typing import Literal, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from tocsin import __version__
from tocsin._feedback import wording
from tocsin._names import shortened
from tocsin.errors import TocsinError
from tocsin.tables.io import atomic_path

Tone = Literal["good", "warn", "bad", "plain"]

MOST_TABLE_ROWS = 2_000
_LONGEST_TEXT = 600


class Tile(NamedTuple):
    """A figure to take in at a glance."""

    value: str
    meaning: str
    tone: Tone = "plain"

    @classmethod
    def of(cls, number: int, noun: str, rest: str = "", tone: Tone = "plain") -> "Tile":
        return cls(f"{number:,}", f"{noun}{'' if number == 1 else 's'} {rest}".rstrip(), tone)


class Zoom(NamedTuple):
    """The stretch of a chart that a row of a table is about."""

    chart: str
    start: str | float
    end: str | float


class Cell(NamedTuple):
    """One cell of the user's own row."""

    column: str
    text: str | None
    marked: bool = False


@dataclass(frozen=True)
class Table:
    """Cells by heading. `numeric` columns are flush right, and `prose` ones wrap.

    `zooms`, `tones` and `originals` have one entry per row, or none. An original is the user's
    row, and is shown below. Rows after the `unfolded` ones take a click.
    """

    columns: dict[str, list[str]]
    numeric: Sequence[str] = ()
    zooms: Sequence[Zoom | None] = ()
    tones: Sequence[Tone] = ()
    prose: Sequence[str] = ()
    originals: Sequence[Sequence[Cell]] = ()
    unfolded: int = 30

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))


@dataclass(frozen=True)
class Card:
    """A card on the page. Two that are not `wide` stand side by side."""

    name: str
    title: str
    caption: str = ""
    figure: Figure | None = None
    table: Table | None = None
    wide: bool = False


@dataclass(frozen=True)
class Page:
    """The verdict comes first: a `headline`, what was `found`, and how far to `trust` it."""

    kind: str
    headline: str
    tone: Tone
    found: list[str]
    trust: list[str]
    tiles: list[Tile]
    panels: list[Card]
    notices: Sequence[str] = ()

    @property
    def figures(self) -> dict[str, Figure]:
        return {panel.name: panel.figure for panel in self.panels if panel.figure is not None}

    def write(self, path: str | PathLike[str], title: str | None) -> None:
        if str(path) == "-":
            raise TocsinError(
                "A report goes to a file, not to a pipe. Name one, as in report.html."
            )
        templates = Environment(
            loader=PackageLoader("tocsin.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters["brief"] = lambda text, most=_LONGEST_TEXT: shortened(text, most)
        templates.filters["worded"] = wording.get()
        html = templates.get_template("page.html").render(
            page=self,
            title=title,
            plotly=get_plotlyjs(),
            most_rows=MOST_TABLE_ROWS,
            version=__version__,
            written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        )
        with atomic_path(path) as draft:
            draft.write_text(html, encoding="utf-8", errors="backslashreplace")


def facts(name: str, title: str, lines: Iterable[tuple[str, str]]) -> Card:
    """The lines that a command prints, as a table with no headings."""
    titles, texts = map(list, zip(*lines, strict=True))
    return Card(name, title, table=Table({"": titles, " ": texts}), wide=True)
