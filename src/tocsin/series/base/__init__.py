"""What the series detectors share: periods, robust spreads and blame."""

from tocsin.series.base._causes import culprits
from tocsin.series.base._period import column_period, commonest, find_period, learnable
from tocsin.series.base._plausible import pruned_beyond
from tocsin.series.base._robust import baseline, bridged, discounted, misfit, quantile, spread
from tocsin.series.base._season import CYCLES, choose_period, seasonal_swing, widening
from tocsin.series.base._steadiness import known_mean, tail_spread, unseen_range
from tocsin.series.base._stretches import excerpt, learning_steps, pieces

__all__ = [
    "CYCLES", "baseline", "bridged", "choose_period", "column_period", "commonest", "culprits",
    "discounted", "excerpt", "find_period", "known_mean", "learnable", "learning_steps", "misfit",
    "pieces", "pruned_beyond", "quantile", "seasonal_swing", "spread", "tail_spread",
    "unseen_range", "widening",
]  # fmt: skip
