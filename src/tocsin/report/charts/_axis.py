"""The time axis of a chart, and its times in words."""

from dataclasses import dataclass

import numpy as np

from tocsin._types import Floats
from tocsin.report.layout import MUTED, Spec, literal


@dataclass(frozen=True)
class Axis:
    """If `dated`, times are seconds since 1970. `zoned` ones are shown `offset` from UTC."""

    dated: bool = False
    title: str = "Row"
    zoned: bool = False
    offset: float = 0.0

    @property
    def zone(self) -> str:
        hours, minutes = divmod(round(abs(self.offset) / 60), 60)
        shift = f"{'+' if self.offset > 0 else '-'}{hours:02}:{minutes:02}" if self.offset else ""
        return f"UTC{shift}" if self.zoned else ""

    def shown(self, times: Floats) -> np.ndarray:
        if not self.dated:
            return times
        # As text: Plotly would shift a number into the reader's own time zone.
        stamps = np.round((times + self.offset) * 1e3).astype("datetime64[ms]")
        return np.datetime_as_string(stamps, unit="ms" if (times % 1).any() else "s")

    def text(self, time: float) -> str:
        if np.isnan(time):
            return "no time"
        if not self.dated:
            return f"{self.title.replace('Row', 'row').replace('Line', 'line')} {time:,.12g}"
        stamp = str(self.shown(np.array([time]))[0])
        return f"{stamp.removesuffix(':00').replace('T', ' ')} {self.zone}".rstrip()

    def spec(self) -> Spec:
        """The settings of Plotly's x axis."""
        return {
            "type": "date" if self.dated else "linear",
            "title": self.zone or None if self.dated else literal(self.title),
            "hoverformat": "%Y-%m-%d %H:%M:%S" if self.dated else ",.12~g",
            "showgrid": False, "ticks": "outside", "showline": True, "linecolor": MUTED,
            "tickcolor": MUTED, "exponentformat": "none", "separatethousands": True,
        }  # fmt: skip
