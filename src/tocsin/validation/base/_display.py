"""Frames as aligned text for people."""

import math
from collections.abc import Collection, Sequence

from rich.cells import cell_len


def aligned(rows: Sequence[Sequence[str]], left: Collection[int] = (0,)) -> str:
    """A table whose columns at `left` are flush left, and the others flush right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        padding = " " * (widths[at] - cell_len(cell))
        return cell + padding if at in left else padding + cell

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)


def confusion_table(confusion: Sequence[Sequence[int]], title: str = "Rows") -> str:
    """From ((true normal, false alarms), (missed, caught))."""
    normal, anomalous = ([f"{count:,}" for count in row] for row in confusion)
    return aligned([[title, "No alarm", "Alarm"], ["Normal", *normal], ["Anomalous", *anomalous]])


def figure(value: float, form: str = ".4f") -> str:
    return "-" if math.isnan(value) else format(value, form)
