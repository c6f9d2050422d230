"""The result of `--backtest`."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from tocsin._feedback import counted
from tocsin.watch.runner._outcome import MonitorOutcome
from tocsin.watch.store import SEVERITIES, Incident, RowAccount, incident_table, plain_span

BUDGETS = ("1/day", "1/week", "1/month")

_WEEK = 604_800
_MOST_LISTED = 20


def pages_of(incident: Incident) -> int:
    """One that got worse would have been sent again."""
    return 0 if incident.part_of or incident.note is not None else 1 + incident.escalations


@dataclass(frozen=True)
class MonitorReplay:
    """`budgets` has the pages a week with each `false_incidents`, if the monitor can take one."""

    name: str
    machines: int
    learning: int
    rows: RowAccount
    problem: str | None
    judged_seconds: float
    pages: int
    pages_a_week: float | None
    budgets: dict[str, float | None] = field(default_factory=dict)

    @classmethod
    def of(cls, outcome: MonitorOutcome, seconds: float, pages: int, *, dated: bool) -> Self:
        rate = pages * _WEEK / seconds if seconds and dated else None
        facts = outcome.name, outcome.machines, outcome.learning, outcome.rows, outcome.problem
        return cls(*facts, seconds, pages, rate)

    @property
    def finding(self) -> str:
        fleet = counted(self.machines, "machine")
        fleet += f" ({self.learning:,} still learning)" if self.learning else ""
        text = f"{self.name}: {counted(self.pages, 'page')} from {fleet}"
        if self.pages_a_week is not None:
            span = plain_span(self.judged_seconds)
            text += f" in {span}, which is {plain_rate(self.pages_a_week)} a week."
        elif self.judged_seconds:
            text += ". Its rows have no times, so the pages a week are unknown."
        elif self.machines:
            text += ". The source holds no more than the history, so no model judged a row."
        else:
            text += "."
        return text + (f" Failing: {self.problem}" if self.problem else "")

    def __str__(self) -> str:
        lines = [self.finding, f"  {self.rows}"]
        if self.budgets:
            rates = (f'{plain_rate(rate)} with "{name}"' for name, rate in self.budgets.items())
            lines.append(f"  Pages a week by false_incidents: {', '.join(rates)}.")
        return "\n".join(lines)


@dataclass(frozen=True)
class WatchReplay:
    """`incidents` are those of the file as it is, with the oldest first."""

    monitors: list[MonitorReplay]
    incidents: list[Incident]

    @property
    def failed(self) -> bool:
        return any(monitor.problem for monitor in self.monitors)

    @property
    def paged(self) -> list[Incident]:
        return [incident for incident in self.incidents if pages_of(incident)]

    @property
    def severities(self) -> str:
        counts = Counter(incident.severity for incident in self.paged)
        listed = ", ".join(f"{counts[severity]:,} {severity}" for severity in SEVERITIES[::-1])
        return f"Incidents by severity: {listed}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "incidents": [incident.to_dict() for incident in self.incidents],
            "monitors": [asdict(monitor) for monitor in self.monitors],
            "failed": self.failed,
        }

    def __str__(self) -> str:
        lines = [incident_table(self.paged[-_MOST_LISTED:])]
        if len(self.paged) > _MOST_LISTED:
            lines.append(f"These are the last {_MOST_LISTED} of {len(self.paged):,} incidents.")
        return "\n".join([*lines, self.severities, "", *map(str, self.monitors)])


def plain_rate(rate: float | None) -> str:
    return "unknown" if rate is None else f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
