"""From a table to a fitted model."""

from tocsin.model.training._training import (
    MISSING,
    MOST_DROPPED,
    choose_detector,
    look_within,
    suited,
    train,
)

__all__ = ["MISSING", "MOST_DROPPED", "choose_detector", "look_within", "suited", "train"]
