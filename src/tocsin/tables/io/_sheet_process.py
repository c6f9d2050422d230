"""Reads a workbook in a process of its own. Run as a script, it imports nothing of Tocsin.

Calamine sets aside memory for the whole rectangle around a sheet's cells, and aborts if there is
too little. One stray cell can ask for gigabytes, so the memory is capped, and the abort kept away
from the caller.

Each line of input is a JSON request: a sheet's name, and the most rows or null. Each line of output
is JSON too: first the names of the sheets, and then for each request its shape, batches of rows,
and null. A string in place of any of those is an error.
"""

import datetime
import itertools
import json
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineWorkbook

_BATCH_CHARACTERS = 2**22
_DAY = datetime.timedelta(days=1)
# Excel counts days from here, so this is also 24:00 in a cell that is formatted as a time.
_DAY_ONE = datetime.date(1900, 1, 1)


def main(path: str, most_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    with open(path, "rb") as file:  # noqa: PTH123
        workbook = CalamineWorkbook.from_filelike(file)
    _send(workbook.sheet_names)
    for name, most_rows in map(json.loads, sys.stdin):
        _send_sheet(workbook.get_sheet_by_name(name), most_rows)


def _send_sheet(sheet: Any, most_rows: int | None) -> None:
    _send([sheet.height, sheet.width])
    rows = sheet.iter_rows() if sheet.height else iter(())
    if most_rows is not None:
        rows = itertools.islice(rows, (sheet.start or (0, 0))[0], None)
        rows = itertools.islice(rows, most_rows)
    head = list(itertools.islice(rows, min(100, 1 + _BATCH_CHARACTERS // (1 + sheet.width))))
    clocks = {at for at, cells in enumerate(zip(*head, strict=False)) if _holds_times_of_day(cells)}
    batch, size = [], 0
    for row in itertools.chain(head, rows):
        for at in clocks:
            row[at] = _time_of_day(row[at])
        batch.append([] if row.count("") == len(row) else [_text(cell) for cell in row])
        size += 8 + 8 * len(batch[-1]) + sum(map(len, batch[-1]))
        if size > _BATCH_CHARACTERS:
            _send(batch)
            batch, size = [], 0
    _send(batch)
    _send(None)


def _holds_times_of_day(cells: tuple[Any, ...]) -> bool:
    """To show 24:00, people format times as durations. Those rise through each day."""
    spans = [cell for cell in cells if isinstance(cell, datetime.timedelta)]
    if len(spans) > 10 and max(spans) <= _DAY:
        rises = [later - earlier for earlier, later in itertools.pairwise(spans) if later > earlier]
        return len(rises) > 0.8 * len(spans) and len(set(rises)) <= 3
    return any(isinstance(cell, datetime.time) for cell in cells)


def _time_of_day(cell: object) -> object:
    if cell in (_DAY, _DAY_ONE):
        return "24:00:00"
    if isinstance(cell, datetime.timedelta) and datetime.timedelta() <= cell < _DAY:
        return (datetime.datetime.min + cell).time()
    return cell


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    # A stored 1.234 must not be taken for a typed one, whose point could mark thousands.
    return f"{text}0" if text[-4:-3] == "." and abs(cell) >= 1 and "e" not in text else text


def _send(message: object) -> None:
    print(json.dumps(message), flush=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]))
    except MemoryError:
        sys.exit(1)
    except BaseException as error:  # A panic in Rust is no Exception.
        _send(str(error) or type(error).__name__)
