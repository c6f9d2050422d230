"""From format 1 to 2: detectors of series and their streams, which keep all that they learned."""

from typing import Any

import numpy as np

from tocsin.calibration import ScoreCounts
from tocsin.model.persistence.upgrades._to_2_predictors import with_panel
from tocsin.model.persistence.upgrades._tree import Rewriters, Saved

_HELD = 3


def mend_summary(summary: dict[str, Any], scorers: list[Saved]) -> None:
    """Bring a model's summary up to date, in place."""
    machines = list((summary.get("machines") or {}).values()) or [summary]
    for machine, scorer in zip(machines, scorers, strict=False):
        if summary.get("adapt"):
            threshold = scorer.fields["detector"].fields["calibration_"].fields["threshold"]
            if summary["calibration"] == machine["calibration"]:
                summary["calibration"]["threshold"] = threshold
            machine["calibration"]["threshold"] = threshold


def _monitor(saved: Saved) -> Saved:
    """One that adapts had two calibrations. The one that its streams used is kept."""
    if (counts := with_panel(saved).fields.pop("counts_", None)) is not None:
        fields = saved.fields["calibration_"].fields
        law = ScoreCounts(**counts.fields)
        threshold = law.threshold(fields["rate"], fields.get("incident_rate"))
        fields |= {"law": counts, "threshold": threshold}
    return saved


def _counts(saved: Saved) -> Saved:
    """The grid of thresholds was twice as fine, and a quarter as long."""
    return Saved(
        saved.name, {name: np.pad(old[::2], (0, 192)) for name, old in saved.fields.items()}
    )


def _days(saved: Saved) -> Saved:
    """A slot with no rows had a count of 0."""
    counts = saved.fields.pop("counts")
    saved.fields["means"] = np.where(counts > 0, saved.fields["means"], np.nan)
    return saved


def _state(saved: Saved) -> Saved:
    """All that a stream had learned stays accepted. It kept three gains, and used the largest."""
    old, charts = saved.fields, saved.fields["charts"].fields
    usual = np.sort(charts["needs"], axis=0)[-len(charts["needs"]) // 4]
    taught = np.maximum(charts["taught"], 1.0)
    gain = np.maximum(np.maximum(usual, charts["unsettled"]), taught)
    bias, zeros = charts["shifts"][-1].copy(), np.zeros(len(old["held"]))
    bias[-1] = 0.0  # The chart of noise no longer moves.
    tuning = {"bias": bias, "gain": gain, "accepted": bias, "taught": taught, "peaks": 0 * gain}
    tuning |= {"errors": 0 * bias, "counts": 0 * bias}
    phases = dict.fromkeys(("unrest", "homecoming", "sudden", "trend"), zeros)
    phases |= {"age": zeros + np.inf, "recent": zeros + np.nan, "distance": zeros + np.nan}
    phases |= {"phase": np.where(old["held"], _HELD, old["pressure"] > 0)}
    phases |= {"persistence": old["pressure"] / 8}
    former = {
        "home": zeros,
        "near": zeros + 1,
        "noise": zeros + 1,
        "watched": zeros.astype(np.int64),
    }
    former |= {"bias": np.where(old["changed"], 0.0, bias), "gain": gain}
    kept = {name: old[name] for name in ("values", "clock", "scores", "excused", "counts", "days")}
    parts = {"tuning": tuning, "phases": phases, "former": former}
    return Saved(
        saved.name,
        kept | {name: Saved(name, fields) for name, fields in parts.items()} | {"memory": None},
    )


REWRITERS: Rewriters = {
    "monitor": _monitor,
    "score_counts": _counts,
    "recent_days": _days,
    "monitor_state": _state,
}
