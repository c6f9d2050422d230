"""The result of `evaluate`, and what its figures mean in words."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tocsin._feedback import counted
from tocsin._plain import plain
from tocsin._types import Bools, Floats, Ints
from tocsin.metrics import RangeAreas, point_metrics
from tocsin.metrics.base import or_none, runs
from tocsin.validation.base import LUCK, aligned, confusion_table, luck_sentence
from tocsin.validation.evaluation._figures import RANK_BASED, TITLES, MetricOptions

_FLATTERY = 0.1
_INVERTED = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A detector's figures beside those of random scores. `evaluation["vus_pr"]` is one of them.

    Attributes:
        table: A row per metric: its `title`, `value`, `chance` (the mean over `draws` of random
            scores), `chance_max` (their highest), whether its threshold was `tuned` on the labels,
            and why it is `undefined`, if it is.
        threshold: Scores from this up are alarms. None if the alarms came with the data.
        labels, scores, alarms, times: The judged rows, in time order. An unscored row is -inf.
        rows, machines: For the same rows, their positions in the data, and their machines' names.
        luck_p: How often luck alone would find the anomalies as well.
        vus: The areas at each buffer, and the surface. None for a plain table.
    """

    name: str
    table: pd.DataFrame
    threshold: float | None
    draws: int
    notices: tuple[str, ...]
    labels: Bools
    scores: Floats
    alarms: Bools
    times: pd.Series | None
    vus: RangeAreas | None
    _options: MetricOptions
    rows: Ints
    machines: pd.Series | None
    luck_p: float

    def __getitem__(self, metric: str) -> float:
        return float(self.table.at[metric, "value"])

    @property
    def tuned(self) -> bool:
        return bool(self.table["tuned"].any())

    @property
    def confusion(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """((true normal, false alarms), (missed, caught)), as in scikit-learn."""
        return point_metrics(self.labels, self.alarms).confusion

    @property
    def heading(self) -> str:
        """What was judged, and with which settings."""
        size = f"{counted(len(self.labels), 'row')}, {int(self.labels.sum()):,} anomalous"
        if not self._options.in_time:
            return f"{size}, as a plain table."
        sampled = self._options.thresholds
        return (
            f"{size} in {counted(len(runs(self.labels)[0]), 'event')}. "
            f"Window {self._options.window}, {sampled or 'all'} thresholds, "
            f"delay limit {self._options.delay}."
        )

    @property
    def remarks(self) -> list[str]:
        """What a reader must know before quoting a figure."""
        remarks = [self._about_chance(), self._about_tuning(), self._about_adjustment()]
        for reason, rows in self.table.groupby("undefined"):
            which = ", ".join(rows["title"]) if len(rows) <= 4 else counted(len(rows), "figure")
            remarks.append(f"Undefined, because {reason}: {which}.")
        if (lead := self.table.iloc[0])["value"] <= lead["chance_max"]:
            remarks.append(
                f"{lead['title']} is no better than chance: "
                f"random scores reached {lead['chance_max']:.3f}."
            )
        elif self.luck_p >= LUCK:
            remarks.append(luck_sentence(self.luck_p))
        if self["auroc"] < _INVERTED:
            remarks.append("Anomalies score low here. If lower means stranger, negate the scores.")
        return [remark for remark in remarks if remark]

    def to_dict(self) -> dict[str, Any]:
        in_time = self._options.in_time
        return {
            "name": self.name,
            "rows": len(self.labels),
            "anomalous_rows": int(self.labels.sum()),
            "events": len(runs(self.labels)[0]) if in_time else None,
            "window": self._options.window if in_time else None,
            "thresholds": self._options.thresholds,
            "delay": self._options.delay if in_time else None,
            "threshold": None if self.threshold is None else or_none(self.threshold),
            "threshold_tuned_on_labels": self.tuned,
            "chance_draws": self.draws,
            "luck_p": or_none(self.luck_p),
            "metrics": plain(self.table.drop(columns="title").to_dict("index")),
            "confusion": [list(row) for row in self.confusion],
            "remarks": self.remarks,
            "notices": list(self.notices),
        }

    def __str__(self) -> str:
        rows = [["", "Result", "Chance", ""]]
        for name, row in self.table.iterrows():
            figures = [figure_text(name, row[column]) for column in ("value", "chance")]
            rows.append([row["title"], *figures, "tuned on the labels" if row["tuned"] else ""])
        tables = [aligned(rows, left=(0, 3)), confusion_table(self.confusion)]
        return "\n\n".join([self.heading, *tables, "\n".join(self.remarks)])

    __repr__ = __str__

    def _about_chance(self) -> str:
        fairness = "their thresholds tuned alike" if self.tuned else "as many alarms"
        draws = counted(self.draws, "draw")
        return f"Chance is the mean of {draws} of random scores, with {fairness}."

    def _about_tuning(self) -> str | None:
        if not self.tuned:
            return None
        also = ", and each adjusted F1 has its own" if self._options.in_time else ""
        return (
            f"The threshold, {self.threshold:.6g}, was tuned on the labels for the best F1{also}. "
            "New data will do worse: give a threshold or alarms for a fair figure."
        )

    def _about_adjustment(self) -> str | None:
        if not self._options.in_time or not self["point_adjusted_f1"] - self["f1"] > _FLATTERY:
            return None
        return (
            f"Point adjustment flatters this result: it lifts F1 from {self['f1']:.2f} to "
            f"{self['point_adjusted_f1']:.2f} by crediting a whole event for one alarm. "
            f"Random scores get {self.table.at['point_adjusted_f1', 'chance']:.2f} that way."
        )


def figure_text(metric: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    if metric in ("false_alarm_rate", "accuracy"):
        return f"{value:.2%}"
    if metric in ("mean_delay", "false_alarm_runs"):
        return f"{value:,.1f}".removesuffix(".0")
    return f"{value:.3f}"


def score_table(
    values: dict[str, float], chance: pd.DataFrame, tuned: bool, reasons: dict[str, str]
) -> pd.DataFrame:
    names = pd.Index(list(values), name="metric")
    return pd.DataFrame(
        {
            "title": [TITLES[name] for name in names],
            "value": [float(values[name]) for name in names],
            "chance": chance.mean(),
            "chance_max": chance.max(),
            "tuned": tuned & ~names.isin(RANK_BASED),
            "undefined": pd.Series(reasons, dtype=object),
        },
        index=names,
    )
