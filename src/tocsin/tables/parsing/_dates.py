"""Dates and times in any spelling, as ISO 8601 text and as timestamps."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._types import Bools
from tocsin.errors import TocsinError
from tocsin.tables.parsing import _spellings as spellings
from tocsin.tables.parsing._values import as_text, matches, parse_numbers, replaced, row_name

_AFTERNOON = ("p", "P", "오후", "午後", "下午")
_SERIAL_1970 = 25_569
_ISO_TIME = r"[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?"
_ISO_DATE = rf"^\d{{4}}-\d\d(?:-\d\d(?:{_ISO_TIME})?)?$"


def as_times(column: pd.Series) -> pd.Series:
    """Timestamps without a zone, in UTC where a zone was given. Unreadable cells are NaT."""
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    text = as_text(column)
    if (ambiguous := matches(text, spellings.YEAR_LAST)).any():
        at = int(ambiguous.argmax())
        raise spellings.AmbiguousSpelling(
            f"Column {str(column.name)!r} has dates such as {text[at].as_py()!r} "
            f"({row_name(column, at)}) that could be day-first or month-first, or that disagree.",
            "Say which with `day_first=True` or `day_first=False`.",
        )
    hours = matches(text, spellings.TIME_OF_DAY)
    text = iso_dates(replaced(text, hours, _joined("1970-01-01 ", text.filter(hours))))
    cells = pc.if_else(matches(text, _ISO_DATE), text, None).to_numpy(zero_copy_only=False)
    times = pd.Series(cells, index=column.index, name=column.name)
    times = pd.to_datetime(times, format="ISO8601", utc=True, errors="coerce")
    return times.dt.tz_localize(None).dt.as_unit("us")


def day_comes_first(text: pa.Array) -> bool | None:
    """The order of dates such as 13/01/2025, or None if nothing shows it. Dots mean day first."""
    dates = pc.extract_regex(text, spellings.YEAR_LAST).drop_null()
    if not len(dates):
        return None
    first_is_day, second_is_day = (
        pc.max(dates.field(part).cast(pa.int8())).as_py() > 12 for part in ("first", "second")
    )
    if first_is_day == second_is_day and (first_is_day or dates.field("mark")[0].as_py() != "."):
        return None
    return not second_is_day


def iso_dates(text: pa.Array, day_first: bool | None = None) -> pa.Array:
    """Other cells stay as they are, and so does 01/02/2025 unless `day_first` is known."""
    forms = list(spellings.DATE_FORMS)
    if day_first is not None:
        first, second = ("<day>", "<month>") if day_first else ("<month>", "<day>")
        forms.insert(0, spellings.YEAR_LAST.replace("<first>", first).replace("<second>", second))
    left = ~matches(text, _ISO_DATE)
    if left.any():  # So that all cells come out alike.
        text = pc.replace_substring_regex(text, r"^(\d{4}-\d\d-\d\d)T", r"\1 ")
    for form in forms:
        if not left.any():
            break
        parts = pc.extract_regex(text.filter(left), form)
        found = left.copy()
        found[left] = parts.is_valid().to_numpy(zero_copy_only=False)
        if found.any():
            text = replaced(text, found, _assembled(parts.drop_null(), text.filter(found)))
            left &= ~found
    return text


def with_dates(days: pa.Array, hours: pa.Array) -> pa.Array | None:
    """A logger's separate date and time, as one stamp. The time alone would mix up the days."""
    timed = matches(hours, rf"{spellings.TIME_OF_DAY}|^\d\d?\.\d\d\.\d\d$")
    days = pc.replace_substring_regex(days, " 00:00:00$", "")
    if not (whole := timed & matches(days, "^[^:]{6,}$")).any():
        return None
    return replaced(hours, whole, iso_dates(_joined(days, " ", hours).filter(whole)))


def formatted_times(text: pa.Array, time_format: str) -> tuple[pa.Array, Bools]:
    """`text` with the cells that follow a `strptime` format in ISO 8601, and which those are."""
    if time_format == "serial":
        return _serial_days(text)
    if "%" not in time_format:
        raise TocsinError(f"`time_format` takes codes such as '%d/%m/%Y %H', not {time_format!r}.")
    cells = pd.Series(text.to_numpy(zero_copy_only=False), dtype=object)
    zoned = "%z" in time_format.lower()

    def parsed(cells: pd.Series) -> pd.Series:
        with suppress(ValueError):  # Offsets that differ fit in one column only as UTC.
            times = pd.to_datetime(cells, format=time_format, errors="coerce")
            if times.dtype.kind == "M":
                return times
        return pd.to_datetime(cells, format=time_format, errors="coerce", utc=zoned)

    try:
        times = parsed(cells)
        if "%H" in time_format and times.isna().any():
            ending = cells[times.isna()].str.replace(r"24((?:\D?00)*\D*)$", r"23\1", regex=True)
            if (late := parsed(ending).dropna()).size:
                times[late.index] = late + pd.Timedelta(hours=1)
    except (ValueError, re.error) as error:
        raise TocsinError(f"`time_format` {time_format!r} cannot be used: {error}.") from error
    read = times.notna().to_numpy()
    return replaced(text, read, pa.array(times[read].astype(str), pa.large_string())), read


def _serial_days(text: pa.Array) -> tuple[pa.Array, Bools]:
    """A spreadsheet's days since 1899, for the years 1970 to 2099."""
    days = parse_numbers(pd.Series(pd.arrays.ArrowStringArray(text)))[0] - _SERIAL_1970
    read = (days >= 0) & (days < 130 * 365.25)
    times = pa.array((days[read] * 86_400).round().astype("datetime64[s]"))
    return replaced(text, read, times), read


def _assembled(parts: pa.StructArray, cells: pa.Array) -> pa.Array:
    """ISO text from the groups of a date's form. A cell with an impossible month stays."""
    year = pc.replace_substring_regex(parts.field("year"), r"^([7-9]\d)$", r"19\1")
    year = pc.replace_substring_regex(year, r"^(\d\d)$", r"20\1")
    month = parts.field("month")
    if not month[0].as_py().isdigit():
        month = pc.add(pc.index_in(pc.ascii_lower(month), pa.array(spellings.MONTHS)), 1)
    date = _joined(year, "-", _two_digits(month), "-", _two_digits(parts.field("day")))
    # A column has few distinct times of day, so each is parsed once.
    coded = parts.field("time").dictionary_encode()
    time, ends_day = (own.take(coded.indices) for own in _iso_times(coded.dictionary))
    if ends_day.true_count:
        days = pd.to_datetime(date.filter(ends_day).to_pylist(), format="%Y-%m-%d", errors="coerce")
        next_days = pa.array(days.to_numpy("datetime64[D]") + 1).cast(date.type)
        date = pc.replace_with_mask(date, ends_day, next_days)
    stamps = pc.if_else(pc.less_equal(month.cast(pa.int8()), 12), _joined(date, time), None)
    return pc.coalesce(stamps, cells.cast(stamps.type))


def _iso_times(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """What follows each date, in ISO 8601, and whether it was 24:00, the next day's 00:00."""
    parts = pc.extract_regex(text, f"^(?:{spellings.TIME_AFTER_DATE})?$")
    part = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))

    def prefixed(mark: str, name: str) -> pa.Array:
        return pc.if_else(pc.equal(part[name], ""), "", _joined(mark, part[name]))

    hour = _two_digits(part["hour"]).fill_null("0").cast(pa.int64()).to_numpy()
    meridiem = _joined(part["before"], part["after"]).fill_null("").to_numpy(zero_copy_only=False)
    twelve_hour = (meridiem != "") & (hour <= 12)
    hour = np.where(twelve_hour, hour % 12 + 12 * np.isin(meridiem, _AFTERNOON), hour)
    offset = pc.replace_substring_regex(part["offset"], r"^(...):?(\d\d)$", r"\1:\2")
    offset = pc.replace_substring_regex(offset, "^(...)$", r"\1:00")
    zone = pc.if_else(
        pc.equal(offset, ""), pc.replace_substring_regex(part["utc"], ".+", "Z"), offset
    )
    time = _joined(
        " ", _two_digits(pa.array(hour % 24)), ":", _two_digits(part["minute"]),
        prefixed(":", "second"), prefixed(".", "fraction"), zone,
    )  # fmt: skip
    return pc.if_else(pc.equal(text, ""), "", time), pa.array(hour == 24)


def _two_digits(numbers: pa.Array) -> pa.Array:
    return pc.utf8_lpad(numbers.cast(pa.large_string()), 2, "0")


def _joined(*pieces: pa.Array | str) -> pa.Array:
    kind = pa.large_string()
    texts = (pa.scalar(own, kind) if isinstance(own, str) else own.cast(kind) for own in pieces)
    return pc.binary_join_element_wise(*texts, pa.scalar("", kind))
