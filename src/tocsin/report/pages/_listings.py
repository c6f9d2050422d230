"""The tables of a run: its events or alarms, and the changes that it took as normal."""

from collections.abc import Iterator, Sequence

from tocsin._feedback import counted
from tocsin.model.summary import NewNormal
from tocsin.report.charts import rarity
from tocsin.report.layout import MOST_TABLE_ROWS, Card, Table
from tocsin.report.pages._recording import MOST_NUMBERED, Recording
from tocsin.report.pages._strongest import AlarmedRow
from tocsin.report.pages._timelines import Timelines
from tocsin.report.pages._verdict import Verdict
from tocsin.tables.schema import by_columns

# How many cells of a row are shown, in a table and in a series, whose chart shows more.
_ROW_CELLS, _PEAK_CELLS = 30, 10


def event_table(run: Recording, verdict: Verdict, charts: Timelines) -> Iterator[Card]:
    top, axis = run.events.head(MOST_TABLE_ROWS), run.readings.axis
    kept = {(row.machine, row.time): row for row in run.strongest.rows}
    peaks = [kept.get(peak) for peak in zip(top["machine"], top["peak"], strict=True)]
    columns = {"#": [str(place + 1) for place in top.index]}
    if run.model.by:
        columns["Machine"] = [run.machines[key].name for key in top["machine"]]
    for title, times in (("From", top["start"]), ("To", top["end"])):
        columns[title] = [axis.text(time) for time in times]
    columns["Rows"] = [f"{rows:,}" for rows in top["rows"]]
    columns["Why, at its peak"] = top["reason"].tolist()
    columns |= _places(peaks)
    if run.confusion.any():
        columns["Labelled"] = ["yes" if one else "no" for one in verdict.is_labelled()[: len(top)]]
    columns["Rarity"] = list(map(rarity, top["p_value"]))
    named = [run.model.time, *by_columns(run.model.by)]
    table = Table(
        columns, ("Rows", "Line", "Rarity"),
        [charts.zoom(one.machine, one.column, one.start, one.end) for one in top.itertuples()],
        originals=[row.shown_cells(_PEAK_CELLS, named) if row else () for row in peaks],
        prose=["Why, at its peak"], unfolded=MOST_NUMBERED,
    )  # fmt: skip
    caption = _about_listing(len(top), len(run.events), "event", "`events`")
    if any(table.originals):
        caption = f"Below each is the row at its peak. {caption}"
    yield Card("events", "Events, strongest first", caption, table=table, wide=True)


def alarm_table(run: Recording, verdict: Verdict) -> Iterator[Card]:
    if not (rows := run.strongest.rows):
        return
    columns = {}
    if name := verdict.id_column:
        # A heading must be unique, and the user's may be one of those below.
        columns[f"{name} "] = [verdict.id_of(row) for row in rows]
    columns |= _places(rows)
    if "Line" not in columns:
        columns["Row"] = [f"{row.row:,}" for row in rows]
    if run.model.by:
        columns["Machine"] = [run.machines[row.machine].name for row in rows]
    columns["Why"] = [row.reason for row in rows]
    columns["Score"] = [f"{row.score:,.4g}" for row in rows]
    columns["Rarity"] = [rarity(row.p_value) for row in rows]
    count = sum(machine.alarms for machine in run.machines.values())
    originals = [row.shown_cells(_ROW_CELLS, [name, *by_columns(run.model.by)]) for row in rows]
    table = Table(columns, ("Score", "Rarity"), prose=["Why"], originals=originals, unfolded=20)
    caption = _about_listing(len(rows), count, "alarm", "`output`")
    yield Card("alarms", "Alarms, strongest first", caption, table=table, wide=True)


def _places(rows: Sequence[AlarmedRow | None]) -> dict[str, list[str]]:
    """Their files and lines, if they have any."""
    columns = {
        "File": [(row and row.file) or "" for row in rows],
        "Line": [str((row and row.line) or "") for row in rows],
    }
    return {heading: cells for heading, cells in columns.items() if any(cells)}


def new_normal_table(run: Recording, changes: list[NewNormal], charts: Timelines) -> Iterator[Card]:
    if not changes:
        return
    shown = changes[:MOST_TABLE_ROWS]
    times = list(map(run.time_of, shown))
    columns = {"Taken at": list(map(run.readings.axis.text, times))}
    if run.model.by:
        columns["Machine"] = [str(change.machine) for change in shown]
    columns["Column"] = [change.column for change in shown]
    columns["Old level"] = [f"{change.old:,.6g}" for change in shown]
    columns["New level"] = [f"{change.new:,.6g}" for change in shown]
    zooms = [
        charts.zoom(run.key_of(change), change.column, at, at)
        for change, at in zip(shown, times, strict=True)
    ]
    caption = "Each lasted so long that it stopped alarming. Check that none of them is a fault."
    if len(shown) < len(changes):
        caption += f" These are the first {len(shown):,} of {len(changes):,}."
    table = Table(columns, ("Old level", "New level"), zooms, prose=["Column"])
    yield Card("new_normals", "Taken as the new normal", caption, table=table, wide=True)


def _about_listing(shown: int, count: int, noun: str, keyword: str) -> str:
    part = f"The strongest {shown:,} of {counted(count, noun)}; {keyword} writes them all. "
    return f"{part * (shown < count)}Rarity is how seldom a normal row scores as high."
