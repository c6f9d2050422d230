"""Delimited text as batches of rows of cells."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from tocsin.errors import TocsinError
from tocsin.tables.io._cells import HEAD_ROWS, CellRows, LineCells, as_batch
from tocsin.tables.io._limits import MAX_LINE_LENGTH, TooLarge
from tocsin.tables.parsing import is_value

_BLOCK_BYTES = 2**22
_WIDE_GAP = re.compile(r" {2,}")
_ALIGNED = "aligned"
_ARFF = re.compile(r"(?:\s|%.*)*+@relation\s", re.IGNORECASE)
_MOST_TITLES = 10
_TOO_LONG = f"A line is past the limit of {MAX_LINE_LENGTH:,} characters."


def text_blocks(read: Callable[[int], bytes], encoding: str) -> Iterator[str]:
    """The whole lines of each read. From a pipe, that is whatever has arrived."""
    try:
        "".encode(encoding)
    except LookupError as error:
        raise TocsinError(f"`encoding` names no known text encoding: {encoding!r}.") from error
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    unfinished, block = "", b"start"
    while block:
        block = read(_BLOCK_BYTES)
        try:
            text = unfinished + decoder.decode(block, final=not block).replace("\ufeff", "")
            if "\0" in text:
                raise UnicodeError("it holds NUL characters")
        except UnicodeError as error:
            raise TocsinError(
                f"It is not {encoding} text ({getattr(error, 'reason', error)}). Give its "
                "`encoding`, such as cp1252, cp949 or utf-16."
            ) from error
        end = text.rfind("\n") + 1 if block else len(text)
        unfinished = text[end:]
        # A read is shorter than the limit, so only a line that spans several can pass it.
        if max(text.find("\n"), len(unfinished)) > MAX_LINE_LENGTH:
            raise TooLarge(_TOO_LONG)
        if end:
            yield text[:end]


def find_delimiter(head: str) -> str:
    if _ARFF.match(head):
        raise TocsinError("It is an ARFF file, as from Weka or OpenML. Save it as CSV.")
    lines = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
    return _best_delimiter([line for line in lines if line.strip()[:1] not in "#"])


def row_batches(head: str, blocks: Iterator[str], delimiter: str) -> Iterator[CellRows]:
    """Split the lines of `head` and of the blocks after it into cells."""
    done = 0
    for block in itertools.chain([head], blocks):
        if '"' in block or delimiter in (_ALIGNED, " "):
            batches: Iterable[CellRows] = _split_quoted(block, blocks, delimiter, done)
        else:
            batches = [_split_unquoted(block, delimiter)]
        for batch in batches:
            done += len(batch)
            yield batch


def _split_unquoted(block: str, delimiter: str) -> CellRows:
    """With no quotation marks, every delimiter ends a cell, and Arrow can cut them all at once."""
    text = pa.array([block.removesuffix("\n")], pa.large_string())
    rows = pc.split_pattern(pc.split_pattern(text, "\n").flatten(), delimiter)
    cells = pc.ascii_ltrim(rows.values, " ") if " " in block else rows.values
    return CellRows.from_arrays(rows.offsets.cast(pa.int64()), cells)


def _split_quoted(
    block: str, blocks: Iterator[str], delimiter: str, done: int
) -> Iterator[CellRows]:
    """The rows of `block`, and of those after it for as long as a quoted cell runs on."""
    waiting: deque[str] = deque()
    run_on = 0

    def lines() -> Iterator[str]:
        nonlocal run_on
        for text in itertools.chain([block], blocks):
            if run_on > MAX_LINE_LENGTH:
                raise TooLarge(_TOO_LONG)
            run_on += 0 if text is block else len(text)
            waiting.extend(io.StringIO(text))
            while waiting:
                yield waiting.popleft()

    rows: list[LineCells] = []
    try:
        for row in _split(lines(), delimiter):
            if run_on and sum(map(len, row)) > MAX_LINE_LENGTH:
                raise TooLarge(_TOO_LONG)
            rows.append(row)
            if not waiting:
                break
            if run_on:
                yield as_batch(rows)
                rows, done, run_on = [], done + len(rows), 0
    except csv.Error as error:
        raise TocsinError(
            f"Line {done + len(rows) + 1:,} cannot be read ({error}). Is a quotation mark unpaired?"
        ) from error
    yield as_batch(rows)


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Iterator[LineCells]:
    if delimiter == _ALIGNED:
        return (_WIDE_GAP.split(line.strip()) for line in lines)
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _best_delimiter(lines: list[str]) -> str:
    """The one that gives most lines the same number of cells. A tie goes to the rarer mark."""
    cells = [line.strip().strip('"') for line in lines]
    if len(lines) > 1 and not re.search("[,;\t|]|  ", cells[0]) and all(map(is_value, cells[1:])):
        return "\t"  # One column, whatever commas and spaces its numbers hold.
    agreement = {mark: _agreement(lines, mark) for mark in ("\t", ";", "|", ",", _ALIGNED, " ")}
    best = max(agreement, key=agreement.__getitem__)
    return best if 2 * agreement[best] >= len(lines) else ","


def _agreement(lines: list[str], delimiter: str) -> int:
    try:
        rows = list(_split(lines, delimiter, strict=False))
    except csv.Error:
        return 0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or delimiter not in (_ALIGNED, " "):
        return max(widths.values(), default=0)
    # Spaces are also in plain text, and in titles, which may have as many words as a row has.
    if not any(is_value(cell) for row in rows[len(rows) // 2 :] for cell in row):
        return 0
    if len(rows) - widths.total() > len(rows) / 4:
        return 0
    width = widths.most_common(1)[0][0]
    agree = [len(row) == width for row in rows]
    top = agree[: min(_MOST_TITLES, len(rows) // 2)]
    return sum(agree[max((at for at, fits in enumerate(top) if not fits), default=0) :])
