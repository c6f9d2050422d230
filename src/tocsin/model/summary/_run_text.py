"""A run's summary in words."""

from collections.abc import Iterator
from dataclasses import replace

from tocsin._feedback import counted, listing
from tocsin.calibration import LEAST_ROWS, Drift
from tocsin.metrics.base import binomial_interval
from tocsin.model.summary._records import (
    CleanedCells,
    Flood,
    LabelCounts,
    ModelSummary,
    Promise,
    RunSummary,
    SilentMachine,
    TopAlarm,
    flood_share,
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
    yield from _listed("Silent", _silence_texts(summary.silent or []), "more machine")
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
        yield "" if place else "Strangest", f"{row_text(top)}: {top.reason}"
    if summary.cleaned:
        yield from _cleaning_lines(summary.cleaned)


def _silence_texts(silent: list[SilentMachine]) -> list[str]:
    absent = [one.machine for one in silent if one.last is None]
    stopped = [f"{one.machine!r} has sent nothing since {one.last}" for one in silent if one.last]
    return [f"{listing(absent, _MOST_LISTED)} sent nothing"] * bool(absent) + stopped


def _cleaning_lines(cleaned: CleanedCells) -> Iterator[tuple[str, str]]:
    count = cleaned.emptied + cleaned.filled
    done = (
        f"{cleaned.filled:,} filled, {cleaned.emptied:,} emptied" if cleaned.filled else "emptied"
    )
    yield "Cleaned", f"{counted(count, 'cell')} in {cleaned.file}: {done}"
    for change in cleaned.first:
        now = "empty" if change.new is None else f"{change.new:.15g}"
        yield "", f"{row_text(change.alarm)}: {change.column} was {change.old[:60]}, is {now}"
    if count:
        yield "", f"{cleaned.changes_file} lists all {count:,}"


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


def flood_text(flood: Flood, since: str = "") -> str:
    """`since` names its first row in another way."""
    share, reason = percent(flood.alarm_rate), flood.onset.reason
    onset = row_text(replace(flood.onset, line=None) if flood.onset.time else flood.onset)
    text = f"{share} of {counted(flood.rows, 'row')} have alarmed since {since or onset}"
    return f"{text}, when {reason}" if reason else text


def flood_advice(model: ModelSummary) -> str:
    remedy = (
        "fit again" if model.adapt else "fit again with `adapt=True`, which follows such changes"
    )
    return f"Find out what changed then. Only if it was intended, {remedy}"


def drift_advice(drift: Drift) -> str:
    """Never to recalibrate during an incident, which would make a fault part of the normal."""
    if drift.verdict == "broken":
        return "Look at the process before the model"
    if any(checked.alarming for checked in [drift, *(drift.machines or {}).values()]):
        return "Some of them alarm, so rule out a fault first"
    return "If they are normal, recalibrate or fit again"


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
        yield "", f"also {counted(len(others) - 1, 'other machine')}"


def _listed(title: str, texts: list[str], noun: str) -> Iterator[tuple[str, str]]:
    for place, text in enumerate(texts[:_MOST_LISTED]):
        yield "" if place else title, text
    if (rest := len(texts) - _MOST_LISTED) > 0:
        yield "", f"and {counted(rest, noun)}"


def row_text(alarm: TopAlarm) -> str:
    """What finds a row in its file, as in "invoice_id INV-7, line 971"."""
    names = [alarm.time, alarm.id and f"{alarm.id_column} {alarm.id[:60]}"]
    if alarm.line is not None:
        names.append(f"line {alarm.line}")
    elif not alarm.time:
        names.append(f"row {alarm.row:,}")
    first, *others = filter(None, names)
    first += "" if alarm.machine is None else f" on {alarm.machine!r}"
    return ", ".join([first, *others]) + (f" in {alarm.file}" if alarm.file else "")
