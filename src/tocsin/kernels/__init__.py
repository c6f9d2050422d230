"""Compiled loops: arrays in, arrays out."""

from tocsin.kernels._analogues import nearest_windows
from tocsin.kernels._calendar import calendar_effects
from tocsin.kernels._cell_forest import CellForest, cell_codes
from tocsin.kernels._cell_growing import BINS, Tree, grow_tree
from tocsin.kernels._cell_laws import regress_on_others, window_radii
from tocsin.kernels._charts import block_peaks, clipped_moments, means_at, strongest_means
from tocsin.kernels._forest import Forest, expected_depth
from tocsin.kernels._learning import cusum, threshold_counts
from tocsin.kernels._leeway import nearest_allowed, scale_by_table
from tocsin.kernels._linear import project, squared_lengths
from tocsin.kernels._nearest_sample import mean_nearest
from tocsin.kernels._neighbours import NeighbourIndex
from tocsin.kernels._nested_regression import forward_select, nested_predict, nested_products
from tocsin.kernels._profile import Windows, join, self_join, window_moments, windows_of
from tocsin.kernels._radial import radial_sums
from tocsin.kernels._range_curves import POSITION, near_points, range_areas
from tocsin.kernels._recent import (
    TICKS,
    held_for,
    running_totals,
    seasonal_medians,
    trailing_medians,
    written_precision,
)
from tocsin.kernels._scan import dyadic_means, strongest_windows
from tocsin.kernels._smoothing import smoothed_forecasts, smoothing_losses
from tocsin.kernels._standardise import FARTHEST, column_moments, standardise
from tocsin.kernels._threads import blocks, parallel_map, thread_count, thread_limit
from tocsin.kernels._windows import FEATURES, means_ahead, segment_means, window_features

__all__ = [
    "BINS", "FARTHEST", "FEATURES", "POSITION", "TICKS", "CellForest", "Forest", "NeighbourIndex",
    "Tree", "Windows", "block_peaks", "blocks", "calendar_effects", "cell_codes",
    "clipped_moments", "column_moments", "cusum", "dyadic_means", "expected_depth",
    "forward_select", "grow_tree", "held_for", "join", "mean_nearest", "means_ahead", "means_at",
    "near_points", "nearest_allowed", "nearest_windows", "nested_predict", "nested_products",
    "parallel_map", "project", "radial_sums", "range_areas", "regress_on_others", "running_totals",
    "scale_by_table", "seasonal_medians", "segment_means", "self_join", "smoothed_forecasts",
    "smoothing_losses", "squared_lengths", "standardise", "strongest_means", "strongest_windows",
    "thread_count", "thread_limit", "threshold_counts", "trailing_medians", "window_features",
    "window_moments", "window_radii", "windows_of", "written_precision",
]  # fmt: skip
