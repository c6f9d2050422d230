import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats
from sklearn.linear_model import Ridge

from tocsin import TocsinError
from tocsin._feedback import collect_notices
from tocsin.detectors.base._rows import Rows
from tocsin.detectors.regression import _log_tails
from tocsin.detectors.regression._conditional import Conditional

FAMILIES = ["normal", "gamma", "poisson", "negative_binomial", "binomial"]


def simulate(family, n, seed=0):
    """Inputs a and b, a response y, and the true law of y."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.uniform(-1, 1, n)})
    eta = (0.4 * frame.a - 0.3 * frame.b).to_numpy()
    if family == "binomial":
        frame["n"] = rng.integers(500, 2000, n)
    law = {
        "normal": lambda: stats.norm(50 + 10 * eta, 2),
        "gamma": lambda: stats.gamma(3, scale=np.exp(eta)),
        "poisson": lambda: stats.poisson(np.exp(6 + eta)),
        "negative_binomial": lambda: stats.nbinom(8, 8 / (8 + np.exp(6 + eta))),
        "binomial": lambda: stats.binom(frame.n, special.expit(eta - 1)),
    }[family]()
    return frame.assign(y=law.rvs(random_state=rng).astype(float))


def conditional(family, **options):
    trials = "n" if family == "binomial" else None
    return Conditional("y", family, trials, **{"calibration": "chi2", **options})


@pytest.mark.parametrize(("calibration", "bayesian"), [("held_out", False), ("chi2", True)])
@pytest.mark.parametrize("family", FAMILIES)
def test_keeps_the_requested_rate(family, calibration, bayesian):
    detector = conditional(family, calibration=calibration, bayesian=bayesian)
    detector.set_params(false_alarm_rate=0.02).fit(simulate(family, 3000))
    rate = (detector.predict(simulate(family, 8000, seed=1)) == -1).mean()
    assert 0.012 < rate < 0.028


@pytest.mark.parametrize("family", FAMILIES)
def test_keeps_the_default_rate(family):
    detector = conditional(family).fit(simulate(family, 10_000))
    rate = (detector.predict(simulate(family, 60_000, seed=1)) == -1).mean()
    assert rate == pytest.approx(0.0027, rel=0.25)


@pytest.mark.parametrize("family", ["normal", "gamma", "negative_binomial"])
def test_the_bayesian_form_keeps_the_rate_on_few_rows(family):
    rates = {False: [], True: []}
    for seed in range(25):
        train, test = simulate(family, 15, seed), simulate(family, 80, seed + 1000)
        for bayesian, found in rates.items():
            detector = conditional(family, bayesian=bayesian, false_alarm_rate=0.05).fit(train)
            found.append((detector.predict(test) == -1).mean())
    assert np.mean(rates[False]) > 0.1
    assert np.mean(rates[True]) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_statsmodels_and_scipy(family):
    data = simulate(family, 400)
    y, design = data.y.to_numpy(), sm.add_constant(data[["a", "b"]].to_numpy())
    if family == "normal":
        fit = sm.OLS(y, design).fit()
        law, k = stats.norm(fit.fittedvalues, np.sqrt(fit.ssr / len(y))), 4
    elif family == "gamma":
        mean = sm.GLM(y, design, sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-13).mu
        shape = stats.gamma.fit(y / mean, floc=0)[0]
        law, k = stats.gamma(shape, scale=mean / shape), 4
    elif family == "poisson":
        law, k = (
            stats.poisson(sm.Poisson(y, design).fit(disp=0, start_params=[6, 0, 0]).predict()),
            3,
        )
    elif family == "negative_binomial":
        fit = sm.NegativeBinomial(y, design).fit(disp=0, gtol=1e-9, maxiter=200)
        size = 1 / fit.params[-1]
        law, k = stats.nbinom(size, size / (size + fit.predict())), 4
    else:
        fit = sm.GLM(np.c_[y, data.n - y], design, sm.families.Binomial()).fit()
        law, k = stats.binom(data.n, fit.mu), 3
    counts = hasattr(law.dist, "pmf")
    likelihood = (law.logpmf(y) if counts else law.logpdf(y)).sum()
    two_sided = np.minimum(1, 2 * np.minimum(law.cdf(y), law.sf(y - counts)))

    detector = conditional(family).fit(data)
    np.testing.assert_allclose(detector.p_value(data), two_sided, rtol=1e-3)
    assert detector.log_likelihood(data) == pytest.approx(likelihood, abs=1e-4)
    assert detector.aic(data) == pytest.approx(2 * k - 2 * likelihood, abs=1e-3)
    assert detector.bic(data) == pytest.approx(k * np.log(400) - 2 * likelihood, abs=1e-3)
    np.testing.assert_allclose(detector.normal_range(data).T, law.interval(0.9973), rtol=1e-3)


def test_ridge_agrees_with_scikit_learn():
    data = simulate("normal", 60)
    inputs = stats.zscore(data[["a", "b"]].to_numpy())
    centres = conditional("normal", ridge=25).fit(data).normal_range(data).mean(axis=1)
    np.testing.assert_allclose(centres, Ridge(25).fit(inputs, data.y).predict(inputs))


def test_more_columns_than_rows_need_a_ridge():
    X = np.random.default_rng(0).normal(size=(20, 50))
    with pytest.raises(TocsinError, match="ridge"):
        Conditional(0).fit(X)
    assert np.isfinite(Conditional(0, ridge=10).fit(X).anomaly_score(X)).all()


def test_bayesian_normal_limits_are_the_prediction_interval():
    train, test = simulate("normal", 12), simulate("normal", 20, seed=1) * [5, 5, 1]
    fit = sm.OLS(train.y, sm.add_constant(train[["a", "b"]])).fit()
    expected = fit.get_prediction(sm.add_constant(test[["a", "b"]])).conf_int(True, 0.0027)
    limits = conditional("normal", bayesian=True).fit(train).normal_range(test)
    np.testing.assert_allclose(limits, expected, rtol=1e-7)


def test_bayesian_poisson_is_near_the_conjugate_answer():
    counts = np.array([[48.0], [55.0], [51.0], [44.0]])
    detector = Conditional(family="poisson", bayesian=True, calibration="chi2").fit(counts)
    exact = stats.nbinom(counts.sum(), 4 / 5)
    np.testing.assert_allclose(detector.normal_range([[0]])[0], exact.interval(0.9973), atol=1)


@pytest.mark.parametrize("family", FAMILIES)
def test_bayesian_limits_widen_where_data_is_thin(family):
    train = simulate(family, 25)
    rows = train.iloc[[0, 0]].assign(a=0.0, b=[0.0, 4.0])
    plain, bayesian = (
        np.ptp(conditional(family, bayesian=form).fit(train).normal_range(rows), axis=1)
        for form in (False, True)
    )
    near, far = bayesian / plain
    assert 1 <= near < far
    assert far > 1.3


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_range_is_exactly_what_raises_no_alarm(family, bayesian):
    data = simulate(family, 200)
    detector = conditional(family, calibration="held_out", false_alarm_rate=0.05, bayesian=bayesian)
    rows = data[:8]
    low, high = detector.fit(data).normal_range(rows).T
    step = 1e-9 if family in ("normal", "gamma") else 1
    for y, verdict in ((low, 1), (high, 1), (low - step, -1), (high + step, -1)):
        assert (detector.predict(rows.assign(y=y)) == verdict).all()
    (cause,) = detector.explain(Rows.of(rows.to_numpy()))[3]
    assert (data.columns[cause.feature], cause.limits) == ("y", (low[3], high[3]))
    assert low[3] < cause.expected < high[3]


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_scores_stay_finite_and_ordered_far_into_both_tails(family, bayesian):
    data = simulate(family, 200)
    detector = conditional(family, bayesian=bayesian).fit(data)
    low, high = detector.normal_range(data[:1])[0]
    steps = np.r_[np.geomspace(1, 1e4, 150), np.geomspace(2e4, 1e12, 30), 1e290]
    for y in (high * steps, low * (2 - steps)):
        scores = detector.anomaly_score(data.iloc[[0] * len(y)].assign(y=y))
        assert np.isfinite(scores).all()
        assert (np.diff(scores) > 0).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_any_finite_row_has_a_finite_score(family):
    data = simulate(family, 50)
    detectors = [conditional(family, bayesian=form).fit(data) for form in (False, True)]
    numbers = st.floats(allow_nan=False, allow_infinity=False)

    @given(st.tuples(*[numbers] * data.shape[1]))
    @settings(max_examples=40, deadline=None, derandomize=True)
    def check(row):
        for detector in detectors:
            assert 0 <= detector.score_rows(Rows.of(np.array([row])))[0] < np.inf

    check()


def test_far_tails_agree_with_integration():
    def log_tail(law, x, end):
        relative = integrate.quad(lambda t: np.exp(law.logpdf(t) - law.logpdf(x)), x, end)[0]
        return law.logpdf(x) + np.log(abs(relative))

    one = np.ones(1)
    for found, expected in (
        (_log_tails.log_gamma_above(30, 2000 * one), log_tail(stats.gamma(30), 2000, 2100)),
        (_log_tails.log_gamma_below(900, 100 * one), log_tail(stats.gamma(900), 100, 90)),
        (
            _log_tails.log_beta_below(900, 40, -one),
            log_tail(stats.beta(900, 40), 1 / (1 + np.e), 0.2),
        ),
    ):
        assert expected < -745
        assert found[0] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_aic_finds_the_family(family):
    with collect_notices() as notices:
        detector = conditional(family).set_params(family="auto").fit(simulate(family, 2000))
    assert detector.family_ == family
    assert f"Chose the family {family!r}" in notices[0]


def test_rounded_measurements_are_not_taken_for_counts():
    readings = np.random.default_rng(0).normal(400, 5, size=(500, 1)).round()
    assert Conditional(family="auto").fit(readings).family_ in ("normal", "gamma")


def test_one_column_is_a_distribution_fit():
    waits = np.random.default_rng(0).gamma(1.5, 4, size=(800, 1))
    detector = Conditional(family="auto", calibration="chi2").fit(waits)
    law = stats.gamma(*stats.gamma.fit(waits, floc=0))
    np.testing.assert_allclose(detector.normal_range([[1]])[0], law.interval(0.9973), rtol=1e-4)


@pytest.mark.parametrize("bayesian", [False, True])
@pytest.mark.parametrize(
    ("family", "usual", "strange"),
    [
        ("normal", 7, 8),
        ("gamma", 7, 8),
        ("poisson", 0, 3),
        ("negative_binomial", 0, 9),
        ("auto", 0, 3),
    ],
)
def test_a_constant_response_alarms_when_it_changes(family, usual, strange, bayesian):
    X = np.c_[np.random.default_rng(0).normal(size=500), np.full(500, usual)]
    detector = Conditional(1, family, bayesian=bayesian, calibration="chi2").fit(X)
    assert detector.predict([[0, usual], [0, strange]]).tolist() == [1, -1]


def test_a_broken_exact_relation_alarms_despite_collinear_inputs():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    detector = Conditional(-1).fit(np.c_[a, b, 2 * a, np.ones(300), a + b])
    rows = [[50, 50, 100, 1, 100], [0.5, 0.5, 1, 1, 0.99]]
    assert detector.predict(rows).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"response": "z"}, "'z' is not among .* 'a', 'b', 'y'"),
        ({"response": 3}, "past the 3 columns"),
        ({"response": "a", "family": "gamma"}, "above 0, but column 'a' holds -"),
        ({"response": "y", "family": "poisson"}, "whole numbers"),
        ({"response": "y", "family": "binomial", "trials": "y"}, "two different columns"),
        ({"response": "y", "family": "binomial", "trials": "a"}, "Trials are whole"),
        ({"response": "y", "trials": "a"}, "belong to the family 'binomial'"),
        ({"family": "cauchy"}, "family must be one of"),
        ({"ridge": -1}, "ridge must be"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(TocsinError, match=message):
        Conditional(**options).fit(simulate("normal", 50))
