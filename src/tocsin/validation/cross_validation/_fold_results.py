"""What was measured in each fold, and the figures that follow from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tocsin.metrics.base import binomial_interval
from tocsin.validation.base import (
    CHANCE,
    RANKING_METRICS,
    Comparison,
    chance_figures,
    joint_p_value,
    luck_p_value,
    paired_p_value,
)
from tocsin.validation.cross_validation._requirements import Requirement

LABEL_METRICS = (*RANKING_METRICS, "false_alarm_rate", "alarm_rate")
LABEL_FREE_METRICS = ("alarm_rate", "stability", "top_overlap")
LIKELIHOODS = ("log_likelihood", "aic", "bic")


@dataclass(frozen=True, eq=False, repr=False)
class FoldResults:
    """The numbers of a `Validation`, which documents the fields."""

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
        return self._with_chance().mean()

    @property
    def spread(self) -> pd.DataFrame:
        """The population standard deviation over the folds, laid out like `mean`."""
        return self._with_chance().std(ddof=0)

    @property
    def ranking(self) -> list[str]:
        """The detectors by falling `metric`, less any for which it is undefined."""
        means = self._per_detector[self.metric].mean().dropna()
        return list(means.sort_values(ascending=False, kind="stable").index)

    @property
    def comparison(self) -> Comparison | None:
        """Whether the best detector can be told from the next. None without labels or a rival."""
        if not self.labelled or len(self.ranking) < 2:
            return None
        first, second = self.ranking[:2]
        best, runner_up = self.folds_of(first), self.folds_of(second)
        differences = (best[self.metric] - runner_up[self.metric]).dropna()
        p_value = paired_p_value(
            differences.to_numpy(), best["test_rows"].sum() / best["train_rows"].sum()
        )
        return Comparison(first, second, self.metric, float(differences.mean()), p_value)

    @cached_property
    def luck_p(self) -> float:
        """How often luck would find the anomalies as well as the best detector. NaN if unknown."""
        if not (self.labelled and self.ranking):
            return np.nan
        labels, folds = (self.tested[name].to_numpy(float) for name in ("label", "fold"))
        scores = pd.Series(self.scores[self.ranking[0]].fillna(-np.inf).to_numpy())
        # Each fold has a model of its own, and so a scale of its own.
        ranks, known = scores.groupby(folds).rank(pct=True).to_numpy(), ~np.isnan(labels)
        in_time = self.split in ("forward", "blocks")
        p_value = luck_p_value(labels[known] == 1, ranks[known], in_time=in_time)
        return joint_p_value([p_value], len(self.ranking))

    @property
    def rates(self) -> pd.DataFrame:
        """Each detector's alarms on held-out normal rows, pooled, with their exact 95% interval.

        Without labels every row counts as normal. `exceeded` is True where the whole interval lies
        above the promised rate.
        """
        rates = self._per_detector[["normal", "false_alarms"]].sum().astype(int)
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

    def folds_of(self, detector: str) -> pd.DataFrame:
        """One detector's rows of `folds`, indexed by fold."""
        rows = self.folds[self.folds["detector"] == detector]
        return rows.drop(columns="detector").set_index("fold")

    @property
    def anomalies_per_fold(self) -> list[int] | None:
        if not self.labelled:
            return None
        return (self.tested["label"] == 1).groupby(self.tested["fold"]).sum().tolist()

    @property
    def _per_detector(self) -> Any:
        return self.folds.groupby("detector", sort=False)

    def _with_chance(self) -> Any:
        folds = self.folds
        if self.labelled:
            best = self.folds_of((self.ranking or self.detectors)[0])
            chance = chance_figures(best["normal"], best["anomalies"], best["alarm_rate"])
            folds = pd.concat([folds, chance.assign(detector=CHANCE)], ignore_index=True)
        metrics = LABEL_METRICS if self.labelled else LABEL_FREE_METRICS
        likelihoods = [name for name in LIKELIHOODS if name in folds]
        return folds.groupby("detector", sort=False)[[*metrics, *likelihoods]]
