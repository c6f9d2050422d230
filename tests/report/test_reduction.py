import numpy as np
import pytest

from tocsin.report.charts._reduction import Envelope, Sample
from tocsin.report.charts._stack import merged


def fed(values, most, chunk):
    envelope, times = Envelope(values.shape[1], most), np.arange(len(values), dtype=float)
    for start in range(0, len(values), chunk):
        envelope.add(times[start : start + chunk], values[start : start + chunk])
    return envelope


@pytest.mark.parametrize("chunk", [1, 7, 333, 5000])
def test_envelope_holds_each_buckets_extremes_however_rows_arrive(chunk):
    values = np.random.default_rng(0).normal(size=(1000, 2))
    values[::5, 1] = np.nan
    envelope = fed(values, 16, chunk)
    for column in range(2):
        expected = set()
        for start in range(0, 1000, 64):
            bucket = values[start : start + 64, column]
            expected |= {start + np.nanargmin(bucket), start + np.nanargmax(bucket)}
        times, kept = envelope.line(column)
        assert times.tolist() == sorted(expected)
        np.testing.assert_array_equal(kept, values[times.astype(int), column])


def test_envelope_keeps_a_short_series_whole_and_a_long_hole_open():
    values = np.arange(1000.0)[:, None]
    assert fed(values[:32], 16, 5).line(0)[1].tolist() == list(range(32))
    values[300:500] = np.nan
    assert np.isnan(fed(values, 16, 100).line(0)[1]).any()


def test_a_kept_value_keeps_the_band_of_its_own_row():
    values = np.random.default_rng(0).normal(size=(1000, 2))
    envelope = Envelope(2, 16)
    envelope.add(np.arange(1000.0), values, np.stack([values - 1, values + 2]))
    kept = envelope.line(1)[1]
    np.testing.assert_array_equal(envelope.band(1), [kept - 1, kept + 2])


def test_sample_is_even_and_does_not_depend_on_chunks():
    rows, whole, chunked = np.arange(20_000.0)[:, None], Sample(1, 500), Sample(1, 500)
    whole.add(rows)
    for chunk in np.array_split(rows, 97):
        chunked.add(chunk)
    np.testing.assert_array_equal(whole.rows, chunked.rows)
    assert len(whole.rows) == 500
    assert whole.rows.mean() == pytest.approx(10_000, abs=800)


def test_too_many_spans_are_joined_and_none_is_lost():
    starts = np.random.default_rng(0).uniform(0, 1e6, 5000)
    joined = merged(np.column_stack([starts, starts + 3]), 2000)
    assert len(joined) <= 2000
    holder = joined[np.searchsorted(joined[:, 0], starts, side="right") - 1]
    assert (holder[:, 0] <= starts).all() and (starts + 3 <= holder[:, 1]).all()
