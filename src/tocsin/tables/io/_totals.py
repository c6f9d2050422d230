"""Rows that sum up a table or annotate it. Left in, each would be its top anomaly."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._feedback import counted, listing, notice
from tocsin.tables.io._cells import HEAD_ROWS, Chunk, LineCells, filled_width, holds_values
from tocsin.tables.parsing import Wanted, is_word, parse_numbers

TOTAL = r"(?i:(?:grand |sub[ -]?)?totals?|sum|(?:zwischen)?summe|gesamt|합계|총계|소계|合計|合计)"
_STATISTIC = re.compile(
    rf"(?:{TOTAL}|(?i:average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|std(?:ev)?))\W*"
)
_MOST_FOOTER_ROWS = 8
_CHECKED_COLUMNS = 4


def footer_length(rows: list[LineCells], width: int) -> int:
    """How many of a table's last `rows` are blank, totals or notes."""
    filled = [row for row in rows if filled_width(row)]
    if not filled:
        return 0
    end, above = len(rows), filled[: max((len(filled) + 1) // 2, len(filled) - _MOST_FOOTER_ROWS)]
    while end and (not filled_width(rows[end - 1]) or _is_footer(rows[end - 1], above, width)):
        end -= 1
    if footers := [" ".join(row).strip() for row in rows[end:] if filled_width(row)]:
        notice(f"Left out below the table, as totals or notes: {listing(footers, 3)}.")
    elif empty := sum(len(row) == width for row in rows[end:]):
        notice(f"{counted(empty, 'empty row')} at the end left out.", of_rows=True)
    return len(rows) - end


def _is_footer(row: LineCells, above: list[LineCells], width: int) -> bool:
    cells = [cell.strip() for cell in row]
    at = next(position for position, cell in enumerate(cells) if cell)
    if any(other[at].strip().lower() == cells[at].lower() for other in above if at < len(other)):
        return False  # The same word higher up in the column makes it a category.
    if _STATISTIC.fullmatch(cells[at]):
        return True
    if re.match(rf"{TOTAL}\s", cells[at]) and holds_values(above, at):
        return True
    alone = width > 1 and filled_width(cells) == 1 and is_word(cells[0])
    return alone and (len(row) < width or holds_values(above, 0))


def without_sum_row(chunks: Iterator[Chunk], wanted: Wanted) -> Iterator[Chunk]:
    """Leave out a last row that adds up the others, even if nothing calls it a total."""
    last = next(chunks)
    head, chosen = last.frame.head(HEAD_ROWS), wanted.among(list(last.frame))
    numeric = (name for name in reversed(head.columns) if _is_numeric(head[name], name in chosen))
    checked = list(itertools.islice(numeric, _CHECKED_COLUMNS))
    sums = np.zeros(len(checked))
    for chunk in chunks:
        with np.errstate(all="ignore"):
            sums += [np.nansum(parse_numbers(last.frame[name])[0]) for name in checked]
        yield last
        last = chunk
    if len(last.frame) > 4 and _ends_in_sums(last.frame[checked], sums):
        notice("The last row is the sum of the rows above it, and is left out.", of_rows=True)
        last = last._replace(
            frame=last.frame.iloc[:-1], original=last.original.iloc[:-1], places=last.places[:-1]
        )
    yield last


def _is_numeric(column: pd.Series, in_standard_notation: bool) -> bool:
    numbers, unreadable = parse_numbers(column)
    return bool(np.isfinite(numbers).any()) and (in_standard_notation or not unreadable.any())


def _ends_in_sums(chunk: pd.DataFrame, earlier_sums: np.ndarray) -> bool:
    """Whether the last row is the sum of the others, and much larger than any of them.

    Small counts can add up by chance, so a sum in only one column must be larger still.
    """
    ratios = []
    for name, earlier in zip(chunk, earlier_sums, strict=True):
        values = parse_numbers(chunk[name])[0]
        final, others = values[-1], np.where(np.isfinite(values[:-1]), values[:-1], 0)
        with np.errstate(all="ignore"):
            ratio = abs(final) / np.abs(others).max()
            if np.isclose(final, earlier + others.sum(), rtol=1e-4, atol=0) and final:
                ratios.append(ratio)
            elif ratio > 2:
                return False
    return max(ratios, default=0) > (2 if len(ratios) > 1 else 8)
