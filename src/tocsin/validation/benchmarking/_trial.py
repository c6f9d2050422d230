"""One detector on one file of a benchmark."""

import hashlib
import math
import time
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tocsin import __version__
from tocsin._feedback import collect_notices
from tocsin.calibration import DEFAULT_RATE
from tocsin.detectors.base import Detector
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.metrics.base import NO_ALARM, one_class
from tocsin.model import Model
from tocsin.model.training import Options, look_within, train
from tocsin.tables.schema import Prepared, prepare
from tocsin.validation.base import luck_p_value
from tocsin.validation.benchmarking._layouts import Case
from tocsin.validation.benchmarking._loading import load_case
from tocsin.validation.evaluation import (
    ColumnOptions,
    Labelled,
    MetricOptions,
    by_chance,
    measure,
    ranked_last,
)

TRAINING = {
    "mixed": "Only supervised detectors see the training labels.",
    "normal": "Training rows that are labelled anomalous are left out.",
    "none": "No split is used: each detector looks within a whole file, and all rows are judged.",
}


@dataclass(frozen=True)
class Setup:
    """What every run of one benchmark has in common."""

    options: ColumnOptions
    measuring: MetricOptions
    training: str
    false_alarm_rate: float | None
    seed: int


@dataclass(frozen=True, eq=False)
class Trial:
    """`detector` is "auto", an unfitted detector, or None for random scores."""

    case: Case
    name: str
    detector: Detector | str | None
    setup: Setup

    def key(self) -> str:
        """It changes with the files, the detector, the setup or the release."""
        paths = [path for path in (self.case.path, self.case.train_path) if path and path.exists()]
        stamps = [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        detector: Any = self.detector
        if isinstance(self.detector, Detector):  # A plain repr cuts a long recipe short.
            detector = detector.__repr__(N_CHAR_MAX=10**9)
        described = repr((__version__, self.case, stamps, self.name, detector, self.setup))
        return hashlib.sha256(described.encode(errors="backslashreplace")).hexdigest()[:32]

    def run(self) -> dict[str, Any]:
        """The figures. A failure is a result too, so that one bad file does not end the rest."""
        with collect_notices(mute=True) as notices, thread_limit(1):
            try:
                found = self._figures()
            except Exception as error:
                kind = "" if isinstance(error, TocsinError) else f"{type(error).__name__}: "
                found = {"failure": f"{kind}{error}"}
        return found | {"notices": notices}

    def _figures(self) -> dict[str, Any]:
        data = load_case(self.case, self.setup.options, self.setup.seed)
        if self.setup.training == "none":
            data = replace(data, train=None, first_judged=0)
        rows = data.judged()
        labels = data.labels[rows] == 1
        measuring = replace(self.setup.measuring, in_time=data.in_time)
        found = {"rows": len(labels), "why_undefined": one_class(labels) or NO_ALARM}
        if self.detector is None:
            n_alarms = math.ceil(len(labels) * (self.setup.false_alarm_rate or DEFAULT_RATE))
            return found | by_chance(labels, n_alarms, measuring, self.setup.seed).mean().to_dict()
        start = time.perf_counter()
        mode, result = self._result(data)
        found |= {"mode": mode, "seconds": time.perf_counter() - start}
        scores, alarms = ranked_last(result["score"].to_numpy()[rows]), result["alarm"].to_numpy()
        found["luck_p"] = luck_p_value(labels, scores, in_time=data.in_time)
        return found | measure(labels, scores, alarms[rows], measuring).values

    def _result(self, data: Labelled) -> tuple[str, pd.DataFrame]:
        """As `fit` and `score` do where there are training rows, and otherwise as `detect`."""
        mixed_table = self.setup.training == "mixed" and not data.in_time
        options = Options(
            detector=self.detector, false_alarm_rate=self.setup.false_alarm_rate,
            random_state=self.setup.seed, n_jobs=1,
        )  # fmt: skip
        within = data.train is None or mixed_table
        detector = options.choose_detector(in_time=data.in_time, within=within)
        if detector.tags.series and not data.in_time:
            raise TocsinError(f"{type(detector).__name__} is for series, and this is a table.")
        if data.train is None or detector.tags.looks_ahead:
            return "detect", look_within(_prepared(data), detector)[1].frame()
        prepared = _prepared(data.train)
        if detector.tags.supervised or self.setup.training == "normal":
            prepared = replace(prepared, labels=data.train.labels)
        return "fit", Model(train(prepared, detector)).score(data.table)


def _prepared(data: Labelled) -> Prepared:
    table = data.table.reset_index(drop=True)
    return prepare(table, time=data.in_time, columns=list(table))
