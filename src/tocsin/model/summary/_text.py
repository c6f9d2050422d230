"""Summaries in words."""

from collections.abc import Iterable, Iterator

from tocsin._feedback import counted, listing
from tocsin.calibration import LEAST_ROWS, Drift
from tocsin.model.summary._records import ModelSummary, RunSummary

_DAY = 86_400
_BASIS = {
    "held_out": "held-out rows",
    "pruned": "rows left after pruning",
    "chi2": "rows, by the χ² law",
    "sigma": "training rows, at their mean plus three deviations",
    "quota": "training rows, as a quota",
    "even_odds": "rows, at probability 0.5",
}
_MOST_FINDINGS = 4
_ADVICE = {
    "stale": "the model is stale: the last {rows} have moved. If they are normal, recalibrate",
    "broken": "something broke in the last {rows}. Look at the process before the model",
    "steady": "none in the last {rows}",
    "unknown": f"not checked: that takes {LEAST_ROWS} rows",
}


def describe(summary: ModelSummary) -> str:
    return _titled(model_lines(summary))


def describe_run(summary: RunSummary, *, with_model: bool) -> str:
    return _titled(_run_lines(summary, with_model))


def _titled(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{title:<13}{text}" for title, text in lines)


def model_lines(summary: ModelSummary) -> Iterator[tuple[str, str]]:
    rows, columns = summary.rows, summary.columns
    yield (
        "Model",
        f"{summary.detector} on {counted(len(columns), 'column')}: {listing(columns, 6)}",
    )
    if summary.kind == "series":
        step = summary.step_seconds
        clock = repr(summary.time) if summary.time else "row order"
        yield "Clock", clock + (f", one row every {_duration(step)}" if step else "")
    if summary.by:
        yield "Machines", f"{summary.n_machines:,} by {summary.by!r}, each on its own"
    if selection := summary.selection:
        steps = (
            f"{step['action']} {step['column'] or 'with all'} ({step['score']:.6g})"
            for step in selection["path"]
        )
        yield (
            "Selected",
            f"{selection['direction']} by {selection['criterion']}: {', '.join(steps)}",
        )
    parts = [f"{rows.used:,} used of {rows.read:,}"]
    if rows.labelled_anomalous:
        parts.append(f"{rows.labelled_anomalous:,} labelled anomalous")
    if rows.incomplete:
        parts.append(f"{rows.incomplete:,} with missing values {rows.missing}")
    yield "Rows", "; ".join(parts)
    if likelihood := summary.likelihood:
        text = "log-likelihood {log_likelihood:.2f}, AIC {aic:.2f}, BIC {bic:.2f}"
        yield "Fit", text.format_map(likelihood)
    if renewal := summary.recalibration:
        text = f"{renewal.time}, on {counted(renewal.rows, 'row')}"
        yield "Recalibrated", f"{text}, of which {percent(renewal.alarm_rate_before)} alarmed"
    yield from _promise_lines(summary)


def _promise_lines(summary: ModelSummary) -> Iterator[tuple[str, str]]:
    calibration = summary.calibration
    basis = f"{calibration.rows:,} {_BASIS[calibration.rule]}"
    if summary.n_machines > 1:
        basis += ", on the machine with fewest"
    yield "Threshold", f"{calibration.threshold:.4g}, from {basis}"
    if calibration.rate is None or calibration.interval is None:
        yield "False alarms", "this rule promises no rate"
        return
    promise = "guaranteed on average" if calibration.promise == "guaranteed" else "estimated"
    low, high = map(percent, calibration.interval)
    yield (
        "False alarms",
        f"{percent(calibration.rate)}, {promise} (95% interval {low} to {high})",
    )
    if calibration.later_rate is not None:
        yield "", f"{percent(calibration.later_rate)} measured on later blocks of the history"
    if per_day := calibration.false_alarms_per_day:
        each = " on each machine" if summary.by else ""
        yield "", f"about {float(f'{per_day:.2g}'):g} falsely alarmed rows a day{each}"


def _run_lines(summary: RunSummary, with_model: bool) -> Iterator[tuple[str, str]]:
    model = summary.model
    share = f" ({percent(summary.alarms / summary.scored)})" if summary.alarms else ""
    events = f", in {counted(summary.events, 'event')}" if summary.events else ""
    yield "Alarms", f"{summary.alarms:,} of {counted(summary.rows, 'row')}{share}{events}"
    if summary.partial or summary.unscored:
        yield "Incomplete", f"{summary.partial:,} partial, {summary.unscored:,} unscored"
    yield from model_lines(model) if with_model else _promise_lines(model)
    if drift := summary.drift:
        yield from drift_lines(drift)
    if labels := summary.labels:
        (clear, false), (missed, found) = labels["confusion"]
        text = f"{found:,} of {found + missed:,} anomalies found"
        text += f"; {false:,} of {false + clear:,} normal rows alarmed"
        yield "Labels", text + (f"; AU-ROC {labels['auroc']:.4f}" if labels.get("auroc") else "")
    for place, top in enumerate(summary.top_alarms):
        where = top.time or f"row {top.row:,}"
        where += f" on {top.machine!r}" if top.machine is not None else ""
        where += f" in {top.file}" if top.file else ""
        yield "" if place else "Strangest", f"{where}: {top.reason}"


def drift_lines(drift: Drift) -> Iterator[tuple[str, str]]:
    rows = counted(drift["rows"], "row")
    if drift["findings"] and "machines" in drift:
        rows += f" of {drift['machine']!r}"
    yield "Drift", _ADVICE[drift["verdict"]].format(rows=rows)
    for finding in drift["findings"][:_MOST_FINDINGS]:
        yield "", finding
    if (rest := len(drift["findings"]) - _MOST_FINDINGS) > 0:
        yield "", f"and {counted(rest, 'more finding')}; --json lists them"
    others = [own for own in drift.get("machines", {}).values() if own["findings"]]
    if len(others) > 1:
        yield "", f"also {counted(len(others) - 1, 'other machine')}; --json lists them"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}') if share >= 1e-6 else 0:g}%"


def _duration(seconds: float) -> str:
    for size, unit in ((_DAY, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
