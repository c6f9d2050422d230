"""Small model files of format 1 that cover every saveable class, with their expected scores.

`make promises` writes the files that are missing. It never replaces one, since each stands for a
user's model.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import tocsin
from tocsin.detectors import KNN, Conditional, Hotelling
from tocsin.ensembles import AutoEnsemble, Bagging, Ensemble
from tocsin.registry import DETECTORS, detector_class
from tocsin.series import Monitor

FOLDER = Path(__file__).parent / "format-1"
# The rows of a frozen model's results that its saved stream has seen already.
STREAMED = 25
_KNOWN = {
    "direction": {"heat": "up"},
    "limits": {"load": (-1.05, None)},
    "tolerance": {"heat": 0.1},
    "timezone": "UTC",
}
_SMALL = {"n_estimators": 2, "max_rounds": 2}


def agreement(alarms, before, echo=10):
    """The first monitor let a gross value spoil its next forecasts. Those alarms are not missed."""
    after_alarm = (alarms & before).rolling(echo + 1, min_periods=1).max().astype(bool)
    return (alarms == before) | (before & after_alarm & ~before.shift(echo + 2, fill_value=False))


def rows_for(model):
    """The rows that a frozen model scores."""
    kind = "records" if "sold" in model.columns else model.summary["kind"]
    return pd.read_csv(FOLDER / f"rows-{kind}.csv")


def _table(rng, count):
    load = rng.normal(size=count)
    columns = {
        "load": load,
        "grade": rng.choice(["a", "b"], count),
        "defects": rng.poisson(np.exp(1 + load / 3)),
        "heat": 50 + 3 * load + rng.normal(size=count),
    }
    return pd.DataFrame(columns).round(3).assign(label=(load + rng.normal(size=count) > 1.5) * 1)


def _records(rng, count):
    sold = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 10**5, count), "min")
    customers = [f"C{number}" for number in rng.integers(0, 30, count)]
    return _table(rng, count).assign(sold=sold, customer=customers)


def _series(rng, count):
    waves = np.sin(np.arange(count)[:, None] * np.pi / 6 + [0, 1]) + rng.normal(0, 0.1, (count, 2))
    frame = pd.DataFrame(waves.round(3), columns=["load", "heat"])
    return frame.assign(time=pd.date_range("2025-01-01", periods=count, freq="h"), label=0)


def _new_rows(kind):
    rng = np.random.default_rng(1)
    rows = _table(rng, 12) if kind == "table" else _series(rng, 60).drop(index=[30, 31])
    if kind == "records":
        rows = _records(rng, 12).astype({"defects": object})
        rows.loc[2, "defects"] = "several"
    rows.loc[5, "load"] = np.nan
    rows.loc[len(rows) - 3, "heat"] += 25
    return rows.drop(columns="label")


def _cases():
    """The settings of `fit` for each file: every detector, then what their defaults leave out."""
    cases = {}
    for name in DETECTORS:
        detector = detector_class(name)()
        if not detector.tags.looks_ahead:
            known = detector.get_params(deep=False)
            small = {key: value for key, value in _SMALL.items() if key in known}
            cases[name] = {"detector": detector.set_params(**small)}
    scales = [
        Bagging(KNN(metric="manhattan"), n_estimators=2, normaliser=normaliser, combiner=combiner)
        for normaliser, combiner in [("rank", "aom"), ("probability", "vote"), ("minmax", "moa")]
    ]
    counts = Conditional("defects", "negative_binomial", bayesian=True)
    return cases | {
        "normalisers": {"detector": Ensemble(scales, weights=[1, 2, 3])},
        "chi2": {"detector": Hotelling(calibration="chi2")},
        "bayesian": {"detector": counts},
        "machines": {"detector": Hotelling(), "by": "grade"},
        "records": {"detector": AutoEnsemble()},
        "records_mixed": {"detector": AutoEnsemble("mixed")},
        "calendar": {"detector": Monitor(), "false_incidents": "1/week", **_KNOWN},
        "adapting": {"detector": Monitor(adapt=True, relearn_after=12)},
        "mixed": {"detector": AutoEnsemble("mixed"), "columns": ["load", "heat"]},
    }


def _freeze(name, settings):
    rng = np.random.default_rng(0)
    history = _series(rng, 200) if settings["detector"].tags.series else _table(rng, 60)
    if name == "mixed":  # Enough rows, and anomalies of one cause, for every member to take part.
        history = _table(rng, 500).assign(label=0)
        history.loc[::50, "heat"] += 7
    if name in ("calendar", "adapting"):
        history = _series(rng, 500).assign(
            time=pd.date_range(end="2025-01-01", periods=500, freq="h")
        )
    if name.startswith("records"):
        history = _records(rng, 200)
    model = tocsin.fit(history, label="label", **settings)
    model.save(FOLDER / f"{name}.tocsin")
    rows = rows_for(model)
    expected = model.score(rows).drop(columns="reason")
    expected.to_csv(FOLDER / f"{name}.csv", index=False, float_format="%.9g")
    if model.summary["kind"] == "series":
        stream = model.stream()
        stream.update(rows[:STREAMED])
        stream.save(FOLDER / f"{name}.stream")


def main():
    FOLDER.mkdir(exist_ok=True)
    for kind in ("table", "series", "records"):
        if not (path := FOLDER / f"rows-{kind}.csv").exists():
            _new_rows(kind).to_csv(path, index=False)
    for name, settings in _cases().items():
        if not (FOLDER / f"{name}.tocsin").exists():
            _freeze(name, settings)
            print(f"Wrote {name}.tocsin")


if __name__ == "__main__":
    main()
