"""The page and the look that all reports share."""

from tocsin.report.layout._page import (
    MOST_TABLE_ROWS,
    Page,
    Panel,
    Table,
    Tile,
    Tone,
    Zoom,
    facts,
    shortened,
)
from tocsin.report.layout._style import (
    AMBER,
    BLUE,
    DISTINCT,
    GREY,
    GRID,
    GUIDE,
    INK,
    MUTED,
    RED,
    Spec,
    chart,
    literal,
    named_rows,
    upright,
)

__all__ = [
    "AMBER", "BLUE", "DISTINCT", "GREY", "GRID", "GUIDE", "INK", "MOST_TABLE_ROWS", "MUTED", "RED",
    "Page", "Panel", "Spec", "Table", "Tile", "Tone", "Zoom", "chart", "facts", "literal",
    "named_rows", "shortened", "upright",
]  # fmt: skip
