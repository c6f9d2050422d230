"""Ranking and false alarms on labelled tables.

    python benchmarks/tables.py DATA ranking|peers|false-alarms|ensembles|members

DATA/tables holds ADBench's .npz files. Each is split 70:30, stratified. "mixed" fits on all the
training rows and "normal" on the normal ones. Figures are means over files and seeds.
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

from tocsin import ensembles
from tocsin.detectors import KNN, EmpiricalTail, GaussianMixture, IsolationForest
from tocsin.validation import benchmark

SEEDS = (0, 1, 2)
MODES = ("mixed", "normal")


def splits(folder: Path, training: str, seeds=SEEDS):
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as table:
            X, y = table["X"].astype(float), table["y"]
        for seed in seeds:
            train, test, known, labels = train_test_split(
                X, y, test_size=0.3, stratify=y, random_state=seed
            )
            yield path.stem, train if training == "mixed" else train[known == 0], test, labels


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
        return ensembles.AutoEnsemble(training=mode).fit(train).anomaly_score(test)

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
        # Ranking needs no threshold, and a quota spares the refits that held-out scores take.
        detector.set_params(calibration="quota")
        return lambda train, test, _mode: detector.fit(train).anomaly_score(test)

    compare(folder, {name: scorer(detector) for name, detector in methods.items()}, seeds=(0,))


def members(folder: Path) -> None:
    """Weigh the default's members on some files, and judge those weights on the file left out."""
    for mode in MODES:
        figures = {}
        for name, train, test, labels in splits(folder, mode, seeds=(0,)):
            fitted = ensembles.AutoEnsemble(training=mode, calibration="quota").fit(train)
            scores = fitted.member_scores(test).to_numpy()
            # Sums of slices, since a wide table has no mixtures.
            parts = [*scores[:, :2].T, scores[:, 2:3].sum(axis=1), scores[:, 3:5].sum(axis=1)]
            choices = list(np.ndindex(3, 3, 3, 3))[1:]
            figures[name] = [roc_auc_score(labels, np.dot(choice, parts)) for choice in choices]
        table = pd.DataFrame(figures).T
        left_out = [table.loc[name, table.drop(name).mean().idxmax()] for name in table.index]
        print(
            f"{mode}: AU-ROC {table.mean().max():.3f} with the best weights of 0, 1 or 2 for all "
            f"files, {np.mean(left_out):.3f} with each file left out of the choice"
        )


JOBS = {
    "ranking": ranking,
    "peers": peers,
    "false-alarms": false_alarms,
    "ensembles": ensemble_methods,
    "members": members,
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
