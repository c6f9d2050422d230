import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tocsin.report.charts import Axis, Lane, Scores, spans_of, timeline, timeline_caption
from tocsin.report.layout import short_names

TIMES = np.arange(500.0)


def readings():
    return 60 + np.random.default_rng(0).normal(size=500)


def headings(figure):
    return [note.text for note in figure.layout.annotations]


@pytest.mark.parametrize("count", [1, 4, 100])
def test_wild_values_are_pointed_at_and_do_not_flatten_the_rest(count):
    values = readings()
    values[:count], values[300] = -9999, 207
    lane = Lane("heat", TIMES, values, limits=(None, 90))
    figure = timeline(Axis(), [lane])
    low, high = figure.layout.yaxis2.range
    assert 54 < low < 58 and 62 < high < 66
    up, down = (trace for trace in figure.data if trace.name == "Off the scale")
    assert list(up.customdata) == [207] and list(down.x) == list(range(count))
    assert all(text in headings(figure)[0] for text in ("to 207", "to -9,999", "limit 90"))
    assert "off the scale" in timeline_caption([lane])


@pytest.mark.parametrize(
    "values",
    [readings() + 1000 * (TIMES > 400), 1.0 * (TIMES == 7), np.ones(500), np.full(500, np.nan)],
)
def test_a_lasting_shift_a_flag_and_a_flat_line_keep_their_whole_scale(values):
    assert timeline(Axis(), [Lane("a", TIMES, values)]).layout.yaxis2.range is None


def test_a_long_lane_keeps_its_peaks_and_an_alarm_that_is_no_peak():
    times, values = np.arange(100_000.0), np.random.default_rng(0).normal(size=100_000)
    values[[5_000, 70_000]] = 9, 0
    lane = Lane("a", times, values, np.stack([values - 1, values + 1]), times == 70_000)
    line, dots, *_ = timeline(Axis(), [lane], Scores(times, values, lane.alarms, 3)).data
    assert len(line.x) < 5_000 and max(line.y) == 9 and list(dots.x) == [70_000]


def test_periods_are_drawn_only_where_there_are_some():
    lanes = [Lane("a", TIMES, readings())]
    changed = spans_of(TIMES, (TIMES >= 100) & (TIMES < 200))
    figure = timeline(Axis(), lanes, changed=changed, set_aside=[(5, 9)])
    assert [shape.path for shape in figure.layout.shapes] == [
        "M100.0,0V1H199.0V0Z",
        "M5.0,0V1H9.0V0Z",
    ]
    assert headings(timeline(Axis(), lanes)) == ["<b>a</b>"]


def test_long_names_keep_the_part_that_differs():
    stem = "plant.north.building-seven.compressor"
    for pattern in (f"{stem}.{stem}-%d", f"%d.{stem}.{stem}", f"{stem}-%d.{stem}"):
        names = short_names([pattern % number for number in range(100, 112)], 30)
        assert all(str(100 + at) in name and len(name) <= 30 for at, name in enumerate(names))


@settings(max_examples=100, derandomize=True)
@given(st.sets(st.lists(st.sampled_from(["a" * 20, "b", "-", "1"]), max_size=9).map("".join)))
def test_names_that_differ_are_never_cut_to_the_same_label(names):
    assert len(set(short_names(names, 24))) == len(names)
