"""The outcome of `validate`, in words, tables and JSON."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from tocsin._feedback import listing
from tocsin._plain import plain
from tocsin.metrics.base import share
from tocsin.model.summary import has_failed, percent
from tocsin.validation.backtesting import Backtest
from tocsin.validation.base import CHANCE, LUCK, TITLES, aligned, figure, luck_sentence
from tocsin.validation.cross_validation._fold_results import FoldResults

_CHANGED = (
    "{} marked {:,.0f} more anomalous rows as changed, after its alarm. They count as missed here, "
    "so judge it by the events that it finds."
)
_FOLDS = {
    "stratified": "shuffled, stratified folds",
    "blocks": "folds of unbroken stretches",
    "plain": "folds in row order",
    "group": "folds of whole groups",
    "forward": "folds forward in time",
}


@dataclass(frozen=True, eq=False, repr=False)
class Validation(FoldResults):
    """Several detectors, tested on the same folds.

    Attributes:
        split: "stratified", "blocks", "plain", "group" or "forward".
        metric: The figure that ranks the detectors.
        folds: A row per detector and fold, with its counts and figures. NaN is undefined.
        tested: A row per tested row, on the input's index: its `fold` and, if known, its `label`.
        scores, alarms: For the same rows, a column per detector, from the fold that held each out.
        promised: Each detector's false-alarm rate, or None if it promises none.
        undefined: For each detector, why a figure is NaN in some fold.
        backtest: For a series with dates, the first detector replayed under several budgets.
    """

    backtest: Backtest | None = None

    @property
    def verdict(self) -> list[str]:
        """The findings, in sentences."""
        sentences = _about_ranking(self) if self.labelled else []
        rates = self.rates
        if "changed" in self.folds:
            for name, count in self.folds.groupby("detector")["changed"].sum().items():
                sentences += [_CHANGED.format(name, count)] * bool(count)
        for name in failed_detectors(self):
            alarmed = percent(rates.at[name, "rate"])
            sentences.append(f"{name} failed: it alarms on {alarmed} of normal rows.")
        if over := list(rates.index[rates["exceeded"]]):
            caveat = "" if self.labelled else ", unless the data holds anomalies"
            sentences.append(f"More false alarms than promised{caveat}: {', '.join(over)}.")
        elif rates["promised"].notna().any():
            sentences.append("False alarms on held-out rows are in line with the promised rate.")
        if not self.labelled:
            sentences.append("Without labels, nothing here shows that anomalies would be caught.")
        for check in self.checks.itertuples():
            value = "undefined" if math.isnan(check.value) else f"{check.value:.4g}"
            outcome = "PASSED" if check.passed else "FAILED"
            sentences.append(f"{outcome} {check.requirement}: {check.detector} has {value}.")
        return sentences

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
                "luck_p": self.luck_p,
                "ranking": self.ranking,
                "comparison": comparison
                and asdict(comparison) | {"distinguishable": comparison.distinguishable},
                "folds": self.folds,
                "checks": self.checks,
                "passed": self.passed,
                "verdict": self.verdict,
                "backtest": self.backtest and self.backtest.to_dict(),
                "notices": self.notices,
            }
        )

    def __str__(self) -> str:
        tables = [
            _figures(self),
            _rates(self),
            _confusion(self),
            _likelihoods(self),
            _selected(self),
        ]
        parts = [heading(self), *tables, "\n".join(undefined_lines(self)), "\n".join(self.verdict)]
        return "\n\n".join(filter(None, [*parts, str(self.backtest or "")]))

    __repr__ = __str__


def failed_detectors(result: FoldResults) -> list[str]:
    """Those with so many false alarms that what they catch says nothing of them."""
    return [
        rate.Index
        for rate in result.rates.itertuples()
        if result.labelled
        and has_failed(result.promised[rate.Index], rate.false_alarms, rate.normal)
    ]


def heading(result: FoldResults) -> str:
    count = result.tested["fold"].nunique()
    kind = _FOLDS[result.split]
    if not result.labelled:
        kind = kind.replace(", stratified", "")
    text = f"Tested {len(result.tested):,} rows in {count} {kind}."
    if anomalies := result.anomalies_per_fold:
        text += f" Anomalies per fold: {', '.join(map(str, anomalies))}."
    return text


def _about_ranking(result: FoldResults) -> list[str]:
    title, ranking, comparison = TITLES[result.metric], result.ranking, result.comparison
    if not ranking:
        return [f"{title} is undefined in every fold, so nothing can be ranked."]
    best, chance = result.mean.loc[[ranking[0], CHANCE], result.metric]
    lead = f"Best by {title} is {ranking[0]}, with" if comparison else f"{title} is"
    sentences = [f"{lead} {best:.4f}, where chance gives {chance:.4f}."]
    if best <= chance:
        sentences.append("That is no better than chance.")
    elif result.luck_p >= LUCK:
        sentences.append(luck_sentence(result.luck_p))
    if comparison and math.isnan(comparison.p_value):
        sentences.append(f"Too few folds define {title} to tell it from {comparison.runner_up}.")
    elif comparison:
        can = "can" if comparison.distinguishable else "cannot"
        p_value = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.2g}"
        sentences.append(
            f"It {can} be told apart from the next, {comparison.runner_up} ({p_value})."
        )
    return sentences


def _figures(result: FoldResults) -> str:
    mean, spread = result.mean, result.spread
    shown = (
        ["f1", "auroc", "average_precision"] if result.labelled else ["stability", "top_overlap"]
    )
    if result.metric not in shown:
        shown = [result.metric, *shown[:2]]

    def cell(name: str, metric: str) -> str:
        value = mean.loc[name, metric]
        return "undefined" if math.isnan(value) else f"{value:.4f} ± {spread.loc[name, metric]:.4f}"

    rows = [[name, *(cell(name, metric) for metric in shown)] for name in mean.index]
    return aligned([["", *(TITLES[metric] for metric in shown)], *rows])


def _rates(result: FoldResults) -> str:
    mean = result.mean
    extra = ["precision", "recall"] if result.labelled else []
    alarms = "False alarms" if result.labelled else "Alarms"
    rows = [["", *(TITLES[metric] for metric in extra), alarms, "95% interval", "Promised"]]
    for rate in result.rates.itertuples():
        rows.append(
            [
                rate.Index,
                *(figure(mean.loc[rate.Index, metric]) for metric in extra),
                figure(rate.rate, ".2%"),
                f"{figure(rate.low, '.2%')} to {figure(rate.high, '.2%')}",
                figure(rate.promised * 100, ".3g") + "%" * (not math.isnan(rate.promised)),
            ]
        )
    return aligned(rows)


def _confusion(result: FoldResults) -> str:
    """Each detector's confusion matrix on one line, summed over the folds."""
    if not result.labelled:
        return ""
    rows = [["All folds", "Caught", "Missed", "False alarms", "Rightly quiet", TITLES["accuracy"]]]
    for name in result.detectors:
        counts = result.folds_of(name)[["caught", "anomalies", "false_alarms", "normal"]]
        caught, anomalies, false, normal = counts.sum().astype(int)
        cells = (f"{count:,}" for count in (caught, anomalies - caught, false, normal - false))
        rows.append([name, *cells, figure(share(caught + normal - false, anomalies + normal))])
    return aligned(rows)


def _likelihoods(result: FoldResults) -> str:
    if "aic" not in result.folds:
        return ""
    figures = result.mean[["log_likelihood", "aic", "bic"]].dropna(how="all")
    rows = [[name, *(figure(value, ".2f") for value in row)] for name, row in figures.iterrows()]
    return aligned([["On training rows", *(TITLES[name] for name in figures)], *rows])


def _selected(result: FoldResults) -> str:
    if "selected" not in result.folds:
        return ""
    rows = [["", "Columns selected, and in how many folds"]]
    for name in result.detectors:
        chosen = result.folds_of(name)["selected"].dropna()
        counts = Counter(column for columns in chosen for column in columns).most_common()
        rows.append([name, ", ".join(f"{listing([column])} {n}" for column, n in counts)])
    return aligned(rows, left=(0, 1))


def undefined_lines(result: FoldResults) -> list[str]:
    """One line for each reason, however many detectors and figures share it."""
    affected: dict[tuple[str, str, int], list[str]] = {}
    for name, reasons in result.undefined.items():
        folds = result.folds_of(name)
        for reason in dict.fromkeys(reasons.values()):
            metrics = [metric for metric in reasons if reasons[metric] == reason]
            titles = ", ".join(TITLES[metric] for metric in metrics)
            count = int(folds[metrics].isna().all(axis=1).sum())
            affected.setdefault((titles, reason, count), []).append(name)
    return [
        f"Undefined in {count} of the folds for {', '.join(names)}, as {reason}: {titles}."
        for (titles, reason, count), names in affected.items()
    ]
