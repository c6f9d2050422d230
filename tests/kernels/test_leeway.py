import numpy as np

from tocsin.kernels import nearest_allowed, scale_by_table


def test_scale_by_table_matches_interpolation():
    rng = np.random.default_rng(0)
    table, places = rng.uniform(0.5, 2, (6, 2, 3)).astype("f4"), rng.uniform(-1, 7, (40, 3))
    places[::7] = np.nan
    factors = np.full((2, 40, 3), 2.0)
    scale_by_table(factors, table, places)
    for kind, j in np.ndindex(2, 3):
        plain = np.interp(places[:, j], np.arange(6), table[:, kind, j])
        plain[::7] = table[:, kind, j].max()
        np.testing.assert_allclose(factors[kind, :, j], 2 * plain, rtol=0.01)


def test_nearest_allowed_matches_a_search_over_turns():
    rng = np.random.default_rng(0)
    expected, levels = rng.uniform(-4, 4, (2, 50, 2))
    below, above = rng.uniform(0, 1, (2, 50, 2)) * (rng.random((2, 50, 2)) < 0.5)
    turn = np.tile([0.0, 6.0], (50, 1))
    centres = expected + turn * np.array([-1, 0, 1])[:, None, None]
    centre = np.choose(np.abs(centres - levels).argmin(axis=0), centres)
    found = nearest_allowed(expected, levels, below, above, turn)
    np.testing.assert_allclose(found, levels.clip(centre - below, centre + above))
