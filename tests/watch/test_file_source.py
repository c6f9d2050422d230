"""A growing file, as loggers write it and logrotate moves it."""

import gzip
import json
import os
import random
import shutil

import pytest

from tocsin import TocsinError
from tocsin._feedback import collect_notices
from tocsin.watch.settings import FileSettings
from tocsin.watch.sources import KeyColumns, open_source

HEADER = "time,flow\n"


def lines(first, stop):
    return "".join(f"2025-01-01 00:{at // 60:02}:{at % 60:02},{at}\n" for at in range(first, stop))


class Reader:
    """A new source for every fetch, so that only the cursor's JSON carries over."""

    def __init__(self, path, **options):
        self.path, self.cursor, self.flows = path, {}, []
        context = {"folder": path.parent}
        self.settings = FileSettings.model_validate({"file": path.name, **options}, context=context)

    def append(self, text):
        with self.path.open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())
        return self.read()

    def read(self):
        more = True
        while more:
            with collect_notices(mute=True) as self.notices:
                fetched = open_source(self.settings, KeyColumns(), 0).fetch(self.cursor)
            self.cursor, more = json.loads(json.dumps(fetched.cursor)), fetched.more
            self.flows += list(map(float, fetched.rows.get("flow", [])))
        return self.flows


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path / "readings.csv")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + lines(0, 60),
        "\ufeffPump 7\r\n\r\n" + (HEADER + lines(0, 60)).replace(",", ";").replace("\n", "\r\n"),
        "".join(json.dumps({"time": "2025-01-01", "flow": at}) + "\n" for at in range(60)),
    ],
    ids=["csv", "from a spreadsheet", "json lines"],
)
def test_any_cutting_of_the_bytes_gives_each_row_once(reader, text):
    rng, content = random.Random(0), text.encode()
    while content:
        count = rng.randint(1, 70)
        reader.append(content[:count])
        content = content[count:]
    assert reader.flows == list(range(60))


def rename(path):
    path.rename(f"{path}.1")


def copy_and_truncate(path):
    shutil.copy(path, f"{path}-20250101")
    path.write_text("")


def compress(path):
    path.with_name("readings.2025-01-01.csv.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("rotate", [rename, copy_and_truncate, compress])
@pytest.mark.parametrize("header", [HEADER, ""], ids=["new header", "no new header"])
def test_rows_written_just_before_a_rotation_are_not_lost(reader, rotate, header):
    reader.append(HEADER + lines(0, 30))
    with reader.path.open("a") as file:
        file.write(lines(30, 40))
    rotate(reader.path)
    assert reader.append(header + lines(40, 100)) == list(range(100))


def test_several_rotations_while_nobody_watched(reader):
    reader.append(HEADER)
    for age, first in ((3, 0), (2, 10), (1, 20)):
        with reader.path.open("a") as file:
            file.write(HEADER * bool(first) + lines(first, first + 10))
        os.utime(reader.path.rename(f"{reader.path}.{age}"), (1e9, 1e9))
    reader.path.with_name("readings-other.csv").write_text(HEADER + lines(900, 910))
    assert reader.append(HEADER + lines(30, 35)) == list(range(35))


def test_a_writer_may_go_on_with_the_renamed_file_for_a_while(reader):
    reader.append(HEADER + lines(0, 5))
    with reader.path.open("a", buffering=1) as old:
        rename(reader.path)
        reader.append("")
        old.write(lines(5, 8))
    assert reader.append(HEADER + lines(8, 9)) == list(range(9))


def test_an_export_that_is_replaced_by_a_longer_one_is_read_on(reader):
    reader.append(HEADER + lines(0, 30))
    reader.path.with_name("draft").write_text(HEADER + lines(0, 50))
    reader.path.with_name("draft").replace(reader.path)
    assert reader.read() == list(range(50))


@pytest.mark.parametrize("bad", [b"1,2,3,4\n", b"\xff\xfe,1\n", b'2025-01-01,"7\n'])
def test_a_bad_line_is_named_and_costs_no_other(reader, bad):
    assert reader.append((HEADER + lines(0, 9)).encode() + bad + lines(9, 40).encode()) == [
        *range(40)
    ]
    assert any("1 line left out" in text and repr(bad) in text for text in reader.notices)


def test_a_file_that_needs_a_setting_is_not_passed_over(tmp_path):
    text = "time,flow,unit\n" + lines(0, 99).replace("\n", ",m³\n")
    with pytest.raises(TocsinError, match="encoding"):
        Reader(tmp_path / "a.csv").append(text.encode("cp1252"))
    assert Reader(tmp_path / "a.csv", encoding="cp1252").read() == list(range(99))


def test_a_missing_file_is_named(reader):
    with pytest.raises(TocsinError, match=r"readings\.csv: No such file"):
        reader.read()


def test_a_header_further_down_gives_the_columns_from_there_on(reader):
    swapped = "".join(",".join(line.split(",")[::-1]) + "\n" for line in lines(30, 40).splitlines())
    text = f"{HEADER}{lines(0, 30)}flow,time\n{swapped}{HEADER}{lines(40, 45)}"
    assert reader.append(text) == list(range(45))


def test_nuls_from_a_truncation_or_a_crash_are_passed_over(reader):
    reader.append(HEADER + lines(0, 30))
    copy_and_truncate(reader.path)
    text = "\0" * 5_000_000 + lines(30, 35) + "2025-01-01,3" + "\0" * 99 + lines(35, 40)
    assert reader.append(text) == list(range(40))


def test_a_line_that_a_rotation_cut_in_two_is_joined(reader):
    text = lines(30, 40)
    reader.append(HEADER + lines(0, 30) + text[:21])
    copy_and_truncate(reader.path)
    assert reader.append(text[21:]) == list(range(40))


def test_a_file_is_followed_to_any_name_and_past_an_empty_copy(reader):
    reader.append(HEADER + lines(0, 30))
    with reader.path.open("a") as file:
        file.write(lines(30, 35))
    reader.path.rename(reader.path.with_name("yesterday.bak"))
    reader.append(HEADER + lines(35, 40))
    os.utime(reader.path.rename(f"{reader.path}.2"), (1e9, 1e9))
    reader.path.with_name("readings.csv.1").touch()
    assert reader.append(HEADER + lines(40, 45)) == list(range(45))


def test_the_order_of_day_and_month_is_remembered(reader):
    reader.append(HEADER + "01/03/2025 00:00,0\n" * 30 + "31/03/2025 00:00,1\n")
    with reader.path.open("a") as file:
        file.write("01/04/2025 00:00,2\n")
    fetched = open_source(reader.settings, KeyColumns(), 0).fetch(reader.cursor)
    assert fetched.rows["time"][0].startswith("2025-04-01")


def test_a_machine_that_writes_only_bad_lines_stops_no_other(reader):
    text = lines(5, 900).replace("\n", "\n2025-01-01,1,2\n")
    assert reader.append(HEADER + lines(0, 5) + text) == list(range(900))


def test_a_bad_first_line_after_a_rotation_is_no_header(reader):
    reader.append(HEADER + lines(0, 30))
    rename(reader.path)
    assert reader.append("soon,30\n" + lines(31, 40)) == list(range(40))


def test_a_title_with_a_date_is_no_row_after_a_rotation(reader):
    reader.append(f"2025-01-01\n\n{HEADER}{lines(0, 30)}")
    rename(reader.path)
    assert reader.append(f"2025-01-02\n\n{HEADER}{lines(30, 40)}") == list(range(40))
