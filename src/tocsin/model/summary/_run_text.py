"""A run's summary in words."""

from collections.abc import Iterator

from tocsin._feedback import counted
from tocsin.calibration import LEAST_ROWS, Drift
from tocsin.metrics.base import binomial_interval
from tocsin.model.summary._records import (
    Flood,
    LabelCounts,
    ModelSummary,
    Promise,
    RunSummary,
    TopAlarm,
    flood_share,
    time_and_machine,
)
from tocsin.model.summary._text import model_lines, percent, promise_lines, titled

_MOST_LISTED = 4
_DRIFT = {
    "stale": "the model is stale: the last {rows} have moved",
    "broken": "something broke in the last {rows}",
    "steady": "none in the last {rows}",
    "unknown": f"not checked: that takes {LEAST_ROWS} rows",
}


def describe_run(summary: RunSummary, *, with_model: bool) -> str:
    return titled(_run_lines(summary, with_model))


def _run_lines(summary: RunSummary, with_model: bool) -> Iterator[tuple[str, str]]:
    model = summary.model
    share = f" ({percent(summary.alarms / summary.scored)})" if summary.alarms else ""
    events = f", in {counted(summary.events, 'event')}" if summary.events else ""
    yield "Alarms", f"{summary.alarms:,} of {counted(summary.rows, 'row')}{share}{events}"
    if summary.changed:
        yield "Changed", f"{counted(summary.changed, 'more row')} stayed away from the normal level"
    if summary.partial or summary.unscored:
        yield "Incomplete", f"{summary.partial:,} partial, {summary.unscored:,} unscored"
    if summary.labels:
        yield from _label_lines(summary.labels, model.calibration)
    if floods := summary.floods:
        yield from _listed("Flood", list(map(flood_text, floods)), "more machine")
        yield "", flood_advice(model)
    if changes := summary.new_normals:
        yield from _listed("New normal", list(map(str, changes)), "more change")
    yield from model_lines(model) if with_model else promise_lines(model)
    if summary.drift:
        yield from drift_lines(summary.drift)
    for place, top in enumerate(summary.top_alarms):
        yield "" if place else "Strangest", f"{_where(top)}: {top.reason}"


def has_failed(rate: float | None, false_alarms: int, normal_rows: int) -> bool:
    """Whether so many normal rows alarmed that what was caught says nothing of the model."""
    return bool(normal_rows) and binomial_interval(false_alarms, normal_rows)[0] > flood_share(rate)


def _label_lines(labels: LabelCounts, promise: Promise) -> Iterator[tuple[str, str]]:
    (clear, false), (missed, found) = labels.confusion
    alarmed = f"{false:,} of {false + clear:,} normal rows alarmed"
    if has_failed(promise.rate, false, false + clear):
        share = percent(false / (false + clear))
        yield "Labels", f"the model FAILED: {alarmed} ({share})"
        if found:
            yield (
                "",
                f"so did {found:,} of {found + missed:,} anomalous rows, amid the false alarms",
            )
        return
    text = f"{found:,} of {found + missed:,} anomalies found; {alarmed}"
    yield "Labels", text + (f"; AU-ROC {labels.auroc:.4f}" if labels.auroc else "")


def flood_text(flood: Flood) -> str:
    share, reason = percent(flood.alarm_rate), flood.onset.reason
    text = f"{share} of {counted(flood.rows, 'row')} have alarmed since {_where(flood.onset)}"
    return f"{text}, when {reason}" if reason else text


def flood_advice(model: ModelSummary) -> str:
    remedy = "fit again" if model.adapt else "fit again with --adapt, which follows such changes"
    return f"Find out what changed then. Only if it was intended, {remedy}"


def drift_advice(drift: Drift) -> str:
    """Never to recalibrate during an incident, which would make a fault part of the normal."""
    if drift.verdict == "broken":
        return "Look at the process before the model"
    if any(checked.alarming for checked in [drift, *(drift.machines or {}).values()]):
        return "Some of them alarm, so rule out a fault first"
    return "If they are normal, recalibrate"


def drift_lines(drift: Drift) -> Iterator[tuple[str, str]]:
    rows = counted(drift.rows, "row")
    if not drift.findings:
        yield "Drift", _DRIFT[drift.verdict].format(rows=rows)
        return
    rows += f" of {drift.machine!r}" if drift.machines else ""
    yield "Drift", f"{_DRIFT[drift.verdict].format(rows=rows)}. {drift_advice(drift)}"
    yield from _listed("", drift.findings, "more finding")
    others = [checked for checked in (drift.machines or {}).values() if checked.findings]
    if len(others) > 1:
        yield "", f"also {counted(len(others) - 1, 'other machine')}; --json lists them"


def _listed(title: str, texts: list[str], noun: str) -> Iterator[tuple[str, str]]:
    for place, text in enumerate(texts[:_MOST_LISTED]):
        yield "" if place else title, text
    if (rest := len(texts) - _MOST_LISTED) > 0:
        yield "", f"and {counted(rest, noun)}; --json lists them"


def _where(alarm: TopAlarm) -> str:
    return time_and_machine(alarm) + (f" in {alarm.file}" if alarm.file else "")
