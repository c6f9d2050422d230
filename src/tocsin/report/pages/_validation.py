"""The report of `validate`: detectors side by side on the same folds."""

from collections.abc import Iterator

import numpy as np

from tocsin._feedback import counted
from tocsin.model.summary import percent
from tocsin.report.charts import Curve, Rate, curve_panels, rate_bars, strips
from tocsin.report.layout import BLUE, RED, Card, Page, Table, Tile, Tone
from tocsin.report.pages._backtest import backtest_panels
from tocsin.validation.base import LUCK, TITLES, figure
from tocsin.validation.cross_validation import (
    Validation,
    failed_detectors,
    heading,
    undefined_lines,
)

_FEW_ANOMALIES = 10
_SHARES = ("false_alarm_rate", "alarm_rate")


def validation_page(result: Validation) -> Page:
    best = (result.ranking or result.detectors)[0]
    headline, tone = _headline(result, best)
    panels = [
        *backtest_panels(result.backtest), _folds(result), _false_alarms(result),
        _figures(result), *_curves(result), _fold_sizes(result, best),
    ]  # fmt: skip
    return Page(
        "Validation report", headline, tone, result.verdict, list(_trust(result)),
        list(_tiles(result, best)), panels, [*undefined_lines(result), *result.notices],
    )  # fmt: skip


def _headline(result: Validation, best: str) -> tuple[str, Tone]:
    first, checks, comparison = result.detectors[0], result.checks, result.comparison
    if not result.passed:
        return (
            f"{first} fails {(~checks['passed']).sum()} of {counted(len(checks), 'requirement')}",
            "bad",
        )
    if len(checks):
        return f"{first} meets every requirement", "good"
    exceeded = result.rates.at[best, "exceeded"]
    if not result.labelled:
        if exceeded:
            return f"{best} alarms more often than promised", "warn"
        return f"{best} alarms on {percent(result.rates.at[best, 'rate'])} of unseen rows", "plain"
    if best in failed_detectors(result):
        return (
            f"{best} failed: {percent(result.rates.at[best, 'rate'])} of normal rows alarmed",
            "bad",
        )
    mean = result.mean
    if not mean.at[best, result.metric] > mean.at["chance", result.metric]:
        return f"No detector beats chance by {TITLES[result.metric]}", "bad"
    if result.luck_p >= LUCK:
        return "No detector clearly beats chance", "bad"
    text = f"{best} catches {percent(mean.at[best, 'recall'])} of anomalous rows"
    if exceeded:
        return f"{text}, with too many false alarms", "warn"
    if comparison:
        text += ", and is clearly best" if comparison.distinguishable else ", with no clear lead"
    return text, "good" if mean.at[best, "recall"] >= 0.5 else "warn"


def _trust(result: Validation) -> Iterator[str]:
    yield heading(result)
    yield "Each row was judged by a detector that had not seen it, with a threshold set without it."
    if (anomalies := result.anomalies_per_fold) and min(anomalies) < _FEW_ANOMALIES:
        yield "With so few anomalies in a fold, one row more or less moves the figures a lot."


def _tiles(result: Validation, best: str) -> Iterator[Tile]:
    mean, rates = result.mean, result.rates.loc[best]
    yield Tile(f"{len(result.tested):,}", "rows tested")
    yield Tile(
        _cell(result.metric, mean.at[best, result.metric]), f"{TITLES[result.metric]} of {best}"
    )
    if result.labelled:
        yield Tile(_cell(result.metric, mean.at["chance", result.metric]), "by chance")
    promises = not np.isnan(rates["promised"])
    if promises:
        yield Tile(percent(rates["promised"]), "false alarms asked for")
    tone: Tone = "bad" if rates["exceeded"] else "good" if promises else "plain"
    yield Tile(percent(rates["rate"]), "false alarms seen" if result.labelled else "alarmed", tone)


def _folds(result: Validation) -> Card:
    metric, order = result.metric, dict.fromkeys([*result.ranking, *result.detectors])
    samples = {name: result.folds_of(name)[metric].rename("Fold {}".format) for name in order}
    chance = result.mean.at["chance", metric] if result.labelled else None
    caption = "A dot for each fold, and a bar at their mean."
    caption += " The dashed line is chance." * result.labelled
    return Card("folds", "Fold by fold", caption, strips(samples, TITLES[metric], chance))


def _false_alarms(result: Validation) -> Card:
    rates = result.rates.loc[list(dict.fromkeys([*result.ranking, *result.detectors]))]
    seen = [
        Rate(rate.Index, rate.rate, (rate.low, rate.high), RED if rate.exceeded else BLUE)
        for rate in rates.itertuples()
    ]
    promises = rates["promised"].dropna().unique()
    caption = f"On unseen {'normal ' * result.labelled}rows, with 95% intervals."
    if len(promises) == 1:
        caption += f" The dashed line is the promise, {percent(promises[0])}."
    if rates["exceeded"].any():
        caption += " Red is clearly above what was promised."
    chart = rate_bars(seen, promises[0] if len(promises) == 1 else None)
    return Card("false_alarms", "False alarms, promised and seen", caption, chart)


def _figures(result: Validation) -> Card:
    mean, spread = result.mean.dropna(axis=1, how="all"), result.spread
    columns = {"": [TITLES[metric] for metric in mean]}
    for name, means in mean.iterrows():
        columns[name] = [
            "-"
            if np.isnan(value)
            else f"{_cell(metric, value)} ± {_cell(metric, spread.at[name, metric])}"
            for metric, value in means.items()
        ]
    table, caption = Table(columns, list(mean.index)), "The mean over the folds ± their spread."
    return Card("figures", "All figures", caption, table=table, wide=True)


def _curves(result: Validation) -> list[Card]:
    if not result.labelled:
        return []
    tested = result.tested.reset_index(drop=True)
    known = tested["label"].notna().to_numpy()
    labels, curves = (tested["label"] == 1).to_numpy()[known], {}
    for name in result.detectors:
        scores = result.scores[name].fillna(-np.inf).to_numpy()[known]
        curves[name] = Curve.of(labels, scores, result.alarms[name].to_numpy(bool)[known])
    return curve_panels(curves, "The scores of all folds are pooled.")


def _fold_sizes(result: Validation, best: str) -> Card:
    folds = result.folds_of(best)
    counts = {"train_rows": "Trained on", "test_rows": "Tested on"}
    counts |= {"anomalies": "Anomalies"} if result.labelled else {}
    counts["false_alarms"] = "False alarms" if result.labelled else "Alarms"
    columns = {"Fold": list(map(str, folds.index))}
    columns |= {title: [f"{n:,.0f}" for n in folds[name]] for name, title in counts.items()}
    columns[TITLES[result.metric]] = [_cell(result.metric, value) for value in folds[result.metric]]
    if "selected" in folds and folds["selected"].notna().all():
        columns["Columns selected"] = [", ".join(names) for names in folds["selected"]]
    table = Table(columns, list(columns)[1:])
    return Card("fold_sizes", f"The folds of {best}", table=table, wide=True)


def _cell(metric: str, value: float) -> str:
    return figure(value, ".2%" if metric in _SHARES else ",.3f")
