"""The suspects of a diagnosis, with their readings on one time axis."""

import numpy as np

from tocsin._feedback import counted
from tocsin.diagnosis import CAUTION, Diagnosis, Trace
from tocsin.report.charts import MOST_LANES, Axis, Lane, timeline
from tocsin.report.layout import Card, Page, Table, Tile
from tocsin.tables.volumes import wall_times

_FEWEST_ROWS_BEFORE = 60
_KEY = (
    "The likeliest suspect is on top. The dashed line is the start. The green band is what was "
    "expected, and red dots are outside it."
)


def diagnosis_page(found: Diagnosis) -> Page:
    episode, suspects = found.episode, found.findings
    lanes = [
        _lane(f"{place}. {one.name}", one.trace(), found, one.since)
        for place, one in enumerate(suspects[: MOST_LANES - len(found.context)], 1)
    ]
    lanes += [_lane(name, trace, found, np.inf) for name, trace in found.context]
    axis, panels, tiles = Axis(episode.dated, "Time"), [], []
    if episode.zone and lanes:
        times = np.floor(lanes[0].times)
        axis = axis.with_offsets(times, wall_times(times, episode.zone) - times)
    if lanes:
        figure = timeline(axis, lanes, marks=[(episode.start, "The start")])
        title, key = ("Side by side", _KEY) if suspects else ("The whole", "")
        panels.append(Card("timeline", title, key, figure, wide=True))
    if suspects:
        columns = {
            "#": [str(place) for place in range(1, len(suspects) + 1)],
            "Suspect": [one.name for one in suspects],
            "Since": [axis.text(np.floor(one.since)) for one in suspects],
            "Score": [f"{one.score:.1f}" for one in suspects],
            "Why": [one.reason for one in suspects],
        }
        table = Table(columns, numeric=["#", "Score"], prose=["Why"])
        panels.append(Card("suspects", "Suspects, likeliest first", table=table, wide=True))
        tiles = [
            Tile(counted(len(suspects), "suspect"), "moved more than usual"),
            Tile(axis.text(np.floor(suspects[0].since)), "is when the likeliest began to move"),
        ]
    return Page(
        "Diagnosis", found.verdict, "warn" if suspects else "plain",
        [f"{one.name}: {one.reason}" for one in suspects[:1]],
        [found.compared, CAUTION], tiles, panels, found.notices,
    )  # fmt: skip


def _lane(name: str, trace: Trace, found: Diagnosis, since: float) -> Lane:
    """A long reference would squeeze the episode into a sliver, so only its end is drawn."""
    first = int(np.searchsorted(trace.times, found.episode.start))
    rows = slice(max(0, first - max(_FEWEST_ROWS_BEFORE, 3 * (len(trace.times) - first))), None)
    times, values, band = trace.times[rows], trace.values[rows], trace.band[:, rows]
    outside = ((values < band[0]) | (values > band[1])) & (times >= since)
    return Lane(name, times, values, band, outside)
