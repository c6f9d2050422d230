"""The charts of the reports."""

from tocsin.report.charts._axis import Axis
from tocsin.report.charts._comparisons import Rate, against_chance, bars, rate_bars, strips
from tocsin.report.charts._curves import Curve, curve_panels
from tocsin.report.charts._members import Members
from tocsin.report.charts._promise import (
    promise_sentence,
    promised_rates,
    rarity,
)
from tocsin.report.charts._raster import MOST_RASTER_ROWS, RasterRow, raster
from tocsin.report.charts._readings import Readings
from tocsin.report.charts._reduction import Envelope, Sample
from tocsin.report.charts._timeline import (
    MOST_LANES,
    MOST_SHADED,
    Lane,
    Scores,
    spans_of,
    timeline,
    timeline_caption,
    timeline_name,
)

__all__ = [
    "MOST_LANES", "MOST_RASTER_ROWS", "MOST_SHADED", "Axis", "Curve", "Envelope", "Lane", "Members",
    "RasterRow", "Rate", "Readings", "Sample", "Scores", "against_chance", "bars", "curve_panels",
    "promise_sentence", "promised_rates", "rarity", "raster", "rate_bars", "spans_of", "strips",
    "timeline", "timeline_caption", "timeline_name",
]  # fmt: skip
