"""The backtest's part of the report of `validate`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._types import Floats
from tocsin.model.summary import percent, roughly
from tocsin.report.charts import MOST_RASTER_ROWS, Axis, RasterRow, bars, raster
from tocsin.report.layout import BLUE, RED, Card, Table, Tone
from tocsin.validation.backtesting import Backtest

_DATES = Axis(dated=True)


def backtest_panels(backtest: Backtest | None) -> Iterator[Card]:
    if backtest is None:
        return
    settings, table = backtest.settings, backtest.table
    tones: list[Tone] = ["bad" if flooded else "plain" for flooded in settings["flooded"]]
    yield Card(
        "backtest", "Which budget to choose", " ".join([backtest.heading, *backtest.verdict]),
        table=Table(table, list(table)[1:], tones=tones), wide=True,
    )  # fmt: skip
    yield from _bars(backtest)
    yield _replay(backtest)
    if backtest.is_fleet:
        yield _machines(backtest)


def _bars(backtest: Backtest) -> Iterator[Card]:
    settings = backtest.settings
    weekly = settings["incidents_per_week"]
    caption = "How often someone would have been called" + ", per machine" * backtest.is_fleet
    caption += ". Red is over budget, or flooded."
    colours = np.where(settings["exceeded"] | (settings["flooded"] > 0), RED, BLUE).tolist()
    figure = bars(weekly, list(map(roughly, weekly)), colours=colours)
    yield Card("incidents", "Incidents a week", caption, figure)
    if backtest.labelled and settings["events"].any():
        found = settings["found"] / settings["events"]
        figure = bars(found, backtest.table["Events found"], range=[0, 1], tickformat=".0%")
        yield Card("found", "Events found", "An incident began at the labelled event.", figure)


def _replay(backtest: Backtest) -> Card:
    """A row for each setting or, in a fleet, for each machine at the model's own setting."""
    asked, incidents = backtest.settings.index[0], backtest.incidents
    if backtest.is_fleet:
        names = _own_counts(backtest)["machine"].head(MOST_RASTER_ROWS)
        tables = (backtest.replayed, incidents[incidents["setting"] == asked], backtest.events)
        rows = [
            RasterRow(name, *(_spans(table[table["machine"] == name]) for table in tables))
            for name in names
        ]
        caption = f"The incidents at {asked}, on the {len(rows)} machines that alarmed most."
    else:
        replayed, events = _spans(backtest.replayed), _spans(backtest.events)
        rows = [
            RasterRow(name, replayed, _spans(incidents[incidents["setting"] == name]), events)
            for name in backtest.settings.index
        ]
        caption = "The incidents that each setting would have raised."
    figure = raster(_DATES, rows, "Incident")
    return Card("replay", "The replay", caption, figure, wide=True)


def _machines(backtest: Backtest) -> Card:
    counts = _own_counts(backtest)
    columns = {
        "Machine": counts["machine"].tolist(),
        "Incidents a week": list(map(roughly, counts["incidents"] / counts["weeks"])),
        "False rows" if backtest.labelled else "Rows alarmed": list(map(percent, counts["share"])),
    }
    if backtest.labelled:
        columns["Events found"] = [
            f"{count.found} of {count.events}" for count in counts.itertuples()
        ]
    tones: list[Tone] = ["bad" if flooded else "plain" for flooded in counts["flooded"]]
    title = f"The machines at {backtest.settings.index[0]}"
    table = Table(columns, list(columns)[1:], tones=tones)
    return Card(
        "machines", title, "Those in red flooded." * ("bad" in tones), table=table, wide=True
    )


def _own_counts(backtest: Backtest) -> pd.DataFrame:
    """The machines at the model's own setting, by falling share of alarms on normal rows."""
    counts = backtest.machines[backtest.machines["setting"] == backtest.settings.index[0]]
    counts = counts.assign(share=counts["false_rows"] / counts["normal_rows"].clip(lower=1))
    return counts.sort_values("share", ascending=False, kind="stable")


def _spans(table: pd.DataFrame) -> Floats:
    return table[["start", "end"]].to_numpy("datetime64[ms]").astype(float) / 1e3
