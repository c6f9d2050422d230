"""What a benchmark's runs add up to, and whether the order could be chance (Demšar 2006)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from tocsin._feedback import counted
from tocsin._plain import plain
from tocsin.metrics.base import or_none
from tocsin.tables.io import all_or_nothing, write_table
from tocsin.validation.base import (
    CHANCE,
    LUCK,
    SIGNIFICANCE,
    aligned,
    figure,
    joint_p_value,
    luck_sentence,
)
from tocsin.validation.evaluation import TITLES, figure_text

_MOST_LISTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """The result of `benchmark`.

    Attributes:
        metric: The figure that orders the leaderboard.
        leaderboard: A row per detector, best first, and one for chance. Its means, `mean_rank` and
            `p_value` are over the same `files` for all: those where the metric is defined and no
            detector failed. `p_value` is Wilcoxon's against the best, with Holm's correction.
            `luck_p` is how often luck alone would find the anomalies as well.
        domains: The mean of the metric over those files, by domain and detector.
        runs: A row per file and detector, with every figure. `status` is "ok", "undefined" or
            "failed", and `note` says why.
        friedman_p: Friedman's test that all detectors are alike. It needs three of them.
    """

    name: str
    layout: str
    protocol: str
    metric: str
    leaderboard: pd.DataFrame
    domains: pd.DataFrame
    runs: pd.DataFrame
    friedman_p: float

    @property
    def files(self) -> pd.DataFrame:
        """The metric, by file and detector."""
        wide = self.runs.pivot(index="file", columns="detector", values=self.metric)
        return wide[self.leaderboard.index]

    @property
    def verdict(self) -> list[str]:
        """Whether the best detector can be told from the others, in sentences."""
        ranked = self.leaderboard.dropna(subset="mean_rank")
        if not len(ranked):
            return [f"No file has a defined {TITLES[self.metric]} for every detector."]
        luck = [luck_sentence(p_value) for p_value in ranked["luck_p"][:1] if p_value >= LUCK]
        if len(ranked) == 1:
            return [*luck, "One detector ran, so there is none to compare it with."]
        best, rivals = ranked.index[0], ranked["p_value"].iloc[1:]
        close = ", ".join(rivals.index[rivals >= SIGNIFICANCE])
        verdict = f"{best} cannot be told from {close}" if close else f"{best} beats all others"
        verdict += f" on {counted(int(ranked['files'].iloc[0]), 'file')} (Wilcoxon-Holm, 5% level)."
        if np.isnan(self.friedman_p):
            return [*luck, verdict]
        return [*luck, verdict, f"Friedman's test that all are alike: p = {self.friedman_p:.2g}."]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "layout": self.layout,
            "protocol": self.protocol,
            "metric": self.metric,
            "leaderboard": plain(self.leaderboard.reset_index()),
            "domains": plain(self.domains.reset_index()),
            "runs": plain(self.runs),
            "friedman_p": or_none(self.friedman_p),
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        compared = counted(int(self.leaderboard["files"].max()), "file")
        parts = [
            f"{self.name}: {counted(self.runs['file'].nunique(), 'file')}, {self.layout} layout.\n"
            f"{self.protocol}",
            f"Means over {compared}:\n{self._board()}",
            " ".join(self.verdict),
        ]
        if len(self.domains) > 1:
            rows = [[f"{TITLES[self.metric]} by domain", *self.domains.columns]]
            for domain, means in self.domains.iterrows():
                rows.append([domain, *(figure(mean, ".3f") for mean in means)])
            parts.append(aligned(rows))
        return "\n\n".join([*parts, *self._left_out()])

    __repr__ = __str__

    def _board(self) -> str:
        others = ["vus_roc" if "vus_roc" in self.leaderboard else "average_precision", "auroc"]
        shown = list(dict.fromkeys([self.metric, *others, "f1", "false_alarm_rate"]))
        forms = {"mean_rank": ".2f", "p_value": ".2g", "seconds": ".1f", "failed": ",.0f"}
        rows = [["", *(TITLES[name] for name in shown), "Rank", "p", "Seconds", "Failed"]]
        for detector, standing in self.leaderboard.iterrows():
            cells = [figure_text(name, standing[name]) for name in shown]
            rows.append([detector, *cells, *(figure(standing[key], forms[key]) for key in forms)])
        return aligned(rows)

    def _left_out(self) -> list[str]:
        parts = []
        undefined = self.runs[self.runs["status"] == "undefined"]
        for reason, runs in undefined.groupby("note"):
            count = counted(runs["file"].nunique(), "file")
            parts.append(f"Left out of the means: {count} where {reason}.")
        failed = self.runs[(self.runs["status"] == "failed") & (self.runs["detector"] != CHANCE)]
        if len(failed):
            lines = [
                f"  {file} ({', '.join(runs['detector'])}): {note}"
                for (file, note), runs in failed.groupby(["file", "note"])
            ]
            if len(lines) > _MOST_LISTED:
                lines[_MOST_LISTED:] = [f"  and {len(lines) - _MOST_LISTED:,} more, in runs.csv"]
            heading = (
                f"FAILED: {counted(len(failed), 'run')}. A file that failed for one ranked "
                "detector is left out of the means of all."
            )
            parts.append("\n".join([heading, *lines]))
        return parts


def summarise(runs: pd.DataFrame, metric: str, name: str, layout: str, protocol: str) -> Benchmark:
    detectors = pd.Index(runs["detector"].unique(), name="detector")
    wide = runs.pivot(index="file", columns="detector", values=metric)
    # A detector that finished nothing is not ranked, or it would leave no file to compare on.
    wide = wide.dropna(axis=1, how="all").dropna()
    compared = runs[runs["file"].isin(wide.index) & runs["detector"].isin(wide.columns)]
    figures = [name for name in TITLES if name in runs]
    board = compared.groupby("detector")[figures].mean().reindex(detectors)

    rivals = wide.drop(columns=CHANCE, errors="ignore")
    board["mean_rank"] = rivals.rank(axis=1, ascending=False).mean()
    board["p_value"] = _against_the_best(rivals)
    luck = compared.groupby("detector")["luck_p"]
    board["luck_p"] = luck.agg(joint_p_value, tried=rivals.shape[1])
    board["seconds"] = runs.groupby("detector")["seconds"].sum(min_count=1)
    board["files"] = np.where(detectors.isin(wide.columns), len(wide), 0)
    for status in ("failed", "undefined"):
        board[status] = (runs["status"] == status).groupby(runs["detector"]).sum()
    board.loc[CHANCE, "failed"] = 0  # Its runs fail only on a file that no detector could read.
    order = board[metric].drop(CHANCE).sort_values(ascending=False, kind="stable").index
    board = board.loc[[*order, CHANCE]]

    domains = compared.groupby(["domain", "detector"])[metric].mean().unstack()
    domains = domains.reindex(columns=board.index)
    return Benchmark(name, layout, protocol, metric, board, domains, runs, _friedman(rivals))


def write_tables(result: Benchmark, folder: Path) -> None:
    with all_or_nothing():
        write_table(result.runs, folder / "runs.csv")
        for name in ("leaderboard", "domains", "files"):
            write_table(getattr(result, name).reset_index(), folder / f"{name}.csv")


def _against_the_best(figures: pd.DataFrame) -> pd.Series:
    """Two-sided p-values. The best was picked on these figures, so Holm's rule spans all pairs."""
    if not len(figures) or figures.shape[1] < 2:
        return pd.Series(dtype=float)
    names = list(figures.mean().sort_values(ascending=False, kind="stable").index)
    pairs = [(one, other) for i, one in enumerate(names) for other in names[i + 1 :]]
    raw = np.array([_wilcoxon(figures[one] - figures[other]) for one, other in pairs])
    order = np.argsort(raw)
    corrected = np.empty(len(raw))
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return pd.Series(np.minimum(corrected[: len(names) - 1], 1), index=names[1:])


def _wilcoxon(differences: pd.Series) -> float:
    unequal = differences[differences != 0]
    return float(stats.wilcoxon(unequal).pvalue) if len(unequal) else 1.0


def _friedman(figures: pd.DataFrame) -> float:
    if figures.shape[1] < 3 or len(figures) < 2 or (figures.nunique(axis=1) == 1).all():
        return np.nan
    return float(stats.friedmanchisquare(*figures.to_numpy().T).pvalue)
