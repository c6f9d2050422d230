import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.covariance import EllipticEnvelope

import tocsin
from tocsin import TocsinError
from tocsin.datasets import make_plant, make_production_line
from tocsin.detectors import Hotelling
from tocsin.validation import benchmark
from tocsin.validation.benchmarking._result import summarise


class Counting(ThreadPoolExecutor):
    """Sends each job through pickle, as a cluster would, and is interrupted after `most`."""

    def __init__(self, most=None):
        super().__init__(1)
        self.jobs, self.most = 0, most

    def submit(self, job):
        self.jobs += 1
        if self.most is not None and self.jobs > self.most:
            return super().submit(self.interrupt)
        return super().submit(pickle.loads(pickle.dumps(job)))

    @staticmethod
    def interrupt():
        raise KeyboardInterrupt


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(["north/a.csv", "north/b.csv", "south/c.csv"]):
        path = tmp_path / "plants" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        make_plant(400, anomalies=["spike", "out_of_season"], seed=seed).to_csv(path, index=False)
    return tmp_path / "plants"


def test_a_run_is_detect_then_evaluate(folder):
    found = benchmark(folder, ["hotelling", "pca"], window=10)
    frame = pd.read_csv(folder / "south/c.csv")
    result = tocsin.detect(frame, label="label", detector="hotelling")
    expected = tocsin.evaluate(result, label=frame["label"], window=10)["vus_pr"]
    assert found.files.at["south/c.csv", "hotelling"] == pytest.approx(expected)
    assert found.domains.at["south", "hotelling"] == pytest.approx(expected)
    assert found.leaderboard.at["pca", "vus_pr"] == pytest.approx(found.files["pca"].mean())
    assert found.leaderboard.index[-1] == "chance"


def test_training_labels_are_used_only_as_asked(tmp_path):
    train, test = make_production_line()
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    for training, data in (("normal", train), ("mixed", train.assign(label="normal"))):
        found = benchmark(tmp_path, ["hotelling", "logistic"], time=False, training=training)
        for detector, own in (("hotelling", data), ("logistic", train)):
            result = tocsin.fit(own, label="label", detector=detector).score(test)
            expected = tocsin.evaluate(result, label=test["label"], time=False)["f1"]
            assert found.leaderboard.at[detector, "f1"] == expected
    assert benchmark(tmp_path, "pca", time=False, training="none").runs["mode"][0] == "detect"


def test_auto_on_a_split_series_and_a_detector_that_looks_ahead(tmp_path):
    plant = make_plant(800, anomalies=["spike"] * 2).drop(columns="time")
    plant.to_csv(tmp_path / "1_X_id_1_Facility_tr_300_1st_80.csv", index=False)
    runs = benchmark(tmp_path, ["auto", "hindsight"], window=0).runs
    assert runs["mode"][:2].tolist() == ["fit", "detect"]
    assert (runs["status"] == "ok").all()


def test_failed_and_undefined_files_are_counted_and_kept_out_of_means(folder):
    sound = benchmark(folder, "hotelling", window=0).leaderboard
    (folder / "broken.csv").write_text("value\n1\n2\n")
    make_plant(300, anomalies=()).to_csv(folder / "quiet.csv", index=False)
    found = benchmark(
        folder, {"hotelling": Hotelling(), "bad": EllipticEnvelope(random_state=-1)}, window=0
    )
    own = found.leaderboard.loc["hotelling"]
    assert own["vus_pr"] == sound.at["hotelling", "vus_pr"]
    assert own[["files", "failed", "undefined"]].tolist() == [3, 1, 1]
    assert found.leaderboard.at["bad", "failed"] == 5
    assert "broken.csv (hotelling, bad): Name the labels" in str(found)
    assert "1 file where the labels hold no anomaly" in str(found)


def test_nothing_defined_is_said_so(tmp_path):
    make_plant(300, anomalies=()).to_csv(tmp_path / "quiet.csv", index=False)
    assert "No file has a defined VUS-PR" in str(benchmark(tmp_path, ["pca", "hotelling"]))


def test_it_resumes_and_runs_only_what_changed(folder):
    def run(executor, detector="hotelling", **settings):
        settings = {"window": 0, "output": folder / "results"} | settings
        return benchmark(folder, {"one": detector}, executor=executor, **settings), executor.jobs

    with pytest.raises(KeyboardInterrupt):
        run(Counting(most=4))
    with (folder / "results/finished-runs.jsonl").open("a") as journal:
        journal.write('\n{"cut sho')
    resumed, jobs = run(Counting())
    assert jobs == 2
    assert run(Counting())[1] == 0
    assert resumed.files.equals(benchmark(folder, {"one": "hotelling"}, window=0).files)
    make_plant(300, anomalies=["spike"]).to_csv(folder / "north/a.csv", index=False)
    assert run(Counting())[1] == 2
    assert run(Counting(), Hotelling(calibration="chi2"))[1] == 3
    assert run(Counting(), window=2)[1] == run(Counting(), resume=False)[1] == 6


def test_ranks_and_tests_agree_with_scipy():
    rng = np.random.default_rng(0)
    base = rng.random(15)
    figures = {
        "a": base + rng.normal(0.3, 0.01, 15),
        "b": base + rng.normal(0.28, 0.1, 15),
        "c": base,
        "chance": 0.1,
    }
    runs = pd.DataFrame(figures).rename_axis(index="file", columns="detector").stack()
    runs = runs.reset_index(name="auroc").assign(domain="d", status="ok", seconds=1.0)
    found = summarise(runs.assign(luck_p=0.001), "auroc", "name", "plain", "")
    raw = sorted(stats.wilcoxon(figures[x], figures[y]).pvalue for x, y in ("ab", "ac", "bc"))
    assert found.leaderboard["p_value"][1:3].tolist() == pytest.approx([raw[2], 3 * raw[0]])
    assert found.leaderboard.at["c", "mean_rank"] == 3
    assert found.friedman_p == pytest.approx(stats.friedmanchisquare(*map(figures.get, "abc"))[1])
    assert "cannot be told from" in found.verdict[0]


def test_estimators_are_named_as_validate_names_them(folder):
    runs = benchmark(folder, [Hotelling(), Hotelling()], window=0).runs
    assert set(runs["detector"]) == {"hotelling", "hotelling #2", "chance"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"detectors": "nope"}, "no detector 'nope'"),
        ({"detectors": []}, "at least one"),
        ({"detectors": {"chance": Hotelling()}}, "under the name 'chance'"),
        ({"metric": "mean_delay"}, "metric must be"),
        ({"metric": "vus_pr", "time": False}, "metric must be"),
        ({"training": "all"}, "training must be"),
        ({"label": "nope"}, "Every run failed"),
    ],
)
def test_mistakes_are_named(folder, settings, message):
    with pytest.raises(TocsinError, match=message):
        benchmark(folder, **settings)


def test_the_command(cli, folder, tmp_path):
    arguments = ["benchmark", folder, "--detector", "hotelling,pca", "--window", 4]
    run = cli(*arguments, "--json", "--report", "tocsin-results/board.html")
    written = pd.read_csv(tmp_path / "tocsin-results/leaderboard.csv")
    assert [row["detector"] for row in run.json["leaderboard"]] == written["detector"].tolist()
    assert "hotelling" in (tmp_path / "tocsin-results/board.html").read_text(encoding="utf-8")
    again = cli(*arguments)
    assert "Reusing 9 finished runs" in again.err
    assert "VUS-PR by domain" in again.out
    assert cli(*arguments, "-o", folder).code == 2
