"""The tables of a model's report: its machines, and the smallest changes that it detects."""

from collections.abc import Callable, Iterator

from tocsin.model.summary import (
    MachineSummary,
    ModelSummary,
    duration_text,
    limits_text,
    percent,
    roughly,
)
from tocsin.report.layout import Card, Table, Tone

_DAY = 86_400


def machine_table(summary: ModelSummary) -> Iterator[Card]:
    if not (machines := list(summary.machines.values())):
        return

    def cells(figures: list[float | None], text: Callable[[float], str]) -> list[str]:
        return ["-" if figure is None else text(figure) for figure in figures]

    promises = [machine.calibration for machine in machines]
    columns = {
        "Machine": [machine.name or "" for machine in machines],
        "Rows used": [f"{machine.rows.used:,}" for machine in machines],
        "Step": cells([machine.step_seconds for machine in machines], duration_text),
        "Threshold": [f"{promise.threshold:.4g}" for promise in promises],
        "False rows a day": cells([promise.false_alarms_per_day for promise in promises], roughly),
        "Rate, at most": cells(
            [promise.interval and promise.interval[1] for promise in promises], percent
        ),
        "Late in the history": cells([promise.later_rate for promise in promises], percent),
    }
    columns = {title: texts for title, texts in columns.items() if set(texts) != {"-"}}
    tones: list[Tone] = [
        "warn" if (promise.later_rate or 0) > promise.highest_rate else "plain"
        for promise in promises
    ]
    caption = "Each has a model and a threshold of its own."
    if "warn" in tones:
        caption += " Those in amber alarmed more than promised, late in their history."
    table = Table(columns, list(columns)[1:], tones=tones)
    yield Card("machines", "Machines", caption, table=table, wide=True)


def set_aside_table(summary: ModelSummary) -> Iterator[Card]:
    machines = summary.each_machine.values()
    found = [(machine, stretch) for machine in machines for stretch in machine.set_aside or ()]
    if not found:
        return
    columns = {"Machine": [machine.name or "" for machine, _ in found]} if summary.by else {}
    columns |= {
        "Column": [stretch.column for _, stretch in found],
        "From": [stretch.start or f"row {stretch.first_row:,}" for _, stretch in found],
        "To": [stretch.end or f"row {stretch.last_row:,}" for _, stretch in found],
        "Rows": [f"{stretch.last_row - stretch.first_row + 1:,}" for _, stretch in found],
    }
    caption = "They looked like faults, so the like of them will alarm. Check that they were."
    table = Table(columns, ["Rows"], unfolded=10)
    yield Card("set_aside", "Set aside from the history", caption, table=table, wide=True)


def sensor_table(summary: ModelSummary) -> Iterator[Card]:
    machines = [machine for machine in summary.each_machine.values() if machine.sensitivity]
    given = [_constraints(summary, name) for name in summary.columns]
    if not machines and not any(given):
        return
    columns, caption = {"Column": summary.columns}, ""
    if machines:
        smallest = [[_smallest(machine, name) for machine in machines] for name in summary.columns]
        unit = "day" if summary.step_seconds else "row"
        for at, title in enumerate(("Smallest step", f"Slowest drift, a {unit}")):
            columns[title] = [_range([pair[at] for pair in sizes if pair]) for sizes in smallest]
        caption = (
            "The least change that would alarm, in the column's units, measured on the history."
        )
        caption += " A range spans the machines." * bool(summary.fleet)
    numeric = list(columns)[1:]
    if any(given):
        columns["As you set it"] = given
    title = "The smallest detectable changes" if machines else "The columns, as you set them"
    table = Table(columns, numeric, prose=["As you set it"] * any(given))
    yield Card("sensors", title, caption, table=table, wide=True)


def _constraints(summary: ModelSummary, name: str) -> str:
    parts = ["context only, and never alarms"] * (name in (summary.context or ()))
    if way := (summary.direction or {}).get(name):
        parts.append(f"alarms only on the way {way}")
    if limits := (summary.limits_by_column or {}).get(name):
        parts.append(f"allowed {limits_text(*limits)}")
    if tolerance := (summary.tolerance or {}).get(name):
        amount = tolerance if isinstance(tolerance, str) else f"{tolerance:.10g}"
        parts.append(f"departures under {amount} pass")
    return "; ".join(parts)


def _smallest(machine: MachineSummary, name: str) -> tuple[float | None, float | None] | None:
    """The smallest step and drift, the drift by the day if the machine has dates."""
    if (least := (machine.sensitivity or {}).get(name)) is None:
        return None
    rows = _DAY / machine.step_seconds if machine.step_seconds else 1
    return least.step, least.drift_per_row and least.drift_per_row * rows


def _range(sizes: list[float | None]) -> str:
    """None stands for a change that would not alarm at any size."""
    known = sorted(size for size in sizes if size is not None)
    if not known:
        return "none" if sizes else "-"
    text = " to ".join(dict.fromkeys(map(roughly, (known[0], known[-1]))))
    return text if len(known) == len(sizes) else f"{text}; none on {len(sizes) - len(known):,}"
