"""A small web shop, with a fault that spreads."""

import numpy as np
import pandas as pd

_CALLS = {
    "web": ["checkout", "search"],
    "checkout": ["payments", "stock"],
    "search": ["cache"],
    "payments": [],
    "stock": ["database"],
    "cache": [],
    "database": [],
}
# Each service's usual latency in milliseconds, and how many of its calls reach the database.
_LATENCY = {"web": 180, "checkout": 120, "search": 45, "payments": 70, "stock": 30, "cache": 2}
_QUERIES = {"database": 1, "stock": 4, "checkout": 8, "web": 9}


def make_services(seed: int = 0) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Seven services by the minute, and for each the services that it calls.

    At 14:00 on 3 March 2025 the database slows down. Its callers slow down more, and begin to
    fail. An hour earlier, search had a short fault of its own.
    """
    rng = np.random.default_rng(seed)
    time = pd.date_range("2025-03-03 12:00", "2025-03-03 14:19", freq="min")
    slow = (np.arange(len(time)) - 119).clip(0, 3) / 3
    load = 1 + 0.05 * np.sin(np.arange(len(time)) / 25)
    tables = []
    for service in _CALLS:
        noise = rng.normal(size=(3, len(time)))
        waited = _QUERIES.get(service, 0) * slow * 22 * rng.lognormal(0, 0.1, len(time))
        latency = _LATENCY.get(service, 8) * (1 + 0.05 * noise[0]) + waited
        latency[58:64] *= 4 if service == "search" else 1
        readings = {
            "latency_ms": latency.round(1),
            "errors": rng.poisson(0.5 + (waited - 100).clip(0) / 5),
            "requests": (rng.uniform(400, 900) * load * (1 + 0.03 * noise[1])).round().astype(int),
            "cpu": (rng.uniform(20, 50) * load + 1.5 * noise[2]).round(1),
        }
        tables.append(pd.DataFrame({"time": time, "service": service} | readings))
    table = pd.concat(tables).sort_values("time", kind="stable", ignore_index=True)
    return table, {service: list(called) for service, called in _CALLS.items() if called}


def make_orders(seed: int = 0) -> pd.DataFrame:
    """A row for each order of eight days, with its country, payment method, app and amount.

    From 14:00 on the last day, 3 March 2025, most card payments in Germany fail.
    """
    rng = np.random.default_rng(seed)
    hours = np.sort(rng.uniform(0, 7 * 24 + 17, 60_000))
    hours = hours[rng.random(len(hours)) < 0.6 - 0.4 * np.cos((hours - 3) * np.pi / 12)]
    size = len(hours)
    orders = pd.DataFrame(
        {
            "time": (pd.Timestamp("2025-02-24") + pd.to_timedelta(hours, "h")).floor("s"),
            "country": rng.choice(["DE", "FR", "NL", "PL"], size, p=[0.4, 0.3, 0.2, 0.1]),
            "method": rng.choice(["card", "invoice", "wallet"], size, p=[0.5, 0.2, 0.3]),
            "app": rng.choice(["web", "ios", "android"], size),
            "amount": rng.lognormal(3.6, 0.5, size).round(2),
        }
    )
    hit = (hours >= 7 * 24 + 14) & (orders["country"] == "DE") & (orders["method"] == "card")
    return orders.assign(failed=(rng.random(size) < np.where(hit, 0.7, 0.03)).astype(int))
