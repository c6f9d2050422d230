"""The time axis of a chart, and its times in words."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tocsin._types import Floats
from tocsin.report.layout import MUTED, Spec, literal

# More changes of offset than daylight saving explains come from machines in several zones.
_MOST_OFFSETS = 100


@dataclass(frozen=True)
class Axis:
    """If `dated`, times are seconds since 1970. `zoned` ones are shown in UTC, or by `offsets`.

    Each of those is a time, and the seconds by which the data's clock is ahead from then on.
    """

    dated: bool = False
    title: str = "Row"
    zoned: bool = False
    offsets: tuple[tuple[float, float], ...] = ()

    def with_offsets(self, times: Floats, offsets: Floats) -> Self:
        """Show these times as they were written, so that a reader finds them in the file."""
        if not (self.offsets or (offsets.any() and not self.zoned)):
            return self
        known = np.vstack([np.reshape(self.offsets, (-1, 2)), np.column_stack([times, offsets])])
        known = known[~np.isnan(known[:, 0])]
        known = known[np.argsort(known[:, 0], kind="stable")]
        changes = known[np.diff(known[:, 1], prepend=np.nan) != 0].tolist()
        kept = tuple(map(tuple, changes)) if len(changes) <= _MOST_OFFSETS else ()
        return replace(self, zoned=True, offsets=kept)

    def shown(self, times: Floats) -> np.ndarray:
        if not self.dated:
            return times
        # As text: Plotly would shift a number into the reader's own time zone.
        stamps = np.round((times + self._offsets_at(times)) * 1e3).astype("datetime64[ms]")
        return np.datetime_as_string(stamps, unit="ms" if (times % 1).any() else "s")

    def text(self, time: float) -> str:
        if np.isnan(time):
            return "no time"
        if not self.dated:
            return f"{self.title.replace('Row', 'row').replace('Line', 'line')} {time:,.12g}"
        stamp = str(self.shown(np.array([time]))[0]).removesuffix(":00").replace("T", " ")
        return f"{stamp} {self._zone(time)}" if self.zoned else stamp

    def spec(self) -> Spec:
        """The settings of Plotly's x axis."""
        zone = "Local time" if len(self.offsets) > 1 else self._zone(0) if self.zoned else None
        return {
            "type": "date" if self.dated else "linear",
            "title": zone if self.dated else literal(self.title),
            "hoverformat": "%Y-%m-%d %H:%M:%S" if self.dated else ",.12~g",
            "showgrid": False, "ticks": "outside", "showline": True, "linecolor": MUTED,
            "tickcolor": MUTED, "exponentformat": "none", "separatethousands": True,
        }  # fmt: skip

    def _offsets_at(self, times: Floats) -> Floats:
        starts, offsets = np.transpose(self.offsets or [(0.0, 0.0)])
        return offsets[np.searchsorted(starts[1:], times, side="right")]

    def _zone(self, time: float) -> str:
        offset = float(self._offsets_at(np.array([time]))[0])
        hours, minutes = divmod(round(abs(offset) / 60), 60)
        return f"UTC{'+' if offset > 0 else '-'}{hours:02}:{minutes:02}" if offset else "UTC"
