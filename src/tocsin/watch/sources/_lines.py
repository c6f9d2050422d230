"""Cut a block of a file into the rows that have been written to their end."""

import re
from collections.abc import Collection

_OPEN_CELL = re.compile(rb'(^|[,;\t|]) *"([^"]|"")*$')
_SEPARATOR = re.compile(rb"[,;\t|]")
_VALUE_CELL = re.compile(rb'(?:^|[,;\t|]) *"?[-+]?[\d.][\d.:/ TZ+-]*"?\s*(?:[,;\t|]|$)')
# A quotation mark that is not closed within this many lines is a stray one.
_MOST_LINES = 10


def whole_rows(block: bytes) -> list[bytes]:
    """Each with its newline. A quoted cell may hold more of them."""
    lines = block.splitlines(keepends=True)
    if lines and not lines[-1].endswith((b"\n", b"\r")):
        lines.pop()
    if b'"' not in block:
        return lines
    rows, at = [], 0
    while at < len(lines):
        stop = at + 1
        if is_unclosed(lines[at]):
            following = lines[stop : stop + _MOST_LINES]
            closing = [count for count, line in enumerate(following, 1) if line.count(b'"') % 2]
            if not closing and len(following) < _MOST_LINES:
                break
            stop += closing[0] if closing else 0
        rows.append(b"".join(lines[at:stop]))
        at = stop
    return rows


def is_unclosed(row: bytes) -> bool:
    """Such a row of CSV would swallow those after it."""
    return bool(row.count(b'"') % 2 and not row.startswith(b"{") and _OPEN_CELL.search(row))


def has_values(row: bytes) -> bool:
    """Whether a cell holds a number or a time, as none of a header does."""
    return bool(_VALUE_CELL.search(row))


def names_columns(row: bytes, names: Collection[str], encoding: str) -> bool:
    """Whether it has two of these names, or half of them, as cells."""
    cells = (cell.decode(encoding, "replace") for cell in _SEPARATOR.split(row))
    shared = {cell.strip('\ufeff" \r\n').lower() for cell in cells} & set(map(str.lower, names))
    return len(shared) >= min(2, len(names) / 2)


def separators(row: bytes) -> int:
    return len(_SEPARATOR.findall(row))
