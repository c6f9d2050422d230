"""What a model learned from and what it promises: as plain data, and in words."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tocsin import __version__
from tocsin._feedback import counted, listing
from tocsin.calibration import Calibration
from tocsin.detectors.base import Detector
from tocsin.model.scoring import Scorer
from tocsin.tables.parsing import holds_dates
from tocsin.tables.schema import Prepared, machine_names

Summary = dict[str, Any]

_DAY = 86_400
_BASIS = {
    "held_out": "held-out rows",
    "pruned": "rows left after pruning",
    "chi2": "rows, by the χ² law",
    "sigma": "training rows, at their mean plus three deviations",
    "quota": "training rows, as a quota",
    "even_odds": "rows, at probability 0.5",
}


def machine_summary(prepared: Prepared, scorer: Scorer, rows: dict[str, Any]) -> Summary:
    clock = prepared.schema.with_role("clock")
    dated = clock is not None and holds_dates(prepared.frame[clock])
    step = scorer.pace.step if scorer.pace and dated else None
    calibration = calibration_summary(scorer.detector.calibration_, step)
    return {"rows": rows, "step_seconds": step, "calibration": calibration}


def calibration_summary(calibration: Calibration, step_seconds: float | None) -> Summary:
    promised = calibration.rate if calibration.promise != "none" else None
    return {
        "rule": calibration.rule,
        "false_alarm_rate": calibration.rate,
        "promise": calibration.promise,
        "interval": calibration.interval and list(calibration.interval),
        "rows": calibration.rows,
        "threshold": calibration.threshold,
        "later_rate": calibration.later_rate,
        "false_alarms_per_day": promised and step_seconds and promised * _DAY / step_seconds,
    }


def model_summary(prepared: Prepared, detector: Detector, machines: dict[str, Summary]) -> Summary:
    """With several machines, rows are added up and the least calibrated one speaks for all."""
    schema = prepared.schema
    weakest = min(machines.values(), key=lambda machine: machine["calibration"]["rows"])
    rows = {
        key: value if key == "missing" else sum(own["rows"][key] for own in machines.values())
        for key, value in weakest["rows"].items()
    }
    by = schema.with_role("machine")
    names = machine_names(prepared.frame, by)
    machines = {key: {"name": names[key], **own} for key, own in machines.items()}
    return {
        **weakest,
        "kind": "series" if prepared.in_time or detector.tags.series else "table",
        "detector": type(getattr(detector, "estimator", detector)).__name__,
        "columns": schema.names,
        "left_out": {
            name: role
            for name, role in schema.roles.items()
            if role not in ("number", "category", "clock", "machine")
        },
        "time": schema.with_role("clock"),
        "by": by,
        "rows": rows | {"read": len(prepared.frame)},
        "n_machines": len(machines),
        "machines": machines if by else None,
        "provenance": {"tocsin": __version__, "fitted": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"},
    }


def machine_name(summary: Summary, key: str) -> str:
    """Machines are keyed in lower case, and shown as the training data spelled them."""
    return str(summary["machines"][key]["name"]) if summary["by"] else key


def describe(summary: Summary) -> str:
    return "\n".join(f"{title:<13}{text}" for title, text in model_lines(summary))


def model_lines(summary: Summary) -> Iterator[tuple[str, str]]:
    rows, columns = summary["rows"], summary["columns"]
    yield (
        "Model",
        f"{summary['detector']} on {counted(len(columns), 'column')}: {listing(columns, 6)}",
    )
    if summary["kind"] == "series":
        step = summary["step_seconds"]
        clock = repr(summary["time"]) if summary["time"] else "row order"
        yield "Clock", clock + (f", one row every {_duration(step)}" if step else "")
    if summary["by"]:
        yield "Machines", f"{summary['n_machines']:,} by {summary['by']!r}, each on its own"
    if selection := summary.get("selection"):
        steps = (
            f"{step['action']} {step['column'] or 'with all'} ({step['score']:.6g})"
            for step in selection["path"]
        )
        yield (
            "Selected",
            f"{selection['direction']} by {selection['criterion']}: {', '.join(steps)}",
        )
    parts = [f"{rows['used']:,} used of {rows['read']:,}"]
    if rows["labelled_anomalous"]:
        parts.append(f"{rows['labelled_anomalous']:,} labelled anomalous")
    if rows["incomplete"]:
        parts.append(f"{rows['incomplete']:,} with missing values {rows['missing']}")
    yield "Rows", "; ".join(parts)
    if likelihood := summary.get("likelihood"):
        text = "log-likelihood {log_likelihood:.2f}, AIC {aic:.2f}, BIC {bic:.2f}"
        yield "Fit", text.format_map(likelihood)
    if renewal := summary.get("recalibration"):
        text = f"{renewal['time']}, on {counted(renewal['rows'], 'row')}"
        yield "Recalibrated", f"{text}, of which {percent(renewal['alarm_rate_before'])} alarmed"
    yield from promise_lines(summary)


def promise_lines(summary: Summary) -> Iterator[tuple[str, str]]:
    calibration = summary["calibration"]
    basis = f"{calibration['rows']:,} {_BASIS[calibration['rule']]}"
    if summary["n_machines"] > 1:
        basis += ", on the machine with fewest"
    yield "Threshold", f"{calibration['threshold']:.4g}, from {basis}"
    if calibration["promise"] == "none":
        yield "False alarms", "this rule promises no rate"
        return
    promise = "guaranteed on average" if calibration["promise"] == "guaranteed" else "estimated"
    low, high = map(percent, calibration["interval"])
    yield (
        "False alarms",
        f"{percent(calibration['false_alarm_rate'])}, {promise} (95% interval {low} to {high})",
    )
    if calibration["later_rate"] is not None:
        yield "", f"{percent(calibration['later_rate'])} measured on later blocks of the history"
    if per_day := calibration["false_alarms_per_day"]:
        each = " on each machine" if summary["by"] else ""
        yield "", f"about {float(f'{per_day:.2g}'):g} falsely alarmed rows a day{each}"


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}') if share >= 1e-6 else 0:g}%"


def _duration(seconds: float) -> str:
    for size, unit in ((_DAY, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
