"""The report of `--backtest`."""

from tocsin._feedback import counted
from tocsin.report.layout import Card, Page, Table, Tile, Tone
from tocsin.watch.console import Charts
from tocsin.watch.runner._replay import BUDGETS, WatchReplay, pages_of, plain_rate
from tocsin.watch.store import SEVERITIES, Incident, plain_time

_MOST_DRAWN = 6
_WEEK = 604_800
_TONES: dict[str, Tone] = {"critical": "bad", "warning": "warn"}


def backtest_page(replay: WatchReplay, charts: Charts) -> Page:
    monitors, pages = replay.monitors, sum(monitor.pages for monitor in replay.monitors)
    rates = [monitor.pages_a_week for monitor in monitors if monitor.pages_a_week is not None]
    worst = sorted(replay.paged, key=lambda i: (-SEVERITIES.index(i.severity), -(i.score or 0)))
    trust = [
        "This is the watcher's own code, on what the sources hold now. Nothing was sent.",
        "Pages count real faults and false alarms alike. Nobody answered them, and answering "
        "“normal” would have kept some repeats quiet.",
    ]
    rated = [monitor for monitor in monitors if monitor.pages_a_week is not None]
    if short := [monitor.name for monitor in rated if monitor.judged_seconds < _WEEK]:
        trust.append(f"Less than a week was judged, so the rate is rough: {', '.join(short)}.")
    judged = any(monitor.judged_seconds for monitor in monitors)
    headline = f"It would have paged {counted(pages, 'time')}" if judged else "No row was judged"
    tiles = [
        Tile(plain_rate(sum(rates) if rates else None), "pages a week"),
        Tile(f"{sum(incident.is_open for incident in worst):,}", "incidents still open"),
        Tile(f"{sum(monitor.machines for monitor in monitors):,}", "machines"),
        Tile(f"{sum(monitor.rows.scored for monitor in monitors):,}", "rows scored"),
    ]
    return Page(
        "Backtest of the watcher",
        headline + (", but a monitor failed" if replay.failed and judged else ""),
        "warn" if replay.failed or len(rates) < len(monitors) else "plain",
        [*(monitor.finding for monitor in monitors), replay.severities],
        trust,
        tiles,
        [_budgets(replay), *([_listing(worst)] if worst else []), *_drawn(charts, worst)],
    )


def _budgets(replay: WatchReplay) -> Card:
    rates = {"As written": [monitor.pages_a_week for monitor in replay.monitors]}
    rates |= {budget: [each.budgets.get(budget) for each in replay.monitors] for budget in BUDGETS}
    cells = {
        heading: ["" if rate is None else plain_rate(rate) for rate in column]
        for heading, column in rates.items()
    }
    table = Table({"Monitor": [each.name for each in replay.monitors]} | cells, list(cells))
    caption = "With each value of false_incidents, the false incidents allowed for one machine."
    return Card("budgets", "Pages a week", caption, table=table, wide=True)


def _listing(incidents: list[Incident]) -> Card:
    columns: dict[str, list[str]] = {
        "Severity": [incident.severity for incident in incidents],
        "Where": [incident.subject for incident in incidents],
        "Start": [plain_time(incident.start, incident.zoned) for incident in incidents],
        "Lasted": ["still open" if each.is_open else each.lasted for each in incidents],
        "Pages": [str(pages_of(incident)) for incident in incidents],
        "Reason": [incident.reason for incident in incidents],
    }
    tones = [_TONES.get(incident.severity, "plain") for incident in incidents]
    table = Table(columns, ["Pages"], tones=tones, prose=["Reason"])
    return Card("incidents", "Incidents", "The worst first.", table=table, wide=True)


def _drawn(charts: Charts, incidents: list[Incident]) -> list[Card]:
    return [
        Card(
            f"incident_{incident.id}",
            f"{incident.subject}, {plain_time(incident.start, incident.zoned)}",
            f"{incident.reason.rstrip('.')}. {chart.caption}",
            chart.figure,
            wide=True,
        )
        for incident in incidents[:_MOST_DRAWN]
        if (chart := charts.of_incident(incident))
    ]
