"""One column as numbers, times or category levels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._feedback import counted, listing, notice
from tocsin._types import Bools, Floats
from tocsin.errors import TocsinError
from tocsin.tables.parsing import _spellings as spellings

_TEXT = pd.StringDtype("pyarrow")
# A postcode, a long ID or a telephone number, which would change as a number.
_CODE = r"^0\d|^-?\d{16,}$|^\+\d{7,}$"
# Digits, signs and marks alone, of which at least one digit is full-width.
_FULL_WIDTH_NUMBER = "^[+-:\uff0b-\uff1a]*[\uff10-\uff19][+-:\uff0b-\uff1a]*$"


def as_text(column: pd.Series) -> pa.Array:
    """Each cell's text without surrounding spaces. A missing cell is empty."""
    return pc.utf8_trim_whitespace(cell_text(column))


def cell_text(column: pd.Series) -> pa.Array:
    """Each cell's text as it stands. Arrow writes 3.0 as "3", like the integer it stands for."""
    if isinstance(column.array, pd.arrays.ArrowStringArray):
        text = pa.array(column.array)
    elif column.dtype.kind in "fiu" and not isinstance(column.dtype, pd.SparseDtype):
        text = pa.array(column, from_pandas=True).cast(pa.string())
    else:
        if column.dtype == object and pd.api.types.infer_dtype(column) == "bytes":
            column = column.map(bytes.hex, na_action="ignore")  # A UUID or a hash.
        try:
            text = pa.array(column.astype(_TEXT))
        except UnicodeError as error:
            raise TocsinError(f"Column {str(column.name)!r} is not text ({error}).") from error
    if isinstance(text, pa.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text.fill_null("") if text.null_count else text


def matches(text: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def replaced(text: pa.Array, chosen: Bools, cells: pa.Array) -> pa.Array:
    """`text` with `cells` in the places of the chosen ones."""
    return pc.replace_with_mask(text, pa.array(chosen), cells.cast(text.type))


def spelled(text: pa.Array, words: frozenset[str]) -> Bools:
    """Which cells are one of `words`, in any letter case."""
    found = pc.is_in(pc.utf8_lower(text), pa.array(sorted(words), text.type))
    return found.to_numpy(zero_copy_only=False)


def parse_numbers(column: pd.Series) -> tuple[Floats, Bools]:
    """The numbers, with booleans as 0 and 1, and which cells held something else."""
    clean = np.zeros(len(column), dtype=bool)
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=np.float64, na_value=np.nan), clean
    if column.dtype.kind == "m":
        return parse_numbers(column.dt.total_seconds())
    text = as_text(column)
    if (numbers := plain_numbers(text)) is not None:
        return numbers, clean
    numeric, numbers = matches(text, spellings.PLAIN_NUMBER), np.full(len(column), np.nan)
    numbers[numeric] = text.filter(numeric).cast(pa.float64()).to_numpy()
    words, unreadable = text.filter(~numeric), clean
    true, false = spelled(words, spellings.TRUE), spelled(words, spellings.FALSE)
    numbers[~numeric] = np.where(true | false, true, np.nan)
    unreadable[~numeric] = ~(true | false | spelled(words, spellings.MISSING))
    return numbers, unreadable


def plain_numbers(text: pa.Array) -> Floats | None:
    """The quick way, if every cell is empty or a number in standard notation."""
    if (empty := pc.equal(pc.binary_length(text), 0)).true_count:
        text = pc.if_else(empty, None, text)
    try:
        text[:100].cast(pa.float64())  # Fail early: a failing cast still scans the whole column.
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def as_numbers(column: pd.Series) -> Floats:
    """Finite numbers or NaN. A cell that is neither a number nor missing gets a notice."""
    numbers, unreadable = parse_numbers(column)
    infinite = np.isinf(numbers)
    if unreadable.any() or infinite.any():
        bad = np.flatnonzero(unreadable | infinite)
        notice(
            f"Column {str(column.name)!r} has {counted(len(bad), 'cell')} with no finite number, "
            f"read as missing: {listing(column.iloc[bad[:1]])} in {row_name(column, bad[0])}"
            f"{' is the first' if len(bad) > 1 else ''}.",
            of_rows=True,
        )
        numbers = np.where(infinite, np.nan, numbers)
    return numbers


def typed(column: pd.Series) -> pd.Series:
    """A text column as numbers, if that loses nothing: no word, leading zero or long ID."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    if not matches(present(as_text(column.head(100))), spellings.PLAIN_NUMBER).all():
        return column
    numbers, unreadable = parse_numbers(column)
    text = as_text(column)
    if unreadable.any() or np.isnan(numbers).all() or matches(text, _CODE).any():
        return column
    whole = not matches(text[:100], r"[.eE]").any() and bool((np.abs(numbers) < 2**53).all())
    if whole and (numbers == numbers.round()).all():
        return pd.Series(numbers.astype(np.int64), index=column.index)
    return pd.Series(numbers, index=column.index)


def typed_cells(column: pd.Series) -> pd.Series:
    """For a text column of numbers: each cell as a number if it is one, and otherwise as it is."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    text = as_text(column)
    is_number = matches(text, spellings.PLAIN_NUMBER) & ~matches(text, _CODE)
    return column.astype(object).mask(is_number, parse_numbers(column)[0])


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "Mfiubm":
        return column.dtype.kind == "M"
    text = present(as_text(spread_sample(column)))
    return len(text) > 0 and matches(text, spellings.DATE).mean() > 0.5


def as_levels(column: pd.Series) -> pa.Array:
    """Category levels, in which case, surrounding spaces and a number's last zeros do not count.

    So machine 7 is the same whether a file says 7, 7.0 or a full-width 7, and whether it was read
    as text or not.
    """
    coded = as_text(column).dictionary_encode()
    levels = pc.utf8_lower(pc.utf8_normalize(coded.dictionary, "NFC"))
    if (wide := pc.match_substring_regex(levels, _FULL_WIDTH_NUMBER)).true_count:
        levels = pc.if_else(wide, pc.utf8_normalize(levels, "NFKC"), levels)
    levels = pc.replace_substring_regex(levels, r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", r"\1\2")
    return levels.take(coded.indices)


def present(text: pa.Array) -> pa.Array:
    return text.filter(~spelled(text, spellings.MISSING))


def spread_sample(column: pd.Series, size: int = 2_000) -> pd.Series:
    """Evenly spaced cells that are not empty: enough to tell a column's type."""
    cells = column.dropna()
    if len(cells) > size and isinstance(cells.dtype, pd.StringDtype):
        cells = cells[cells != ""]
    return cells.iloc[:: max(1, len(cells) // size)]


def row_name(column: pd.Series, position: int) -> str:
    """Rows count from 1, and go on counting across the chunks of a file."""
    first = column.index.start if isinstance(column.index, pd.RangeIndex) else 0
    return f"row {first + position + 1:,}"
