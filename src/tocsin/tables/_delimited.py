"""Delimited text as batches of rows of cells."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from tocsin.errors import TocsinError
from tocsin.tables._spellings import is_value

Cells = list[str]

_BLOCK_BYTES = 2**22
_LONGEST_LINE = 2**24
_SNIFFED_LINES = 100
_WIDE_GAP = re.compile(r" {2,}")
_ALIGNED = "aligned"


def line_batches(read: Callable[[int], bytes], encoding: str) -> Iterator[list[str]]:
    """The whole lines of each read. From a pipe, that is whatever has arrived."""
    try:
        "".encode(encoding)
    except LookupError as error:
        raise TocsinError(f"--encoding names no known text encoding: {encoding!r}.") from error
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
                f"It is not {encoding} text ({getattr(error, 'reason', error)}). Name its "
                "encoding with --encoding, such as cp1252, cp949 or utf-16."
            ) from error
        lines = io.StringIO(text).readlines()
        unfinished = lines.pop() if block and lines and not text.endswith("\n") else ""
        if len(unfinished) > _LONGEST_LINE:
            raise TocsinError(f"A line is past the limit of {_LONGEST_LINE:,} characters.")
        if lines:
            yield lines


def row_batches(
    head: list[str], batches: Iterator[list[str]], delimiter: str | None
) -> Iterator[list[Cells]]:
    """Split lines into cells. The delimiter, unless given, is found from the `head` lines."""
    sample = [line for line in head[:_SNIFFED_LINES] if line.strip() and line[0] != "#"]
    delimiter = delimiter or _best_delimiter(sample)
    waiting = deque(head)

    def lines() -> Iterator[str]:
        for batch in itertools.chain([[]], batches):
            waiting.extend(batch)
            while waiting:
                yield waiting.popleft()

    rows: list[Cells] = []
    done = 0
    try:
        for row in _split(lines(), delimiter):
            rows.append(row)
            if not waiting:
                yield rows
                done, rows = done + len(rows), []
    except csv.Error as error:
        raise TocsinError(
            f"Line {done + len(rows) + 1:,} cannot be read ({error}). Is a quotation mark unpaired?"
        ) from error


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = True) -> Iterator[Cells]:
    if delimiter == _ALIGNED:
        return (_WIDE_GAP.split(line.strip()) for line in lines)
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _best_delimiter(lines: list[str]) -> str:
    """The one that gives most lines the same number of cells. Rarer marks win a tie."""
    cells = [line.strip().strip('"') for line in lines]
    if len(lines) > 1 and not re.search("[,;\t|]|  ", cells[0]) and all(map(is_value, cells[1:])):
        return "\t"  # One column, whatever commas and spaces its numbers hold.
    merits = {mark: _agreement(lines, mark) for mark in ("\t", ";", "|", ",", _ALIGNED, " ")}
    best = max(merits, key=merits.__getitem__)
    return best if 2 * merits[best] >= len(lines) else ","


def _agreement(lines: list[str], delimiter: str) -> int:
    try:
        rows = list(_split(lines, delimiter, strict=False))
    except csv.Error:
        return 0
    if delimiter in (_ALIGNED, " ") and (
        not any(is_value(cell) for row in rows for cell in row)
        or sum(len(row) == 1 for row in rows) > len(rows) / 4
    ):
        return 0  # Spaces are also in plain text.
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)
