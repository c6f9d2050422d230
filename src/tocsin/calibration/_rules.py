"""The rules that turn scores into a threshold, and what each can promise."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.special import betaincinv

from tocsin._types import Bools, Floats
from tocsin.calibration._laws import ChiSquare, Ranks
from tocsin.calibration._pruning import pruned_law
from tocsin.calibration._score_counts import ScoreCounts
from tocsin.errors import TocsinError
from tocsin.registry import part

DEFAULT_RATE = 0.0027
RULES = ("held_out", "chi2", "sigma", "quota")
MAX_CALIBRATION_ROWS = 50_000
_LEAST_P = 1e-300  # No score is impossible, and users take logarithms.


@part("calibration")
@dataclass(frozen=True)
class Calibration:
    """A threshold, the law behind its p-values, and how far its rate can be trusted.

    `promise` is "guaranteed" (on average), "estimated" or "none". `interval` holds this model's
    true rate with 95% confidence. `later_rate` is measured on the later blocks of a series.
    `incident_rate` is the budget of false incidents per row, if `rate` was derived from one.
    """

    rule: str
    rate: float | None
    threshold: float
    law: Ranks | ChiSquare | ScoreCounts
    rows: int
    promise: str
    interval: tuple[float, float] | None = None
    later_rate: float | None = None
    incident_rate: float | None = None

    def p_values(self, scores: Floats) -> Floats:
        return np.maximum(self.law.p_values(scores), _LEAST_P)

    def alarms(self, scores: Floats) -> Bools:
        return scores > self.threshold


def held_out(scores: Floats, rate: float, *, by_deployed_scorer: bool) -> Calibration:
    """Conformal p-values (Vovk et al. 2005) among the scores of normal rows that were not seen."""
    scores = thinned(scores)
    law, n = Ranks.among(scores), len(scores)
    exact = by_deployed_scorer and rate * (n + 1) >= 1
    promise = "guaranteed" if exact else "estimated"
    return Calibration(
        "held_out", rate, threshold_at(law, rate), law, n, promise, rate_interval(rate, n)
    )


def pruned(scores: Floats, rate: float) -> Calibration:
    """An estimate of the normal scores' law, from scores that may include anomalies."""
    law, kept = pruned_law(thinned(scores))
    interval = rate_interval(rate, kept)
    return Calibration("pruned", rate, threshold_at(law, rate), law, kept, "estimated", interval)


def chi_square(degrees_of_freedom: int, rate: float, rows: int) -> Calibration:
    law = ChiSquare(degrees_of_freedom)
    interval = rate_interval(rate, rows)
    return Calibration("chi2", rate, threshold_at(law, rate), law, rows, "estimated", interval)


def three_sigma(scores: Floats) -> Calibration:
    return _fixed_threshold("sigma", None, scores.mean() + 3 * scores.std(), scores)


def quota(scores: Floats, rate: float) -> Calibration:
    return _fixed_threshold("quota", rate, np.quantile(scores, 1 - rate), scores)


def even_odds(log_odds: Floats) -> Calibration:
    """A classifier's own decision, at probability 0.5."""
    return _fixed_threshold("even_odds", None, 0.0, log_odds)


def check_rate(rate: object) -> None:
    if not isinstance(rate, Real) or not 0 < float(rate) < 1:
        raise TocsinError(
            f"The false-alarm rate is a share between 0 and 1, such as 0.0027; got {rate!r}."
        )


def threshold_at(law: Ranks | ChiSquare, rate: float) -> float:
    """The highest score whose p-value is above `rate`.

    A search over the floats themselves, so that threshold and p-value never disagree.
    """
    low = np.float64(1e300).view(np.int64).item() * -1
    high = -low
    while high - low > 1:
        steps = np.unique([low + (high - low) * i // 64 for i in range(65)])
        first_alarm = int((law.p_values(float_at(steps[:-1])) > rate).sum())
        if first_alarm == 0:
            break
        low, high = int(steps[first_alarm - 1]), int(steps[first_alarm])
    return float(float_at(np.array([low]))[0])


def rate_interval(rate: float, rows: float) -> tuple[float, float]:
    """The k-th highest of n scores is exceeded at a rate that follows Beta(k, n + 1 − k)."""
    reach = rate * (rows + 1)
    rank = np.floor(reach) if reach >= 1 else reach
    low, high = betaincinv(rank, rows + 1 - rank, [0.025, 0.975])
    return float(low), max(float(high), rate)


def thinned(scores: Floats) -> Floats:
    """At most `MAX_CALIBRATION_ROWS` scores, drawn at random and kept in order."""
    if len(scores) <= MAX_CALIBRATION_ROWS:
        return scores
    chosen = np.random.default_rng(0).choice(len(scores), MAX_CALIBRATION_ROWS, replace=False)
    return scores[np.sort(chosen)]


def _fixed_threshold(
    rule: str, rate: float | None, threshold: float, scores: Floats
) -> Calibration:
    law = Ranks.among(thinned(scores))
    return Calibration(rule, rate, float(threshold), law, len(scores), "none")


def float_at(positions: np.ndarray) -> Floats:
    """The floats at signed positions in the order of all floats."""
    return np.sign(positions) * np.abs(positions).astype(np.int64).view(np.float64)
