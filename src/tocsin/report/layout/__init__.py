"""The page and the look that all reports share."""

from tocsin._names import short_names, shortened
from tocsin.report.layout._page import (
    MOST_TABLE_ROWS,
    Card,
    Cell,
    Page,
    Table,
    Tile,
    Tone,
    Zoom,
    facts,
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
    PURPLE,
    RED,
    Spec,
    chart,
    literal,
    named_rows,
    upright,
)

__all__ = [
    "AMBER", "BLUE", "DISTINCT", "GREY", "GRID", "GUIDE", "INK", "MOST_TABLE_ROWS", "MUTED",
    "PURPLE", "RED", "Card", "Cell", "Page", "Spec", "Table", "Tile", "Tone", "Zoom", "chart",
    "facts", "literal", "named_rows", "short_names", "shortened", "upright",
]  # fmt: skip
