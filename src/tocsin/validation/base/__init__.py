"""What the validation jobs share: folds, comparisons and text tables."""

from tocsin.validation.base._comparison import (
    SIGNIFICANCE,
    Comparison,
    chance_figures,
    paired_p_value,
)
from tocsin.validation.base._detector_names import CHANCE, named_detectors
from tocsin.validation.base._display import aligned, confusion_table, figure
from tocsin.validation.base._folds import Fold, choose_split, make_folds, note_empty_folds
from tocsin.validation.base._held_out import HeldOut
from tocsin.validation.base._luck import LUCK, joint_p_value, luck_p_value, luck_sentence
from tocsin.validation.base._metric_names import RANKING_METRICS, TITLES
from tocsin.validation.base._subsets import (
    complete_rows,
    in_order,
    missing_cells,
    with_columns,
    with_rows,
)

__all__ = [
    "CHANCE", "LUCK", "RANKING_METRICS", "SIGNIFICANCE", "TITLES", "Comparison", "Fold", "HeldOut",
    "aligned", "chance_figures", "choose_split", "complete_rows", "confusion_table", "figure",
    "in_order", "joint_p_value", "luck_p_value", "luck_sentence", "make_folds", "missing_cells",
    "named_detectors", "note_empty_folds", "paired_p_value", "with_columns", "with_rows",
]  # fmt: skip
