"""What the series detectors share: the transform, the calendar, periods, spreads and blame."""

from tocsin.series.base._calendar import DAY, Calendar, steady_shape
from tocsin.series.base._causes import CAUSE_SHARE, MOST_CAUSES, culprits
from tocsin.series.base._gaps import bridged, whole_windows
from tocsin.series.base._holidays import SpecialDays, checked_region
from tocsin.series.base._kinds import counts_behind, counts_things, logger_codes
from tocsin.series.base._modes import MOST_MODES, SETTLING_ROWS, Modes, switch_columns
from tocsin.series.base._period import column_period, commonest, find_period, learnable
from tocsin.series.base._plausible import pruned_beyond
from tocsin.series.base._season import CYCLES, choose_period, seasonal_swing, widening
from tocsin.series.base._steadiness import (
    cell_means,
    known_mean,
    known_median,
    shrunk,
    tail_spread,
    unseen_range,
)
from tocsin.series.base._stretches import (
    MOST_CELLS,
    excerpt,
    excerpt_rows,
    in_order,
    learning_steps,
    pieces,
)
from tocsin.series.base._transform import Transform, usual_step, wrapped
from tocsin.series.base._year import YEAR, Year

__all__ = [
    "CAUSE_SHARE", "CYCLES", "DAY", "MOST_CAUSES", "MOST_CELLS", "MOST_MODES", "SETTLING_ROWS",
    "YEAR", "Calendar", "Modes", "SpecialDays", "Transform", "Year", "bridged", "cell_means",
    "checked_region", "choose_period", "column_period", "commonest", "counts_behind",
    "counts_things", "culprits", "excerpt", "excerpt_rows", "find_period", "in_order", "known_mean",
    "known_median", "learnable", "learning_steps", "logger_codes", "pieces", "pruned_beyond",
    "seasonal_swing", "shrunk", "steady_shape", "switch_columns", "tail_spread", "unseen_range",
    "usual_step", "whole_windows", "widening", "wrapped",
]  # fmt: skip
