import numpy as np
import pandas as pd
import pytest

from tocsin.kernels import (
    block_peaks,
    calendar_effects,
    clipped_moments,
    means_at,
    running_totals,
    strongest_means,
    trailing_medians,
    written_precision,
)
from tocsin.kernels._recent import TICKS

SPANS = np.array([1, 4, 16])
ABOVE, BELOW = np.array([1.0, 0.5, 0.3]), np.array([0.8, 0.45, 0.35])
LIMIT = 2.5


@pytest.fixture
def holed():
    rng = np.random.default_rng(0)
    return np.where(rng.random((300, 3)) < 0.15, np.nan, rng.normal(size=(300, 3)))


def last_return(clipped):
    """Where the means last restarted."""
    padded = np.r_[np.zeros(8), clipped]
    for end in range(len(padded), 8, -1):
        before, now = padded[end - 8 : end - 4].mean(), padded[end - 4 : end].mean()
        if abs(before) > 0.75 * LIMIT and now * np.sign(before) < 0.35 * LIMIT:
            return end - 12
    return 0


def plain_strongest_mean(column):
    if np.isnan(column[-1]):
        return 0.0, 1
    clipped = np.nan_to_num(column.clip(-LIMIT, LIMIT))
    clipped[: last_return(clipped)] = 0

    def mean(span):
        return clipped[-span:].sum() / span

    departures = [column[-1] / (ABOVE if column[-1] > 0 else BELOW)[0]]
    for k, span in enumerate(SPANS[1:], 1):
        sign, spreads = np.sign(mean(span)), ABOVE if mean(span) > 0 else BELOW
        caps = 2 * sign * mean(span // 4), sign * mean(SPANS[1]) + 2 * spreads[1]
        missing = 1 - np.isfinite(column[-span:]).sum() / span
        size = max(0.0, min(abs(mean(span)), *caps))
        departures.append(sign * size / np.hypot(spreads[k], missing * spreads[0]))
    strongest = np.argmax(np.abs(departures))
    return departures[strongest], SPANS[strongest]


def test_strongest_means_match_plain_means(holed):
    values = holed[:130].copy()
    values[20:40] += 4
    values[70:110] -= 1.5
    above, below = (np.tile(side[:, None], 3) for side in (ABOVE, BELOW))
    found, spanned = strongest_means(
        values + 2, 5, np.full(3, 2.0), np.full(3, LIMIT), SPANS, above, below
    )
    assert set(spanned.ravel()) == {1, 4, 16}
    for t, j in np.ndindex(found.shape):
        plain = plain_strongest_mean(values[: t + 6, j])
        assert (found[t, j], spanned[t, j]) == pytest.approx(plain, abs=1e-9)


def test_means_at_match_rolling_sums(holed):
    totals, counts = running_totals(holed, np.zeros(3), np.full(3, 10.0))
    rolling, steps = pd.DataFrame(holed).rolling(6, min_periods=4), np.arange(0, 300, 2)
    plain = (rolling.sum() / np.sqrt(6 * rolling.count())).to_numpy()[steps]
    np.testing.assert_allclose(means_at(totals, counts, steps, 6) * 10 / TICKS, plain, atol=1e-9)


def test_peaks_and_moments_match_numpy(holed):
    blocks = holed.reshape(10, 30, 3) - 1
    peaks = [np.nanmax(side, axis=1).clip(0) for side in (blocks, -blocks)]
    np.testing.assert_allclose(block_peaks(holed, np.ones(3), 10), peaks)
    clipped = holed.clip(-1, 0.5)
    plain = np.nanmean(clipped, 0), np.nanstd(clipped, 0), np.isfinite(holed).sum(axis=0)
    np.testing.assert_allclose(clipped_moments(holed, -np.ones(3), np.full(3, 0.5)), plain)


def test_trailing_medians_match_shifted_copies(holed):
    drift = np.array([0.0, 0.1, -1.0])
    medians = trailing_medians(holed, 4, 3, 5, drift)
    for j in range(3):
        column = pd.Series(holed[:, j])
        earlier = pd.concat([column.shift(lag) + lag * drift[j] for lag in range(3, 16, 3)], axis=1)
        plain = earlier.median(axis=1).where(earlier.count(axis=1) > 2)
        np.testing.assert_allclose(medians[:, j], plain[4:])


def test_written_precision_matches_counting_digits():
    texts = ["1.2345", "2.98", "2.9", "3.1", "0", "7", "12", "300", "0.07", "0.123456789"]
    values = np.array([[float(text)] for text in texts])
    own = [1e-4, 0.01, 0.1, 0.1, np.inf, 1, 1, 1, 0.01, 0]
    plain = pd.Series(own).clip(upper=9).rolling(3, min_periods=1).min()
    found = written_precision(values, np.array([1e-6]), np.array([5.0]), 3)
    np.testing.assert_allclose(found[:, 0], plain)


@pytest.mark.parametrize("slots", [1, 24])
def test_calendar_effects_match_the_dates(slots):
    rng = np.random.default_rng(0)
    table, positions = rng.normal(size=(9, slots, 2)), rng.uniform(-3e4, 6e4, 5000) * slots

    def at(cells):
        day, slot = np.divmod(cells.astype(int), slots)
        dates = pd.to_datetime(day, unit="D")
        last, first = dates.is_month_end[:, None], dates.is_month_start[:, None]
        return table[dates.day_of_week, slot] + last * table[7, slot] + first * table[8, slot]

    share = (positions % 1)[:, None]
    between = (1 - share) * at(np.floor(positions)) + share * at(np.ceil(positions))
    plain = between if slots > 1 else at(positions.round())
    stored, lines = table[::-1].copy(), tuple(range(8, -1, -1))
    np.testing.assert_allclose(calendar_effects(stored, lines, positions), plain, atol=1e-9)
    assert not calendar_effects(stored, lines, np.array([np.nan, np.inf])).any()
