"""What a threshold promises, in plain words and beside what happened."""

from collections.abc import Iterator

from tocsin.calibration import INCIDENT_ROWS
from tocsin.model.summary import ModelSummary, budget_text, percent, roughly
from tocsin.report.charts._comparisons import Rate
from tocsin.report.layout import GREY


def promise_sentence(model: ModelSummary) -> str:
    calibration = model.calibration
    if (rate := calibration.rate) is None:
        return (
            f"The threshold comes from the rule {calibration.rule!r}, which promises no "
            "false-alarm rate."
        )
    if budget := budget_text(model):
        return (
            f"The threshold is set by a budget of incidents: {budget}. That is an estimate. "
            f"Alarms at most {INCIDENT_ROWS} rows apart are one incident."
        )
    if calibration.interval is None:
        return (
            f"The threshold is set so that {percent(rate)} of plain noise would alarm. Real "
            "records give more, since without labels a rare event cannot be told from a fault."
        )
    low, high = map(percent, calibration.interval)
    basis = {
        "guaranteed": "That is guaranteed on average while new rows resemble the history",
        "estimated": "That is an estimate",
    }[calibration.promise]
    if calibration.rule == "pruned":
        basis += ", made from this same data with no clean history"
    where = " on the machine with the shortest history" * bool(model.fleet)
    return (
        f"The threshold is set so that {percent(rate)} of normal rows alarm, or 1 in "
        f"{roughly(1 / rate)}. {basis}; the true rate is probably {low} to {high}{where}."
    )


def promised_rates(model: ModelSummary) -> Iterator[Rate]:
    calibration, later = model.calibration, model.fleet and model.fleet.later_rate_range
    if (rate := calibration.rate) is not None:
        yield Rate("Promised", rate, calibration.interval, GREY)
    if later:
        yield Rate("Worst machine, in history", later[1])
    elif calibration.later_rate is not None:
        yield Rate("Late in the history", calibration.later_rate)


def rarity(p_value: float) -> str:
    """How seldom a normal row scores this high. Past a million, that is only extrapolation."""
    return f"1 in {roughly(1 / p_value)}" if p_value >= 1e-6 else "under 1 in a million"
