"""From format 1 to 2: the transform and the predictors of a series' detector."""

import numpy as np

from tocsin.model.persistence.upgrades._tree import Rewriters, Saved


def _sensors(saved: Saved) -> Saved:
    """It knew no angles. Only a counter or a logarithm shows that a column is never negative."""
    fields, zeros = saved.fields, np.zeros(len(saved.fields["centre"]))
    low = np.where(fields["counter"] | (fields["knee"] > 0), 0.0, -np.inf)
    return Saved("transform", fields | {"turn": zeros, "low": low, "high": zeros + np.inf})


def _baseline(saved: Saved) -> Saved:
    saved.fields["transform"] = saved.fields.pop("sensors")
    return saved


def _forecaster(saved: Saved) -> Saved:
    saved.fields.pop("strict", None)
    return saved


def _regression(saved: Saved) -> Saved:
    """Its fits were the rows of a square, padded with zeros."""
    weights = saved.fields["weights"]
    saved.fields["weights"] = np.ascontiguousarray(weights[:, *np.tril_indices(weights.shape[1])])
    return saved


def _stuck(saved: Saved) -> Saved:
    """It knew one kind of run, and no idle value."""
    longest, weight = saved.fields["longest"], saved.fields["weight"]
    saved.fields["longest"], saved.fields["idle"] = np.tile(longest, (3, 1)), weight + np.nan
    saved.fields["weight"] = np.array([weight, weight, 0 * weight])
    return saved


def _drift_reference(saved: Saved) -> Saved:
    """A column was dead after four times its longest rest, which this weight keeps."""
    longest = saved.fields.pop("rests")
    runs = {"longest": longest, "weight": np.full(len(longest), 4.2), "memory": 1_000}
    saved.fields["runs"] = _stuck(Saved("stuck", runs))
    return saved


def _chart(saved: Saved) -> Saved:
    """The first charts were symmetric."""
    if saved.fields.get("below") is None:
        saved.fields["below"] = saved.fields["spreads"]
    return saved


def with_panel(monitor: Saved) -> Saved:
    """The first monitor held its parts one by one, and had a plain scaling for a baseline."""
    fields = monitor.fields
    if "gauges_" not in fields:
        return monitor
    scaling = fields.pop("scaling_").fields
    centre, spread, zeros = scaling["centre"], scaling["spread"], 0 * scaling["spread"]
    unit = np.where(spread > 0, spread, 1e-9 * np.where(centre, np.abs(centre), 1.0))
    plain = dict.fromkeys(("knee", "resolution", "coarsest"), zeros)
    plain |= {"counter": zeros > 0, "centre": centre, "unit": unit, "step": 0.0}
    panel = {name: fields.pop(f"{name}_") for name in ("stuck", "forecaster", "relations")}
    panel |= {"charts": fields.pop("gauges_"), "strides": (), "median_length": 0, "drift": zeros}
    panel["baseline"] = Saved("baseline", {"transform": _sensors(Saved("sensors", plain))})
    fields["panel_"] = Saved("panel", panel)
    return monitor


REWRITERS: Rewriters = {
    "sensors": _sensors,
    "baseline": _baseline,
    "forecaster": _forecaster,
    "ladder": _regression,
    "gauge": _chart,
    "stuck": _stuck,
    "drift_reference": _drift_reference,
}
