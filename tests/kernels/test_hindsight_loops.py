import numpy as np
import pytest

from tocsin.kernels import dyadic_means, nearest_windows, strongest_windows


@pytest.mark.parametrize("window", [16, 37])
def test_nearest_windows_match_a_plain_search(window):
    rng = np.random.default_rng(window)
    series, starts = rng.normal(size=500).cumsum(), np.arange(0, 450, 9)
    samples = rng.choice(450, (3, 30), replace=False)
    edges = np.arange(17) * window // 16

    def shape(start):
        means = np.add.reduceat(series[start : start + window], edges[:-1]) / np.diff(edges)
        return means - means.mean()

    distances, nearest = nearest_windows(series, window, starts, samples)
    for row, sample in enumerate(samples):
        for column, start in enumerate(starts):
            apart = sample[abs(sample - start) >= window]
            plain = [np.sqrt(np.mean((shape(start) - shape(other)) ** 2)) for other in apart]
            assert distances[row, column] == pytest.approx(min(plain), rel=1e-3)
            assert nearest[row, column] == apart[np.argmin(plain)]


@pytest.mark.parametrize("direction", [0, 1, -1])
def test_the_scan_matches_a_plain_one(direction):
    series = np.random.default_rng(0).normal(size=300)
    series[100:130] += 2
    series[200] -= 9
    widths = 2 ** np.arange(5)
    spreads, freedom, costs = widths**-0.5, 300.0 / widths, np.arange(5) / 4
    means = [np.convolve(series, np.ones(w) / w, "valid") for w in widths]
    sizes = [
        (np.maximum(direction * mean, 0) if direction else abs(mean)) / spread
        for mean, spread in zip(means, spreads, strict=True)
    ]

    def inside(level, start):
        if not level:
            return 0.0
        parts = start + np.array([0, widths[level] // 4, widths[level] // 2])
        return max(max(sizes[level - 1][part], inside(level - 1, part)) for part in parts)

    plain = np.zeros(300)
    for level, (width, own) in enumerate(zip(widths, sizes, strict=True)):
        for start, size in enumerate(own):
            near = start + np.arange(-(width // 2), width // 2 + 1, max(1, width // 8))
            beside = own[near[(near >= 0) & (near < len(own))]].max()
            if size > inside(level, start) and size > 0.9 * beside:
                deviate = np.sqrt((freedom[level] - 0.5) * np.log1p(size**2 / freedom[level]))
                rows = plain[start : start + width]
                np.maximum(rows, deviate - costs[level], out=rows)
    found = strongest_windows(
        dyadic_means(series, 5), np.zeros(5), spreads, freedom, costs, direction
    )
    np.testing.assert_allclose(found, plain, atol=2e-3)
