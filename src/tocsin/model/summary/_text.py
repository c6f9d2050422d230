"""A model's summary in words."""

from collections.abc import Iterable, Iterator

from tocsin._feedback import counted, listing
from tocsin.model.summary._records import ModelSummary
from tocsin.tables.schema import by_columns

_DAY = 86_400
_MOST_COLUMNS = 8
_BASIS = {
    "held_out": "held-out rows",
    "pruned": "rows that look normal",
    "chi2": "rows, by the χ² law",
    "sigma": "training rows, at their mean plus three deviations",
    "quota": "training rows, as a quota",
    "even_odds": "rows, at probability 0.5",
}


def describe(summary: ModelSummary) -> str:
    return titled(model_lines(summary))


def titled(lines: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{title:<13}{text}" for title, text in lines)


def model_lines(summary: ModelSummary) -> Iterator[tuple[str, str]]:
    rows, columns = summary.rows, summary.columns
    yield (
        "Model",
        f"{summary.detector} on {counted(len(columns), 'column')}: {listing(columns, 6)}",
    )
    if summary.kind == "series":
        steps = summary.fleet.step_seconds_range if summary.fleet else [summary.step_seconds]
        step = _between(map(duration_text, filter(None, steps or ())))
        clock = repr(summary.time) if summary.time else "row order"
        yield "Clock", clock + (f", one row every {step}" if step else "")
    if summary.by:
        yield (
            "Machines",
            f"{summary.n_machines:,} by {listing(by_columns(summary.by))}, each on its own",
        )
    if summary.adapt:
        yield "Adapts", "its streams go on learning, and carry a lasting change until it ends"
    yield from _known_lines(summary)
    if selection := summary.selection:
        path = (
            f"{step.action} {step.column or 'with all'} ({step.score:.6g})"
            for step in selection.path
        )
        yield (
            "Selected",
            f"{selection.direction} by {selection.criterion}: {', '.join(path)}",
        )
    parts = [f"Learned from {rows.used:,} of {rows.read:,}"]
    if rows.labelled_anomalous:
        parts.append(f"{rows.labelled_anomalous:,} labelled anomalous")
    if rows.incomplete:
        parts.append(f"{rows.incomplete:,} with missing values {rows.missing}")
    yield "Rows", "; ".join(parts)
    if stretches := summary.set_aside:
        starts = [each.start or f"row {each.first_row:,}" for each in stretches]
        rest = len(starts) - 3
        yield (
            "Set aside",
            "as faults, from " + ", ".join(starts[:3]) + f" and {rest:,} more" * (rest > 0),
        )
    if likelihood := summary.likelihood:
        text = "log-likelihood {log_likelihood:.2f}, AIC {aic:.2f}, BIC {bic:.2f}"
        yield "Fit", text.format_map(vars(likelihood))
    if renewal := summary.recalibration:
        text = f"{renewal.time}, on {counted(renewal.rows, 'row')}"
        yield "Recalibrated", f"{text}, of which {percent(renewal.alarm_rate_before)} alarmed"
    yield from promise_lines(summary)
    yield from _sensitivity_lines(summary)


def _known_lines(summary: ModelSummary) -> Iterator[tuple[str, str]]:
    known = {
        "Direction": [f"{name} {way}" for name, way in (summary.direction or {}).items()],
        "Limits": [
            f"{name} {limits_text(*limits)}"
            for name, limits in (summary.limits_by_column or {}).items()
        ],
        "Tolerance": [
            f"{name} ± {size if isinstance(size, str) else f'{size:.10g}'}"
            for name, size in (summary.tolerance or {}).items()
        ],
        "Context": summary.context or [],
        "Calendar": [summary.timezone] if summary.timezone else [],
    }
    for title, items in known.items():
        if items:
            rest = len(items) - _MOST_COLUMNS
            yield title, "; ".join(items[:_MOST_COLUMNS]) + f"; and {rest:,} more" * (rest > 0)


def limits_text(low: float | None, high: float | None) -> str:
    ends = (("from", low), ("up to", high))
    return " ".join(f"{word} {end:.10g}" for word, end in ends if end is not None)


def _sensitivity_lines(summary: ModelSummary) -> Iterator[tuple[str, str]]:
    rows, unit = (_DAY / summary.step_seconds, "day") if summary.step_seconds else (1, "row")
    sensors = list((summary.sensitivity or {}).items())
    if sensors:
        where = ", on the machine with fewest rows" * (summary.n_machines > 1)
        yield "Sensitivity", f"the smallest changes that would alarm{where}"
    for name, smallest in sensors[:_MOST_COLUMNS]:
        drift = (
            smallest.drift_per_row
            and f"a drift of {roughly(smallest.drift_per_row * rows)} a {unit}"
        )
        sizes = smallest.step and f"a step of {roughly(smallest.step)}, {drift or 'no slow drift'}"
        yield "", f"{name}: {sizes or 'none; it can detect nothing here'}"
    if len(sensors) > _MOST_COLUMNS:
        yield "", f"and {len(sensors) - _MOST_COLUMNS:,} more"


def promise_lines(summary: ModelSummary) -> Iterator[tuple[str, str]]:
    calibration = summary.calibration
    basis = f"{calibration.rows:,} {_BASIS[calibration.rule]}"
    if summary.n_machines > 1:
        basis += ", on the machine with fewest"
    yield "Threshold", f"{calibration.threshold:.4g}, from {basis}"
    if calibration.rate is None:
        yield "False alarms", "this rule promises no rate"
        return
    if calibration.interval is None:
        yield "False alarms", f"{percent(calibration.rate)} of plain noise; real records give more"
        return
    promise = "guaranteed on average" if calibration.promise == "guaranteed" else "estimated"
    low, high = map(percent, calibration.interval)
    if budget := budget_text(summary):
        yield "Incidents", f"{budget}, {promise}"
        return
    yield (
        "False alarms",
        f"{percent(calibration.rate)}, {promise} (95% interval {low} to {high})",
    )
    later = summary.fleet.later_rate_range if summary.fleet else [calibration.later_rate]
    if shares := _between(percent(share) for share in later or () if share is not None):
        yield "", f"{shares} measured on later blocks of the history"
    if often := false_alarms_a_day(summary):
        yield "", often


def budget_text(summary: ModelSummary) -> str:
    """Empty if the model has no budget of false incidents."""
    if not (budget := summary.calibration.false_incidents_per_week):
        return ""
    text = f"{_how_often(budget)} may be false"
    if summary.fleet and (total := summary.fleet.false_incidents_per_week):
        text += f" on each machine, and {_how_often(total)} in the fleet"
    return text


def false_alarms_a_day(summary: ModelSummary) -> str:
    """For a fleet, the total and the range. Empty if there is no rate, or no clock of dates."""
    fleet = summary.fleet
    if not (per_day := (fleet or summary.calibration).false_alarms_per_day):
        return ""
    text = f"about {roughly(per_day)} falsely alarmed rows a day"
    if fleet and fleet.false_alarms_per_day_range:
        each = _between(map(roughly, fleet.false_alarms_per_day_range))
        text += f" in the fleet, {each} on each machine"
    return text


def _how_often(per_week: float) -> str:
    units = (("week", per_week), ("month", per_week * 365.25 / 84), ("year", per_week * 365.25 / 7))
    unit, count = next((pair for pair in units if pair[1] > 0.99), units[-1])
    return f"{roughly(count)} a {unit}"


def roughly(number: float) -> str:
    """To two significant digits."""
    return f"{float(f'{number:.2g}'):,.12g}"


def _between(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends))


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}') if share >= 1e-6 else 0:g}%"


def duration_text(seconds: float) -> str:
    for size, unit in ((_DAY, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
