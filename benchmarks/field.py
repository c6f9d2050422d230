"""Events found and false incidents on long real records, for Tocsin and its peers.

Usage: python benchmarks/field.py DATA [METHOD ...] [--budget] [--sources NAME ...] [--records]

DATA holds `field/SOURCE/*.parquet`, each with `time`, the sensors, `label` and `history`. A method
learns from the history, with no labels, and is judged on the rows after it. It is asked for 0.27%
of rows, or with --budget for one false incident a week.
"""

import argparse
import logging
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d
from scipy.special import ndtri

import tocsin

RATE = 0.0027
# Rows by which an event is widened, and the quiet rows that end an incident.
MARGIN = 10
FLOODED = 0.03
WEEK = pd.Timedelta(weeks=1)
NOT_SENSORS = ["time", "label", "history"]


def fitted(record: pd.DataFrame, budget: bool, **options: bool) -> tocsin.Model | None:
    """None if the history is refused."""
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    history = record[record["history"]].drop(columns=["label", "history"])
    asked = {"false_incidents": "1/week"} if budget else {}
    try:
        return tocsin.fit(history, n_jobs=1, **asked, **options)
    except tocsin.TocsinError:
        return None


def verdicts(model: tocsin.Model | None, record: pd.DataFrame) -> np.ndarray:
    """Whether each row alarms, and whether it is changed."""
    if model is None:
        return np.zeros(len(record), dtype=bool)
    result = model.score(record.drop(columns=["label", "history"]))
    return np.array([result["alarm"], result["status"] == "changed"])


def run_tocsin(record: pd.DataFrame, budget: bool, **options: bool) -> np.ndarray:
    return verdicts(fitted(record, budget, **options), record)


def rolling_sigma(record: pd.DataFrame, budget: bool) -> np.ndarray:
    """Each sensor against the mean and deviation of its last 1,440 rows, by the normal law."""
    sensors = record.drop(columns=NOT_SENSORS)
    past = sensors.shift().rolling(1440, min_periods=30)
    limit = -ndtri(row_rate(record, budget) / (2 * sensors.shape[1]))
    return ((sensors - past.mean()).abs() > limit * past.std()).any(axis=1).to_numpy()


def dspot(record: pd.DataFrame, budget: bool) -> np.ndarray:
    """SPOT (Siffer et al. 2017) on both tails of each sensor less its mean over the last rows."""
    import libspot

    sensors, known = record.drop(columns=NOT_SENSORS), int(record["history"].sum())
    departures = (sensors - sensors.shift().rolling(10, min_periods=1).mean()).fillna(0.0)
    rate = row_rate(record, budget) / (2 * sensors.shape[1])
    alarms = np.zeros(len(record), dtype=bool)
    for column in departures.to_numpy().T:
        for tail in (column, -column):
            spot = libspot.Spot(rate, level=0.98)
            try:
                spot.fit(tail[:known].tolist())
            except RuntimeError:  # It refuses a history with no tail, such as a flat one.
                continue
            alarms[known:] |= [spot.step(value) == libspot.ANOMALY for value in tail[known:]]
    return alarms


def forest_scores(values: np.ndarray) -> np.ndarray:
    """A random cut forest (Guha et al. 2016) of 30 trees, which scores a row and then learns it."""
    import krcf

    options = {"dimensions": values.shape[1], "shingle_size": 4, "num_trees": 30, "random_seed": 0}
    forest, scores = krcf.RandomCutForest(options), np.empty(len(values))
    for at, row in enumerate(values.tolist()):
        scores[at] = forest.score(row)
        forest.update(row)
    return scores


def cut_forest(record: pd.DataFrame, budget: bool) -> np.ndarray:
    """The forest's score against its own quantile over the last four weeks."""
    sensors = record.drop(columns=NOT_SENSORS).ffill().fillna(0.0)
    history = sensors[record["history"]]
    standard = (sensors - history.mean()) / history.std().replace(0.0, 1.0)
    scores = pd.Series(forest_scores(standard.to_numpy()))
    past = scores.shift().rolling(round(4 * rows_a_week(record)), min_periods=30)
    return (scores > past.quantile(1 - row_rate(record, budget))).to_numpy()


def chance(record: pd.DataFrame, budget: bool) -> np.ndarray:
    return np.random.default_rng(len(record)).random(len(record)) < row_rate(record, budget)


METHODS = {
    "tocsin": run_tocsin,
    "frozen": partial(run_tocsin, adapt=False),
    "sigma": rolling_sigma,
    "dspot": dspot,
    "forest": cut_forest,
    "chance": chance,
}


def rows_a_week(record: pd.DataFrame) -> float:
    return WEEK / record["time"].diff().median()


def row_rate(record: pd.DataFrame, budget: bool) -> float:
    """A peer has no budget of incidents, so it is asked for one row a week."""
    return 1 / rows_a_week(record) if budget else RATE


def tally(alarms: np.ndarray, labels: np.ndarray, rows_a_week: float) -> dict[str, float]:
    """Judge the alarms of one record. An event is found only if an incident starts inside it."""
    inside = maximum_filter1d(labels, 2 * MARGIN + 1)
    event = np.cumsum(np.diff(inside.astype(int), prepend=0) == 1)
    alarmed = np.flatnonzero(alarms)
    starts = alarmed[np.diff(alarmed, prepend=-MARGIN - 1) > MARGIN]
    return {
        "false rows": alarms[~inside].mean(),
        "events": event[-1],
        "found": len(np.unique(event[starts[inside[starts]]])),
        "false": (~inside[starts]).sum(),
        "weeks": (~inside).sum() / rows_a_week,
    }


def judge(path: Path, method: str, budget: bool) -> dict[str, object]:
    record = pd.read_parquet(path)
    return counts_in(path, record, METHODS[method](record, budget))


def counts_in(path: Path, record: pd.DataFrame, said: np.ndarray) -> dict[str, object]:
    later = ~record["history"].to_numpy()
    alarms, *changed = np.atleast_2d(said)[:, later]
    labels = (record["label"].to_numpy() == 1)[later]
    counts = tally(alarms, labels, rows_a_week(record))
    normal = ~maximum_filter1d(labels, 2 * MARGIN + 1)
    counts["changed"] = changed[0][normal].mean() if changed else 0.0
    return {"source": path.parent.name, "record": path.stem, **counts}


def by_source(records: pd.DataFrame) -> pd.DataFrame:
    """Counts are pooled within a source. The last line is the mean, or for floods the sum."""
    sources = records.assign(flooded=records["false rows"] > FLOODED).groupby("source")
    total = sources.sum(numeric_only=True)
    table = pd.DataFrame(
        {
            "false rows %": 100 * sources["false rows"].mean(),
            "changed %": 100 * sources["changed"].mean(),
            "flooded": total["flooded"],
            "found": total["found"] / total["events"],
            "false a week": total["false"] / total["weeks"],
            "F1": 2 * total["found"] / (total["found"] + total["events"] + total["false"]),
        }
    )
    table.loc["all"] = table.mean().to_dict() | {"flooded": table["flooded"].sum()}
    return table


def arguments(description: str, known: list[str], default: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=default, help=", ".join(known))
    parser.add_argument("--budget", action="store_true", help="ask for one false incident a week")
    parser.add_argument("--sources", nargs="+", default=["*"])
    parser.add_argument("--records", action="store_true", help="also print each record's counts")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    return parser.parse_args()


def for_each_record(asked: argparse.Namespace, job: Callable, what: object) -> list:
    """What `job` gives when it is called with a record's path, `what` and the budget."""
    paths = sorted(p for each in asked.sources for p in asked.data.glob(f"field/{each}/*.parquet"))
    with ProcessPoolExecutor(asked.jobs) as pool:
        return list(pool.map(job, paths, repeat(what), repeat(asked.budget)))


def main() -> None:
    asked = arguments(__doc__, list(METHODS), ["tocsin"])
    for method in asked.names:
        records = pd.DataFrame(for_each_record(asked, judge, method))
        if asked.records:
            print(records.round(4).to_string(index=False))
        print(f"\n{method}\n{by_source(records).round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main()
