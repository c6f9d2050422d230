"""ROC and precision-recall curves: what every threshold would catch, and at what cost."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from tocsin._types import Bools, Floats
from tocsin.metrics.base import Ranking
from tocsin.report.layout import DISTINCT, GUIDE, RED, Card, Spec, chart, literal, short_names

_MOST_THRESHOLDS = 300


class Curve(NamedTuple):
    """`ranking` may hold samples of the classes. `confusion` counts every row."""

    ranking: Ranking
    confusion: np.ndarray

    @classmethod
    def of(cls, labels: Bools, scores: Floats, alarms: Bools) -> "Curve":
        counts = np.bincount(2 * labels + alarms, minlength=4).reshape(2, 2)
        return cls(Ranking.of(labels, scores), counts)

    def rates(self) -> tuple[Floats, Floats]:
        """The false-alarm rate and the recall, as the threshold falls."""
        classes = (self.ranking.normal, self.ranking.anomalous)
        picks = [scores[::-1][_ranks(len(scores))] for scores in classes]
        thresholds = np.unique(np.concatenate(picks))[::-1]
        false, true = (1 - np.searchsorted(scores, thresholds) / len(scores) for scores in classes)
        return false, true

    def precision(self, false: Floats, true: Floats) -> Floats:
        normal, anomalous = self.confusion.sum(axis=1)
        with np.errstate(invalid="ignore"):
            return true * anomalous / (true * anomalous + false * normal)


def curve_panels(curves: Mapping[str, Curve], remark: str = "") -> list[Card]:
    """Nothing, unless there are rows of both classes."""
    curves = {name: curve for name, curve in curves.items() if curve.confusion.sum(axis=1).all()}
    if not curves:
        return []
    roc: list[Spec] = []
    pr: list[Spec] = []
    names = short_names(list(curves), 40)
    for place, (name, curve) in enumerate(zip(names, curves.values(), strict=True)):
        colour = DISTINCT[place % len(DISTINCT)]
        line = {"name": literal(name, 80), "mode": "lines", "line": {"color": colour, "width": 2}}
        dot = {
            "name": "In use", "mode": "markers", "showlegend": False, "cliponaxis": False,
            "marker": {"color": colour if len(curves) > 1 else RED, "size": 10},
        }  # fmt: skip
        false, true = curve.rates()
        used = curve.confusion[:, 1:] / curve.confusion.sum(axis=1, keepdims=True)
        roc += [line | {"x": np.r_[0, false], "y": np.r_[0, true]}]
        roc += [dot | {"x": used[0], "y": used[1]}]
        gains = np.diff(true, prepend=0) > 0
        true, precision = true[gains], curve.precision(false, true)[gains]
        steps = {"x": np.r_[0, true], "y": np.r_[precision[0], precision], "line_shape": "vh"}
        pr += [line | steps, dot | {"x": used[1], "y": curve.precision(*used)}]
    share = curve.confusion[1].sum() / curve.confusion.sum()
    legend = f"The dot is the threshold in use; the dashed line is chance. {remark}"
    return [
        Card(
            "roc", "Catches against false alarms (ROC)", f"Best is the top left corner. {legend}",
            _unit_square(roc, "Normal rows alarmed", (0, 1), "Anomalous rows caught"),
        ),
        Card(
            "precision_recall", "Precision and recall", f"Best is the top right corner. {legend}",
            _unit_square(pr, "Anomalous rows caught", (share, share), "Alarms that are real"),
        ),
    ]  # fmt: skip


def _ranks(count: int) -> np.ndarray:
    """The ranks to draw: evenly spaced, and dense among the top scores, where thresholds lie."""
    if count <= _MOST_THRESHOLDS:
        return np.arange(count)
    spreads = [spread(1, count, _MOST_THRESHOLDS) for spread in (np.linspace, np.geomspace)]
    return np.round(np.concatenate(spreads)).astype(int) - 1


def _unit_square(traces: list[Spec], x: str, chance: tuple[float, float], y: str) -> Figure:
    shares = {"range": [-0.01, 1.02], "tickformat": ".0%", "hoverformat": ".2%"}
    guide = {"type": "line", "x0": 0, "x1": 1, "y0": chance[0], "y1": chance[1], "line": GUIDE}
    return chart(
        traces, xaxis=shares | {"title": x}, yaxis=shares | {"title": y}, shapes=[guide],
        showlegend=len(traces) > 2,
    )  # fmt: skip
