"""Ranking and false alarms on labelled tables.

    python benchmarks/tables.py DATA ranking|peers|false-alarms|few-labels|ensembles|wild

DATA/tables holds ADBench's .npz files. Each is split 70:30, stratified. "mixed" fits on all the
training rows and "normal" on the normal ones. Figures are means over files and seeds.
DATA/wild holds OddBench's, each with normal rows to `train` on, and `test` rows with labels `y`.
"""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import tocsin
from tocsin import ensembles
from tocsin.detectors import KNN, EmpiricalTail, GaussianMixture, IsolationForest
from tocsin.validation import benchmark

SEEDS = (0, 1, 2)
MODES = ("mixed", "normal")


def labelled_splits(folder: Path, seeds=SEEDS):
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as table:
            X, y = table["X"].astype(float), table["y"]
        for seed in seeds:
            train, test, known, labels = train_test_split(
                X, y, test_size=0.3, stratify=y, random_state=seed
            )
            yield path.stem, train, known, test, labels


def splits(folder: Path, training: str, seeds=SEEDS):
    for name, train, known, test, labels in labelled_splits(folder, seeds):
        yield name, train if training == "mixed" else train[known == 0], test, labels


def compare(folder: Path, scorers: dict, seeds=SEEDS) -> None:
    """Each scorer is a function of the training rows, the test rows and the mode."""
    print(f"{'AU-ROC / average precision':<36}" + "".join(f"{mode:>16}" for mode in MODES))
    for name, score in scorers.items():
        print(f"{name:<36}", end="")
        for mode in MODES:
            figures = []
            for _, train, test, labels in splits(folder, mode, seeds):
                scores = score(train, test, mode)
                figures.append(
                    [roc_auc_score(labels, scores), average_precision_score(labels, scores)]
                )
            print(" {:.4f} / {:.4f}".format(*np.mean(figures, axis=0)), end="", flush=True)
        print()


def ranking(folder: Path) -> None:
    def default(train, test, mode):
        # Ranking needs no threshold, and a quota spares the refits that held-out scores take.
        return ensembles.AutoEnsemble(mode, calibration="quota").fit(train).anomaly_score(test)

    compare(folder, {"AutoEnsemble": default})


def peers(folder: Path) -> None:
    """PyOD with its own defaults, on standardised columns."""
    from pyod.models import ecod, hbos, iforest, knn, lof

    def scorer(make):
        def score(train, test, _mode):
            scaler = StandardScaler().fit(train)
            return make().fit(scaler.transform(train)).decision_function(scaler.transform(test))

        return score

    makers = {"IForest": lambda: iforest.IForest(random_state=0), "KNN": knn.KNN, "LOF": lof.LOF}
    makers |= {"ECOD": ecod.ECOD, "HBOS": hbos.HBOS}
    compare(folder, {f"PyOD {name}": scorer(make) for name, make in makers.items()})


def false_alarms(folder: Path) -> None:
    runs = benchmark(folder, "auto", training="normal", random_state=0).runs
    own = runs[runs["detector"] == "auto"].set_index("file")[["false_alarm_rate", "recall"]]
    print((100 * own).round(2).to_string())
    print("Mean: {:.2%} false alarms, {:.1%} recall".format(*own.mean(skipna=False)))


def few_labels(folder: Path) -> None:
    """The first ten anomalies among the training rows are labelled 1, and all other rows 0."""
    figures = {}
    for name, train, known, test, labels in labelled_splits(folder, seeds=(0,)):
        few = (known == 1) & (np.cumsum(known) <= 10)
        guided = ensembles.Guided().fit(train, few)
        scores = guided.anomaly_score(test)
        alarms = scores > guided.threshold_
        figures[name] = {
            "average precision": average_precision_score(labels, scores),
            "false alarms, %": 100 * alarms[labels == 0].mean(),
            "recall, %": 100 * alarms[labels == 1].mean(),
        }
    table = pd.DataFrame(figures).T
    print(pd.concat([table, table.mean().to_frame("Mean").T]).round(3).to_string())


def ensemble_methods(folder: Path) -> None:
    """What each method adds to one base detector. Seed 0 only."""
    base, mixed = KNN(), [KNN(), GaussianMixture(2), IsolationForest(), EmpiricalTail()]
    methods = {
        "KNN alone": base,
        "Parametric, 1 to 50 neighbours": ensembles.Parametric(base, {"n_neighbors": (1, 50)}),
        "FeatureBagging": ensembles.FeatureBagging(base),
        "RotatedBagging": ensembles.RotatedBagging(base),
        "Bagging": ensembles.Bagging(base),
        "VariableSubsampling": ensembles.VariableSubsampling(base),
        "NoiseInjection": ensembles.NoiseInjection(base),
        "IterativeRemoval": ensembles.IterativeRemoval(base),
        "Ensemble of four kinds": ensembles.Ensemble(mixed),
        "The same, by maximum": ensembles.Ensemble(mixed, combiner="max"),
        "The same, by mean rank": ensembles.Ensemble(mixed, combiner="mean_rank"),
        "Select from the same": ensembles.Select(mixed),
    }

    def scorer(detector):
        detector.set_params(calibration="quota")
        return lambda train, test, _mode: detector.fit(train).anomaly_score(test)

    compare(folder, {name: scorer(detector) for name, detector in methods.items()}, seeds=(0,))


def wild(folder: Path) -> None:
    figures = []
    for path in sorted(folder.with_name("wild").glob("*.npz")):
        with np.load(path) as table:
            model, labels = tocsin.fit(table["train"], calibration="quota"), table["y"]
            scores = model.score(table["test"])["score"].fillna(-1e300)
        figures.append([roc_auc_score(labels, scores), average_precision_score(labels, scores)])
    print("AU-ROC {:.4f}, average precision {:.4f}".format(*np.mean(figures, axis=0)))


JOBS = {
    "ranking": ranking,
    "peers": peers,
    "false-alarms": false_alarms,
    "few-labels": few_labels,
    "ensembles": ensemble_methods,
    "wild": wild,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    options = parser.parse_args()
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for job in options.jobs:
        JOBS[job](options.data / "tables")
