import numpy as np
import pandas as pd
import pytest

from tocsin.kernels import held_for, seasonal_medians, strongest_means


@pytest.fixture
def holed():
    rng = np.random.default_rng(0)
    return np.where(rng.random((120, 3)) < 0.15, np.nan, rng.normal(size=(120, 3)))


def test_seasonal_medians_match_shifted_copies(holed):
    medians, counts = seasonal_medians(holed, 4, 7, 5)
    for j in range(3):
        earlier = pd.concat([pd.Series(holed[:, j]).shift(7 * k) for k in range(1, 6)], axis=1)[4:]
        np.testing.assert_allclose(medians[:, j], earlier.median(axis=1))
        np.testing.assert_array_equal(counts[:, j], earlier.count(axis=1))


def test_held_for_matches_counting_backwards(holed):
    values, memory = np.round(holed / 3), 6
    held = held_for(values, 0, memory)
    for (t, j), x in np.ndenumerate(values):
        earlier = values[max(0, t + 1 - memory) : t + 1, j][::-1]
        assert held[t, j] == np.cumprod(earlier[~np.isnan(earlier)] == x).sum()


def plain_strongest_mean(column, limit, spans, spreads):
    if np.isnan(column[-1]):
        return 0.0, 1
    clipped = column.clip(-limit, limit)

    def mean(span):
        return np.nansum(clipped[-span:]) / span

    departures = [column[-1] / spreads[0]]
    for span, spread in zip(spans[1:], spreads[1:], strict=True):
        sign = np.sign(mean(span))
        caps = 2 * sign * mean(span // 4), sign * mean(spans[1]) + 2 * spreads[1]
        missing = 1 - np.isfinite(column[-span:]).sum() / span
        size = max(0.0, min(abs(mean(span)), *caps))
        departures.append(sign * size / np.hypot(spread, missing * spreads[0]))
    strongest = np.argmax(np.abs(departures))
    return departures[strongest], spans[strongest]


def test_strongest_means_match_plain_means(holed):
    holed[40:80] += 1.5
    spans, spreads = np.array([1, 4, 16]), np.array([1.0, 0.5, 0.3])
    found, spanned = strongest_means(
        holed + 2,
        0,
        np.full(3, 2.0),
        np.full(3, 2.5),
        spans,
        *[np.tile(spreads[:, None], 3)] * 2,
        False,
    )
    assert set(spanned.ravel()) == {1, 4, 16}
    for t, j in np.ndindex(holed.shape):
        plain = plain_strongest_mean(holed[: t + 1, j], 2.5, spans, spreads)
        assert (found[t, j], spanned[t, j]) == pytest.approx(plain, abs=1e-9)
