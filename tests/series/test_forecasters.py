import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import tocsin
from tocsin.kernels._smoothing import smoothed_forecasts, smoothing_losses
from tocsin.series import Autoregression, HoltWinters

PERIOD = 12
ALPHA, BETA, GAMMA = 0.4, 0.1, 0.3
GAINS = np.array([ALPHA, ALPHA * BETA, GAMMA])


def seasonal(n_rows, seed=0):
    t = np.arange(n_rows)
    noise = np.random.default_rng(seed).normal(0, 0.2, n_rows)
    return 10 + 0.02 * t + 3 * np.sin(2 * np.pi * t / PERIOD) + noise


def by_statsmodels(run):
    """Smooth all but the first cycle, which gives the starting state."""
    climb = (run[PERIOD] - run[0]) / PERIOD
    return ExponentialSmoothing(
        run[PERIOD:], trend="add", seasonal="add", seasonal_periods=PERIOD,
        initialization_method="known", initial_level=PERIOD * climb, initial_trend=0.0,
        initial_seasonal=run[:PERIOD] - climb * np.arange(1, PERIOD + 1),
    ).fit(ALPHA, BETA, GAMMA, optimized=False)  # fmt: skip


def test_forecasts_match_statsmodels():
    values = seasonal(260)
    forecasts = smoothed_forecasts(values, 0, PERIOD, 100, GAINS)
    assert np.isnan(forecasts[: PERIOD + 1]).all()
    for t in (40, 63, 64, 100, 101, 191, 259):
        reference = by_statsmodels(values[max(0, t - 100) : t + 1]).fittedvalues[-1]
        assert forecasts[t] == pytest.approx(reference, abs=1e-9)


def test_losses_match_statsmodels():
    values = seasonal(100)
    (loss,) = smoothing_losses(values, np.ones(100, dtype=bool), PERIOD, 100, GAINS[None])
    assert loss == pytest.approx(np.abs(by_statsmodels(values).resid) @ np.arange(PERIOD, 100))


def test_a_missing_value_counts_as_its_own_forecast():
    values = seasonal(100)
    filled, holed = values.copy(), values.copy()
    filled[50], holed[50] = smoothed_forecasts(values, 0, PERIOD, 100, GAINS)[50], np.nan
    np.testing.assert_allclose(
        *(smoothed_forecasts(x, 20, PERIOD, 100, GAINS) for x in (holed, filled))
    )


def test_holt_winters_follows_a_trend_and_names_what_it_expected():
    values = seasonal(1600)[:, None]
    model = tocsin.fit(values[:1000], time=True, detector="holt_winters")
    values[1400] += 2
    result = model.score(values)[1000:]
    assert model.detector.period_ == PERIOD
    assert result["score"].idxmax() == 1400
    assert result["alarm"].mean() < 0.02
    expected = float(result["reason"][1400].split("expected ")[1].split()[0])
    assert expected == pytest.approx(10 + 28 + 3 * np.sin(2 * np.pi * 1400 / PERIOD), abs=0.5)


def test_holt_winters_finds_each_sensors_own_alpha():
    noise = np.random.default_rng(0).normal(size=(1500, 2))
    values = np.column_stack([noise[:, 0], noise[:, 1].cumsum()])
    steady, walking = HoltWinters(period=None).fit(values).smoothing_[:, 0]
    assert steady <= 0.1
    assert walking >= 0.85


def test_given_smoothing_is_kept():
    detector = HoltWinters(PERIOD, ALPHA, BETA, GAMMA).fit(seasonal(200)[:, None])
    assert detector.smoothing_.tolist() == [[ALPHA, BETA, GAMMA]]


@pytest.mark.parametrize(
    ("detector", "named"),
    [
        (HoltWinters(alpha=1.5), "alpha"),
        (HoltWinters(gamma="fast"), "gamma"),
        (HoltWinters(period=1), "period"),
        (Autoregression(order=33), "order"),
    ],
)
def test_bad_parameters_are_named(detector, named):
    with pytest.raises(tocsin.TocsinError, match=named):
        detector.fit(seasonal(200)[:, None])


def test_autoregression_matches_statsmodels():
    values = lfilter([1], [1, -0.5, 0.3], np.random.default_rng(0).normal(size=1500))
    # A level and two changes span the same forecasts as three lags.
    scores = Autoregression(order=2, period=None).fit(values[:, None]).training_scores_
    errors = AutoReg(values, 3).fit().resid
    np.testing.assert_allclose(scores[3:], np.abs(errors) / errors.std(), atol=0.03)
