"""The outcome of `validate`: what was measured in each fold, and what follows from it."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from tocsin.metrics.base import binomial_interval
from tocsin.validation.base import (
    CHANCE,
    RANKING_METRICS,
    Comparison,
    chance_figures,
    paired_p_value,
    plain,
)
from tocsin.validation.cross_validation._requirements import Requirement
from tocsin.validation.cross_validation._text import describe, verdict

LABEL_METRICS = (*RANKING_METRICS, "false_alarm_rate", "alarm_rate")
LABEL_FREE_METRICS = ("alarm_rate", "stability", "top_overlap")
LIKELIHOODS = ("log_likelihood", "aic", "bic")


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Several detectors, tested on the same folds.

    Attributes:
        split: "stratified", "plain", "group" or "forward".
        metric: The figure that ranks the detectors.
        folds: A row per detector and fold, with its counts and figures. NaN is undefined.
        tested: A row per tested row, on the input's index: its `fold` and, if known, its `label`.
        scores, alarms: For the same rows, a column per detector, from the fold that held each out.
        promised: Each detector's false-alarm rate, or None if it promises none.
        undefined: For each detector, why a figure is NaN in some fold.
    """

    split: str
    metric: str
    folds: pd.DataFrame
    tested: pd.DataFrame
    scores: pd.DataFrame
    alarms: pd.DataFrame
    promised: dict[str, float | None]
    undefined: dict[str, dict[str, str]]
    notices: tuple[str, ...]
    _requirements: tuple[Requirement, ...]

    @property
    def detectors(self) -> list[str]:
        return list(self.promised)

    @property
    def labelled(self) -> bool:
        return "label" in self.tested

    @property
    def mean(self) -> pd.DataFrame:
        """A row per detector, and with labels one for "chance". Undefined folds are left out."""
        return self._by_detector().mean()

    @property
    def spread(self) -> pd.DataFrame:
        """The population standard deviation over the folds, laid out like `mean`."""
        return self._by_detector().std(ddof=0)

    @property
    def ranking(self) -> list[str]:
        """The detectors by falling `metric`, less any for which it is undefined."""
        means = self._measured(self.folds)[self.metric].mean().dropna()
        return list(means.sort_values(ascending=False, kind="stable").index)

    @property
    def comparison(self) -> Comparison | None:
        """Whether the best detector can be told from the next. It takes labels, and two of them."""
        if not self.labelled or len(self.ranking) < 2:
            return None
        best, runner_up = (self.folds_of(name) for name in self.ranking[:2])
        differences = (best[self.metric] - runner_up[self.metric]).dropna()
        p_value = paired_p_value(
            differences.to_numpy(), best["test_rows"].sum() / best["train_rows"].sum()
        )
        first, second = self.ranking[:2]
        return Comparison(first, second, self.metric, float(differences.mean()), p_value)

    @property
    def rates(self) -> pd.DataFrame:
        """Each detector's alarms on held-out normal rows, pooled, with their exact 95% interval.

        Without labels every row counts as normal. `exceeded` is True where the whole interval lies
        above the promised rate.
        """
        rates = self._measured(self.folds)[["normal", "false_alarms"]].sum().astype(int)
        rates["rate"] = rates["false_alarms"] / rates["normal"]
        counts = zip(rates["false_alarms"], rates["normal"], strict=True)
        rates[["low", "high"]] = [binomial_interval(*pair) for pair in counts]
        rates["promised"] = pd.Series(self.promised, dtype=float)
        return rates.assign(exceeded=rates["low"] > rates["promised"])

    @property
    def checks(self) -> pd.DataFrame:
        """A row per requirement, with the first detector's figure and whether it `passed`."""
        name = self.detectors[0]
        means = self.mean.loc[name]
        rows = [
            (name, str(need), means[need.metric], need.is_met(means[need.metric]))
            for need in self._requirements
        ]
        return pd.DataFrame(rows, columns=["detector", "requirement", "value", "passed"])

    @property
    def passed(self) -> bool:
        """Whether every requirement is met."""
        return bool(self.checks["passed"].all())

    @property
    def verdict(self) -> list[str]:
        """The findings, in sentences."""
        return verdict(self)

    def folds_of(self, detector: str) -> pd.DataFrame:
        """One detector's rows of `folds`, indexed by fold."""
        own = self.folds[self.folds["detector"] == detector]
        return own.drop(columns="detector").set_index("fold")

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. The rows' own scores are left out."""
        mean, spread, rates, comparison = self.mean, self.spread, self.rates, self.comparison
        figures = {
            name: {"mean": mean.loc[name], "spread": spread.loc[name]} for name in mean.index
        }
        return plain(
            {
                "split": self.split,
                "metric": self.metric,
                "rows": len(self.tested),
                "anomalies_per_fold": self.anomalies_per_fold,
                "detectors": {
                    name: figures[name]
                    | {"false_alarms": rates.loc[name], "undefined": self.undefined[name]}
                    for name in self.detectors
                },
                "chance": figures.get(CHANCE),
                "ranking": self.ranking,
                "comparison": comparison
                and asdict(comparison) | {"distinguishable": comparison.distinguishable},
                "folds": self.folds,
                "checks": self.checks,
                "passed": self.passed,
                "verdict": self.verdict,
                "notices": self.notices,
            }
        )

    @property
    def anomalies_per_fold(self) -> list[int] | None:
        if not self.labelled:
            return None
        return (self.tested["label"] == 1).groupby(self.tested["fold"]).sum().tolist()

    def __str__(self) -> str:
        return describe(self)

    __repr__ = __str__

    def _by_detector(self) -> Any:
        folds = self.folds
        if self.labelled:
            best = self.folds_of((self.ranking or self.detectors)[0])
            chance = chance_figures(best["normal"], best["anomalies"], best["alarm_rate"])
            folds = pd.concat([folds, chance.assign(detector=CHANCE)], ignore_index=True)
        metrics = LABEL_METRICS if self.labelled else LABEL_FREE_METRICS
        return self._measured(folds)[[*metrics, *(name for name in LIKELIHOODS if name in folds)]]

    @staticmethod
    def _measured(folds: pd.DataFrame) -> Any:
        return folds.groupby("detector", sort=False)
