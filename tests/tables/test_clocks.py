"""However a time is spelled or stored, it is the same instant."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tocsin
from tocsin import TocsinError
from tocsin.tables.io import read_table
from tocsin.tables.parsing import Clock, read_clock

TIMES = pd.date_range("1975-03-11", periods=30, freq="5h", name="at")
SECONDS = [time.timestamp() for time in TIMES]
HOURS = pd.date_range("2024-12-30 01:00", periods=72, freq="h")
# Each hour under the day in which it began, so that midnight is 24.
ENDING = [(start, start.hour + 1) for start in HOURS - pd.Timedelta(hours=1)]


def saved(cells):
    cells = list(cells)
    header = "a;day;at" if ";" in cells[0] else "a;at"
    return "\n".join([header, *(f"1;{cell}" for cell in cells)])


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H:%M:%S", "%d %b %Y %H:%M", "%d-%m-%Y %H:%M", "%d.%m.%Y;%H:%M", "%Y-%m-%d;%H:%M",
        "%d/%m/%y %H", "%Y-%m-%dT%H", "%Y-%m-%d %I %p", "%d-%b-%y %H:%M", "%d.%m.%Y %H.%M",
        "%Y%m%dT%H%M%SZ", "%Y-%m-%d %H%M", "%d/%b/%Y:%H:%M:%S +0000", "%d%b%Y:%H:%M:%S",
        "%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S GMT", "%B %d, %Y at %I:%M %p",
        "%Y-%m-%d %H:%M:%S,000", "%Y-%m-%d %H:%M:%S +0000 UTC", "%Y-%m-%dT%H:%M+00:00[Etc/UTC]",
        "%Y年%m月%d日 %H時%M分", "%Y. %m. %d. %H:%M", "%d/%m/%Y;%H.%M.%S", "%d %b %Y;%I:%M %p",
    ],
)  # fmt: skip
def test_dates_in_any_style(read, style):
    assert read_clock(read(saved(f"{time:{style}}" for time in TIMES))["at"]).tolist() == SECONDS


def test_korean_excel_puts_the_half_of_the_day_first(read):
    cells = (
        f"{own:%Y-%m-%d} {'오후' if own.hour > 11 else '오전'} {own:%I:%M:%S}" for own in TIMES
    )
    assert read_clock(read(saved(cells))["at"]).tolist() == SECONDS


@pytest.mark.parametrize(
    "style",
    ["{:%Y-%m-%d} {:02}:00", "{:%m/%d/%Y} {}", "{:%d %b %Y};{}:00:00", "{:%Y-%m-%dT}{:02}:00:00"],
)
def test_hours_that_end_at_24(read, style):
    frame = read(saved(style.format(*own) for own in ENDING))
    assert pd.to_datetime(frame["at"]).tolist() == list(HOURS)


@pytest.mark.parametrize("shown", ["h:mm", "[h]:mm"])
def test_a_workbook_whose_hours_end_at_24(tmp_path, shown):
    book = openpyxl.Workbook()
    book.active.append(["day", "at", "lasted"])
    for row, (start, hour) in enumerate(ENDING, 2):
        book.active.append([start.date(), hour / 24, datetime.timedelta(minutes=row * 37 % 50)])
        book.active.cell(row, 2).number_format = shown
    book.save(tmp_path / "a.xlsx")
    frame = tocsin.read(tmp_path / "a.xlsx")
    assert pd.to_datetime(frame["at"]).tolist() == list(HOURS)
    assert frame["lasted"][0] == 24 * 60


@pytest.mark.parametrize("style", ["%Y%m%d%H", "%Hh%M, day %j of %Y", "%Y-%m-%d %H:%M EST"])
def test_a_time_format_reads_the_rest(read, style):
    text = saved(f"{time:{style}}" for time in TIMES)
    assert read_clock(read(text, time_format=style)["at"]).tolist() == SECONDS


def test_a_time_format_with_24_hours_or_offsets(read):
    text = saved(f"{start:%Y%m%d}{hour:02}" for start, hour in ENDING)
    assert pd.to_datetime(read(text, time_format="%Y%m%d%H")["at"]).tolist() == list(HOURS)
    frame = read(saved(["01h +0100 30/3/25", "03h +0200 30/3/25"]), time_format="%Hh %z %d/%m/%y")
    assert np.diff(read_clock(frame["at"])).tolist() == [3600]


def test_a_spreadsheets_day_numbers_need_the_flag(read):
    text = "a,date\n" + "".join(f"1,{25_569 + own / 86_400:.7f}\n" for own in SECONDS)
    read(text)
    assert "time_format='serial'" in read.notices
    assert read_clock(read(text, time_format="serial")["date"]).tolist() == SECONDS


def test_an_unknown_spelling_points_to_the_flag(read):
    text = saved(f"{time:%b %d %H:%M:%S}" for time in TIMES)
    read(text)
    assert "`time_format`" in read.notices
    for wrong in ("%Y", "%Q", "%H %H", "mixed"):
        with pytest.raises(TocsinError, match="`time_format`"):
            read(text, time_format=wrong)


INDEXES = {
    "timestamps": TIMES,
    "zoned": TIMES.tz_localize("UTC").tz_convert("Asia/Seoul"),
    "Arrow": pd.Index(TIMES, dtype="timestamp[us][pyarrow]"),
    "objects": pd.Index(TIMES.to_pydatetime(), dtype=object),
    "text": TIMES.astype(str),
    "categories": pd.CategoricalIndex(TIMES),
    "periods": TIMES.to_period("h"),
    "intervals": pd.IntervalIndex.from_arrays(TIMES, TIMES.shift(1)),
    "elapsed": TIMES - pd.Timestamp(0),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_an_index_of_times_becomes_a_column(kind):
    series = pd.Series(1.0, INDEXES[kind].rename("at"))
    assert read_clock(read_table(series)["at"]).tolist() == SECONDS
    fleet = read_table(pd.concat({"x": series, "y": series}, names=["pump"]))
    assert read_clock(fleet["at"]).tolist() == SECONDS * 2
    assert fleet["pump"].tolist() == ["x"] * 30 + ["y"] * 30


def test_an_arrow_clock_keeps_its_zone():
    times = pd.Series(INDEXES["zoned"], dtype="timestamp[us, tz=Asia/Seoul][pyarrow]")
    assert set(Clock.read(times, epoch=True).offsets) == {9 * 3600}


def test_an_index_of_names_stays_an_index():
    assert list(read_table(pd.DataFrame({"a": [1, 2]}, pd.Index(["x", "y"], name="id")))) == ["a"]


def test_late_rows_settle_the_order_of_earlier_dates(read, small_blocks):
    times = pd.date_range("2025-02-01", periods=700, freq="30min")
    frame = read(saved(times.strftime("%d/%m/%Y %H:%M")))
    assert pd.to_datetime(frame["at"]).tolist() == list(times)


def test_open_dates_need_the_flag_only_as_a_clock(read):
    text = "at,a\n" + "".join(f"0{day}/02/2025,{day % 3}.5\n" for day in range(1, 10))
    with pytest.raises(TocsinError, match=r"'01/02/2025'.*day_first=True"):
        tocsin.fit(read(text))
    assert tocsin.fit(read(text), time=False, detector="hotelling").columns == ["a"]
    assert read(text, day_first=True)["at"][0] == "2025-02-01"
    assert read(text, day_first=False)["at"][0] == "2025-01-02"


def test_dates_against_the_flag_are_not_swapped_silently(read):
    with pytest.raises(TocsinError, match="13/02/2025"):
        read_clock(read("at,a\n12/02/2025,1\n13/02/2025,2\n", day_first=False)["at"])


def test_times_that_pass_midnight_need_dates():
    hours = pd.Series([f"{hour % 24}:00" for hour in range(40)], name="at")
    with pytest.raises(TocsinError, match=r"midnight.*time=True"):
        read_clock(hours)
