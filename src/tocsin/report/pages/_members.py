"""Ensembles beside their members, from the output of `member_auroc`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin.report.layout import BLUE, GREY, Card, Page, Spec, chart, literal, named_rows


def member_aurocs(subject: Any) -> dict[str, pd.Series] | None:
    """By name, if `subject` is one output of `member_auroc` or a dictionary of them."""
    named = subject if isinstance(subject, Mapping) else {"Ensemble": subject}
    if named and all(
        isinstance(series, pd.Series) and len(series) > 1 and series.index[-1] == "ensemble"
        for series in named.values()
    ):
        return {str(name): series for name, series in named.items()}
    return None


def members_page(aurocs: dict[str, pd.Series]) -> Page:
    found = [
        f"{name}: AU-ROC {area.iloc[-1]:.3f}, where its members average "
        f"{area.iloc[:-1].mean():.3f}. "
        f"It matches or beats {(area.iloc[:-1] <= area.iloc[-1]).sum():,} of "
        f"{counted(len(area) - 1, 'member')}."
        for name, area in aurocs.items()
    ]
    gains = all(area.iloc[-1] >= area.iloc[:-1].mean() for area in aurocs.values())
    figure = chart(
        [*_boxes(aurocs), _squares(aurocs)], height=110 + 70 * len(aurocs),
        xaxis={"title": "AU-ROC"}, yaxis=named_rows(list(aurocs)),
    )  # fmt: skip
    caption = "The more the members differ, the more an ensemble tends to gain. Chance is 0.5."
    return Page(
        kind="Ensemble report",
        headline=f"Combining {'matches or beats' if gains else 'can lose to'} the mean member",
        tone="good" if gains else "warn",
        found=found,
        trust=["The figures are fair only on rows that the ensemble was not fitted on."],
        tiles=[],
        panels=[Card("members", "Members against their ensemble", caption, figure, wide=True)],
    )


def _boxes(aurocs: dict[str, pd.Series]) -> list[Spec]:
    return [
        {
            "type": "box", "orientation": "h", "name": "Members", "showlegend": place == 0,
            "x": area.iloc[:-1].to_numpy(float), "y0": place, "width": 0.5,
            "text": [literal(name) for name in area.index[:-1]], "hoveron": "points",
            "hovertemplate": "%{text}: %{x:.3f}<extra></extra>",
            "boxpoints": "all", "pointpos": 0, "marker": {"color": GREY, "size": 5},
        }
        for place, area in enumerate(aurocs.values())
    ]  # fmt: skip


def _squares(aurocs: dict[str, pd.Series]) -> Spec:
    return {
        "name": "Ensemble", "mode": "markers", "y": np.arange(len(aurocs)),
        "x": [area.iloc[-1] for area in aurocs.values()],
        "marker": {"symbol": "square", "size": 12, "color": BLUE},
        "hovertemplate": "Ensemble: %{x:.3f}<extra></extra>",
    }  # fmt: skip
