"""Each way of saving a table gives the clean table, or a message with the flag that settles it."""

import numpy as np
import pandas as pd
import pytest

from tocsin import TocsinError

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame({
    "shift": RNG.choice(["day", "night"], 30),
    "temp": RNG.normal(0, 3, 30).round(2),
    "load": RNG.normal(12_000, 500, 30).round(1),
})  # fmt: skip
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = TEXT.splitlines()
SUMS = f"{CLEAN['temp'].sum():.2f},{CLEAN['load'].sum():.1f}"


def lines(*parts):
    return "\n".join(parts) + "\n"


def spelled(number, separator=";"):
    rows = (separator.join([a, number(b), number(c)]) for a, b, c in CLEAN.to_numpy())
    return lines(HEADER.replace(",", separator), *rows)


SAVED = {
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "single spaces": TEXT.replace(",", " "),
    "aligned spaces": CLEAN.to_string(index=False),
    "spaces after commas": TEXT.replace(",", ", "),
    "spaces around names": lines("shift , temp ,load ", *LINES),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "byte-order mark": "\ufeff" + TEXT,
    "Windows line ends": TEXT.replace("\n", "\r\n"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "decimal commas": spelled(lambda x: str(x).replace(".", ",")),
    "quoted decimal commas": spelled(lambda x: f'"{x}"'.replace(".", ","), ","),
    "thousands commas": spelled(lambda x: f'"{x:,}"', ","),
    "thousands points": spelled(lambda x: f"{x:,}".translate(str.maketrans(",.", ".,"))),
    "thousands spaces": spelled(lambda x: f"{x:,}".replace(",", "\u00a0").replace(".", ",")),
    "thousands apostrophes": spelled(lambda x: f"{x:,}".replace(",", "'")),
    "typographic minus": TEXT.replace("-", "−"),
    "full-width digits": spelled(lambda x: "".join(chr(ord(own) + 0xFEE0) for own in str(x))),
    "trailing minus": spelled(lambda x: f"{-x}-" if x < 0 else str(x)),
    "brackets and currency": spelled(lambda x: f"(${-x})" if x < 0 else f"${x}"),
    "title": lines("Line 4, weekly report", "", HEADER, *LINES),
    "padded title": lines("Weekly report,,", ",,", HEADER, *LINES),
    "comments": lines("# Exported: 2025-01-01", "# By: a, b, c", HEADER, *LINES),
    "separator hint": "sep=;\n" + TEXT.replace(",", ";"),
    "units": lines(HEADER, ",°C,kN", *LINES),
    "dashes for units": lines(HEADER, ",-,-", *LINES),
    "totals": lines(HEADER, *LINES, f"Total,{SUMS}"),
    "unnamed totals": lines(HEADER, *LINES, f",{SUMS}"),
    "statistics and a note": lines(HEADER, *LINES, "", "Mean,0,1", "Max,9,9", "End of report"),
    "blank lines": lines("", HEADER, *LINES[:9], "", "  ", *LINES[9:], "", ""),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators below the header": lines(HEADER, *(f"{line},," for line in LINES)),
    "rows of separators": TEXT + ",,\n,,\n",
    "two files joined": lines(HEADER, *LINES[:9], HEADER, *LINES[9:]),
}


@pytest.mark.parametrize("way", SAVED)
def test_it_reads_as_the_clean_table(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), CLEAN, check_dtype=False)


@pytest.mark.parametrize(
    "way", ["title", "units", "totals", "unnamed totals", "blank lines", "two files joined"]
)
def test_what_is_left_out_is_reported(read, way):
    read(SAVED[way])
    assert "left out" in read.notices.lower()


def test_a_clean_file_needs_no_notice(read):
    read(TEXT)
    assert not read.notices


def test_units_above_a_single_row(read):
    assert read("Line 4\n\nload;speed\nkN;rpm\n1.5;2\n").to_dict("list") == {
        "load": [1.5],
        "speed": [2],
    }


def test_no_header(read):
    frame = read(lines(*LINES))
    assert (list(frame), len(frame)) == (["x0", "x1", "x2"], 30)
    assert "`header_row`" in read.notices


def test_flags_override_what_is_found(read):
    assert list(read("400,410\n1,2\n3,4\n", header_row=1)) == ["400", "410"]
    assert len(read(TEXT, header_row=0)) == 31
    assert list(read("a:b\n1:2\n", separator=":")) == ["a", "b"]


def test_subtotals_are_left_out(read):
    frame = read("day,a\n2025-01-01,1\n2025-01-02,2\nSubtotal,3\n2025-01-03,4\n2025-01-04,5\n")
    assert frame["a"].tolist() == [1, 2, 4, 5]


@pytest.mark.parametrize(
    "text",
    [
        "grade,a\ngood,1\naverage,2\ngood,3\naverage,4\n",
        "a,grade\n1,good\n2,good\n3,good\n4,average\n",
        "a\n0\n1\n1\n0\n1\n3\n",
        "shift,a\nday,ERR\nday,2\nnight,3\nday,4\n",
        "a,b\n1,2\n,\n3,4\n",
        "a\n1\n\n3\n",
        "a,b\n,\n,\n",
    ],
)
def test_data_that_resembles_a_note_is_kept(read, text):
    assert len(read(text)) == text.count("\n") - 1


@pytest.mark.parametrize(
    "gap", ["", "NA", "n/a", "NaN", "null", "None", "-", "?", "#N/A", "#DIV/0!"]
)
def test_spellings_of_a_missing_value(read, gap):
    np.testing.assert_array_equal(read(f"a,b\n1.5,1\n{gap},2\n3,3\n")["a"], [1.5, np.nan, 3])


def test_codes_keep_their_text(read):
    frame = read("zip,card,version\n01234,1234567890123456789,1.2.10\n99999,2,1.13.10\n")
    assert frame.iloc[0].tolist() == ["01234", "1234567890123456789", "1.2.10"]


def test_an_open_comma_needs_the_flag(read):
    text = "a;b\n1,234;1\n5,678;2\n"
    with pytest.raises(TocsinError, match=r"'a', '1,234' \(row 1\).*`decimal="):
        read(text)
    assert read(text, decimal=",")["a"][0] == 1.234
    assert read(text, decimal=".")["a"][0] == 1234


def test_another_column_settles_the_comma(read):
    assert read("a;b\n1,234;1,5\n")["a"][0] == 1.234
    assert read("a;b\n1,234;1.5\n")["a"][0] == 1234
    assert read("a;b\n0,234;1\n")["a"][0] == 0.234


def test_a_mark_that_is_contradicted_late_needs_the_flag(read, small_blocks):
    with pytest.raises(TocsinError, match=r"'1\.234,5'.*`decimal="):
        read("a;b\n" + "1.234;1\n" * 900 + "1.234,5;1\n")


@pytest.mark.parametrize("name", ['"{}"', "{}", '"car {}"'])
def test_row_names_with_no_header_of_their_own(read, name):
    frame = read(lines(HEADER, *(f"{name.format(at)},{own}" for at, own in enumerate(LINES, 140))))
    pd.testing.assert_frame_equal(frame.drop(columns="unnamed_0"), CLEAN, check_dtype=False)
    assert "row names" in read.notices


def test_unquoted_decimal_commas_are_not_taken_for_row_names(read):
    with pytest.raises(TocsinError, match="Line 2 has 3 cells"):
        read(lines("day,load", *(f"2025-01-0{day},{day},5" for day in range(1, 9))))
