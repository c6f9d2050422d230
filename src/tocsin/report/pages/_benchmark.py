"""The report of `benchmark`: detectors over a folder of files."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tocsin._feedback import counted
from tocsin.report.charts import Rate, rate_bars, strips
from tocsin.report.layout import Card, Page, Table, Tile, Tone
from tocsin.validation.base import CHANCE, LUCK, SIGNIFICANCE, figure
from tocsin.validation.benchmarking import Benchmark
from tocsin.validation.evaluation import TITLES, figure_text

_FEW_FILES = 10
_MOST_DOTS = 20_000
_LISTED = ("vus_roc", "average_precision", "auroc", "f1", "false_alarm_rate")


def benchmark_page(result: Benchmark) -> Page:
    ranked = result.leaderboard.dropna(subset="mean_rank")
    headline, tone = _headline(result, ranked)
    panels = [
        _leaderboard(result), *_charts(result, ranked), *_left_out(result.runs),
        *([_grid("domains", "Domain", result.domains, result.metric)] * (len(result.domains) > 1)),
        _grid("files", "File", result.files, result.metric),
    ]  # fmt: skip
    return Page(
        "Benchmark report", headline, tone, list(_found(result, ranked)),
        list(_trust(result, ranked)), list(_tiles(result, ranked)), panels,
    )  # fmt: skip


def _headline(result: Benchmark, ranked: pd.DataFrame) -> tuple[str, Tone]:
    if ranked.empty:
        return "No file could compare the detectors", "bad"
    best, files = ranked.index[0], counted(int(ranked["files"].iloc[0]), "file")
    value, chance = result.leaderboard.loc[[best, CHANCE], result.metric]
    tone: Tone = "warn" if result.leaderboard["failed"].any() else "good"
    if value <= chance:
        return f"No detector beats chance on {files}", "bad"
    if ranked["luck_p"].iloc[0] >= LUCK:
        return f"No detector clearly beats chance on {files}", "bad"
    if len(ranked) == 1:
        return f"{best} reaches {TITLES[result.metric]} {value:.2f} on {files}", tone
    if (ranked["p_value"].iloc[1:] < SIGNIFICANCE).all():
        return f"{best} is clearly best on {files}", tone
    return f"{best} leads on {files}, but not clearly", "warn"


def _found(result: Benchmark, ranked: pd.DataFrame) -> Iterator[str]:
    if len(ranked):
        value, chance = result.leaderboard.loc[[ranked.index[0], CHANCE], result.metric]
        yield (
            f"{ranked.index[0]} has a mean {TITLES[result.metric]} of {value:.3f}, "
            f"where random scores get {chance:.3f}."
        )
    yield from result.verdict


def _trust(result: Benchmark, ranked: pd.DataFrame) -> Iterator[str]:
    yield result.protocol
    files, compared = result.runs["file"].nunique(), int(result.leaderboard["files"].max())
    if compared < files:
        yield (
            f"The means leave out {files - compared:,} of {counted(files, 'file')}, where a run "
            "failed or the labels cannot judge it. They are listed below."
        )
    elif failed := int(result.leaderboard["failed"].sum()):
        yield f"{counted(failed, 'run')} failed. The reasons are listed below."
    if len(ranked) > 1 and compared < _FEW_FILES:
        yield "So few files can seldom show that one detector is better than another."


def _tiles(result: Benchmark, ranked: pd.DataFrame) -> Iterator[Tile]:
    board, title = result.leaderboard, TITLES[result.metric]
    yield Tile.of(int(board["files"].max()), "file", "compared")
    yield Tile.of(len(board) - 1, "detector")
    if len(ranked):
        best, chance = board.loc[[ranked.index[0], CHANCE], result.metric]
        yield Tile(figure_text(result.metric, best), f"{title} of {ranked.index[0]}")
        yield Tile(figure_text(result.metric, chance), "by chance")
    failed = int(board["failed"].sum())
    yield Tile.of(failed, "run", "failed", "bad" if failed else "plain")


def _leaderboard(result: Benchmark) -> Card:
    board = result.leaderboard
    columns = {"Detector": list(board.index)}
    for metric in dict.fromkeys([result.metric, *_LISTED]):
        if metric in board:
            columns[TITLES[metric]] = [figure_text(metric, value) for value in board[metric]]
    for name, title, form in (
        ("mean_rank", "Mean rank", ".2f"), ("p_value", "p", ".2g"), ("seconds", "Seconds", ",.1f"),
    ):  # fmt: skip
        columns[title] = [figure(value, form) for value in board[name]]
    caption = f"Means over the same files. At p under {SIGNIFICANCE}, the leader is clearly ahead."
    return Card(
        "leaderboard", "Leaderboard", caption, table=Table(columns, list(columns)[1:]), wide=True
    )


def _charts(result: Benchmark, ranked: pd.DataFrame) -> Iterator[Card]:
    if ranked.empty:
        return
    files = result.files[ranked.index].dropna()
    caption = "A dot for each file, and a bar at their mean. The dashed line is chance."
    chance = result.leaderboard.at[CHANCE, result.metric]
    if files.size <= _MOST_DOTS:
        chart = strips(dict(files.items()), TITLES[result.metric], chance)
        yield Card("spread", "File by file", caption, chart)
    if "false_alarm_rate" in ranked and np.isfinite(ranked["false_alarm_rate"]).any():
        rates = [Rate(name, value) for name, value in ranked["false_alarm_rate"].items()]
        caption = "The share of normal rows that alarmed, as a mean over the files."
        yield Card("false_alarms", "False alarms", caption, rate_bars(rates, None))


def _left_out(runs: pd.DataFrame) -> Iterator[Card]:
    spoilt = runs[(runs["status"] != "ok") & (runs["detector"] != CHANCE)].groupby(
        ["status", "file", "note"], dropna=False
    )
    if len(found := spoilt["detector"].agg(", ".join).reset_index()):
        titles = {"file": "File", "detector": "Detectors", "status": "Outcome", "note": "Why"}
        table = Table({title: list(map(str, found[name])) for name, title in titles.items()})
        yield Card("left_out", "Runs that gave no figure", table=table, wide=True)


def _grid(name: str, heading: str, figures: pd.DataFrame, metric: str) -> Card:
    columns = {heading: list(map(str, figures.index))}
    columns |= {
        detector: [figure_text(metric, value) for value in figures[detector]]
        for detector in figures
    }
    table = Table(columns, list(figures))
    return Card(name, f"{TITLES[metric]} by {heading.lower()}", table=table, wide=True)
