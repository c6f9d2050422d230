"""Choosing a model's columns."""

from tocsin.validation.selection._select_columns import forward_select, select_columns
from tocsin.validation.selection._selector import Selection, Selector, select_and_train

__all__ = ["Selection", "Selector", "forward_select", "select_and_train", "select_columns"]
