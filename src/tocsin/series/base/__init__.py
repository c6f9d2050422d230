"""What the series detectors share: sensors, the calendar, periods, spreads and blame."""

from tocsin.series.base._calendar import DAY, Calendar, turn_of_month
from tocsin.series.base._causes import culprits
from tocsin.series.base._gaps import bridged, whole_windows
from tocsin.series.base._period import column_period, commonest, find_period, learnable
from tocsin.series.base._plausible import pruned_beyond
from tocsin.series.base._season import CYCLES, choose_period, seasonal_swing, widening
from tocsin.series.base._sensors import ROUNDING_ROWS, Sensors
from tocsin.series.base._steadiness import known_mean, known_median, tail_spread, unseen_range
from tocsin.series.base._stretches import excerpt, excerpt_rows, in_order, learning_steps, pieces

__all__ = [
    "CYCLES", "DAY", "ROUNDING_ROWS", "Calendar", "Sensors", "bridged", "choose_period",
    "column_period", "commonest", "culprits", "excerpt", "excerpt_rows", "find_period", "in_order",
    "known_mean", "known_median", "learnable", "learning_steps", "pieces", "pruned_beyond",
    "seasonal_swing", "tail_spread", "turn_of_month", "unseen_range", "whole_windows",
    "widening",
]  # fmt: skip
