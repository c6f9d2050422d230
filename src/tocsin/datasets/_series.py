"""Sensor series with a daily cycle. The seed changes the noise, never the process."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tocsin._checks import require_count
from tocsin._feedback import listing
from tocsin._types import Floats
from tocsin.datasets._faults import FAULTS
from tocsin.errors import TocsinError

_STEP = pd.Timedelta(minutes=15)
_LONGEST_FAULT = max(fault.length for fault in FAULTS.values())
_CLEAN_SHARE = 0.1

# The sensor that each kind of anomaly strikes.
_SEASONAL_FAULTS = {kind: "value" for kind in FAULTS if kind != "broken_relation"}
_PLANT_FAULTS = {
    "spike": "vibration_mm_s",
    "out_of_season": "inlet_temp_c",
    "level_shift": "pressure_bar",
    "drift": "bearing_temp_c",
    "stuck": "flow_m3_h",
    "shape_change": "pressure_bar",
    "broken_relation": "motor_current_a",
}


def make_seasonal(
    n_rows: int = 4800,
    *,
    anomalies: Sequence[str] = tuple(_SEASONAL_FAULTS),
    start: str = "2025-01-01",
    seed: int = 0,
) -> pd.DataFrame:
    """One sensor read every 15 minutes, so its daily cycle is 96 rows: `time`, `value`, `label`.

    Each entry of `anomalies` plants one event, in that order; `()` gives a normal series. The
    kinds are "spike" (a point anomaly), "out_of_season" (contextual), and "level_shift", "drift",
    "stuck" and "shape_change" (collective). `frame.attrs["anomalies"]` lists what was planted.

    >>> make_seasonal(960, anomalies=["spike", "spike"])["label"].sum().item()
    2
    """
    rng = np.random.default_rng(seed)
    times, day = _clock(n_rows, start)
    cycle = 10 * np.sin(day - 2.0) + 3 * np.sin(2 * day + 0.5)
    value = 50 + cycle + 0.5 * _wander(rng, n_rows, 0.8) + rng.normal(0, 0.4, n_rows)
    return _with_anomalies(times, {"value": value}, anomalies, _SEASONAL_FAULTS, rng)


def make_plant(
    n_rows: int = 4800,
    *,
    anomalies: Sequence[str] = tuple(_PLANT_FAULTS),
    start: str = "2025-01-01",
    seed: int = 0,
) -> pd.DataFrame:
    """A cooling-water pump read every 15 minutes: `time`, six related sensors, and `label`.

    Demand follows the day and wanders. Flow, pressure, current and vibration follow demand, and
    the bearing warms with a lag. `anomalies` takes the kinds of `make_seasonal` and also
    "broken_relation", where one sensor stays in its range but leaves the others.

    >>> history = make_plant(anomalies=(), seed=1)
    >>> today = make_plant(1920, start="2025-02-20", seed=2)
    """
    rng = np.random.default_rng(seed)
    times, day = _clock(n_rows, start)

    def noise(spread: float) -> Floats:
        return rng.normal(0, spread, n_rows)

    demand = 0.8 * np.sin(day - 2.0) + 0.25 * np.sin(2 * day + 0.5)
    demand += 0.3 * _wander(rng, n_rows, 0.9)
    weather = np.sin(day - 2.4) + 0.3 * _wander(rng, n_rows, 0.95)
    heat = pd.Series(demand).ewm(alpha=0.3).mean().to_numpy()
    sensors = {
        "flow_m3_h": 120 + 18 * demand + noise(1.0),
        "pressure_bar": 4.2 - 0.35 * demand + noise(0.025),
        "motor_current_a": 38 + 4.5 * demand + noise(0.3),
        "vibration_mm_s": 2.4 + 0.3 * demand + noise(0.06),
        "inlet_temp_c": 18 + 2.5 * weather + noise(0.12),
        "bearing_temp_c": 56 + 4 * heat + 1.2 * weather + noise(0.2),
    }
    return _with_anomalies(times, sensors, anomalies, _PLANT_FAULTS, rng)


def _clock(n_rows: int, start: str) -> tuple[pd.DatetimeIndex, Floats]:
    """The times, and each one's angle in the day."""
    require_count("n_rows", n_rows)
    times = pd.date_range(start, periods=n_rows, freq=_STEP)
    return times, 2 * np.pi * ((times - times.normalize()) / pd.Timedelta(days=1)).to_numpy()


def _wander(rng: np.random.Generator, n_rows: int, memory: float) -> Floats:
    """A stationary first-order autoregression of unit variance."""
    shocks = rng.normal(size=n_rows)
    shocks[1:] *= np.sqrt((1 + memory) / (1 - memory))
    return pd.Series(shocks).ewm(alpha=1 - memory, adjust=False).mean().to_numpy()


def _with_anomalies(
    times: pd.DatetimeIndex,
    sensors: dict[str, Floats],
    kinds: Sequence[str],
    struck: Mapping[str, str],
    rng: np.random.Generator,
) -> pd.DataFrame:
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    if unknown := [kind for kind in kinds if kind not in struck]:
        raise TocsinError(f"There is no anomaly {listing(unknown)}. Choose from {listing(struck)}.")
    faulty = {name: values.copy() for name, values in sensors.items()}
    labels = np.zeros(len(times), dtype=np.int64)
    planted = []
    for kind, start in zip(kinds, _starts(len(kinds), len(times), rng), strict=True):
        fault, column = FAULTS[kind], struck[kind]
        rows = slice(start, start + fault.length)
        faulty[column][rows] = fault.readings(sensors[column], rows)
        labels[rows] = 1
        planted.append({"kind": kind, "column": column, "start": start, "stop": rows.stop})
    readings = {name: values.round(4) for name, values in faulty.items()}
    frame = pd.DataFrame({"time": times, **readings, "label": labels})
    frame.attrs["anomalies"] = planted
    return frame


def _starts(count: int, n_rows: int, rng: np.random.Generator) -> list[int]:
    """One start in each of `count` equal slots, after a clean opening, so that no events touch."""
    if not count:
        return []
    opening = int(np.ceil(_CLEAN_SHARE * n_rows))
    slot = (n_rows - opening) // count
    if slot < 2 * _LONGEST_FAULT:
        least = int(np.ceil(2 * _LONGEST_FAULT * count / (1 - _CLEAN_SHARE))) + 1
        raise TocsinError(
            f"{n_rows:,} rows leave no room for {count} anomalies. "
            f"Ask for at least {least:,} rows, or for fewer anomalies."
        )
    offsets = rng.integers(0, (slot - _LONGEST_FAULT) // 2, count)
    return (opening + slot * np.arange(count) + offsets).tolist()
