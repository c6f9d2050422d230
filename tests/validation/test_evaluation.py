import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_curve

import tocsin
from tocsin import TocsinError, evaluate, metrics


@pytest.fixture
def scored():
    """Events at rows 100 to 119 and 400 to 409."""
    labels = np.zeros(600, int)
    labels[100:120] = labels[400:410] = 1
    scores = np.random.default_rng(0).normal(size=600) + 2.5 * labels
    times = pd.date_range("2025-03-01", periods=600, freq="min")
    return pd.DataFrame({"time": times, "label": labels, "score": scores})


def test_each_figure_is_its_metric(scored):
    labels, scores = scored["label"], scored["score"]
    found = evaluate(scored, threshold=2, window=10, thresholds=250, delay=1)
    alarms = scores >= 2
    assert found["vus_pr"] == metrics.vus(labels, scores, 10, 250).pr
    assert found["range_auc_roc"] == metrics.range_auc(labels, scores, 10, 250).roc
    assert found["delay_f1"] == metrics.point_adjusted_f1(labels, alarms, delay=1)
    assert found["range_f1"] == metrics.range_f1(labels, alarms)
    assert found["false_alarm_rate"] == alarms[labels == 0].mean()
    assert not found.tuned
    assert "Window 10, 250 thresholds" in str(found)


def test_a_tuned_threshold_is_the_best_and_is_marked(scored):
    found = evaluate(scored, window=0)
    precision, recall, _ = precision_recall_curve(scored["label"], scored["score"])
    assert found["f1"] == pytest.approx((2 * precision * recall / (precision + recall)).max())
    assert found.table["tuned"][["f1", "auroc"]].tolist() == [True, False]
    assert "tuned on the labels" in str(found)


def test_flattered_chance_is_shown_beside_plain_f1():
    labels = np.zeros(5000, int)
    labels[1000:1400] = labels[3000:3400] = 1
    found = evaluate(label=labels, score=np.random.default_rng(0).random(5000), window=4)
    assert found["point_adjusted_f1"] > 0.9 > 0.3 > found["f1"]
    assert found.table.at["point_adjusted_f1", "chance"] > 0.9
    assert "Point adjustment flatters" in str(found)
    assert "no better than chance" in str(found)


def test_chance_is_seeded_and_raises_as_many_alarms(scored):
    first, again, other = (
        evaluate(scored, threshold=2, window=0, random_state=seed).table for seed in (0, 0, 1)
    )
    assert first.equals(again)
    assert not first["chance"].equals(other["chance"])
    assert first.at["auroc", "chance"] == pytest.approx(0.5, abs=0.04)
    share = (scored["score"] >= 2).mean()
    assert first.at["false_alarm_rate", "chance"] == pytest.approx(share, abs=0.003)


def test_one_class_is_undefined_with_its_reason():
    found = evaluate(label=np.zeros(50), score=np.arange(50))
    written = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert written["metrics"]["vus_pr"]["value"] is None
    assert written["metrics"]["vus_pr"]["undefined"] == "the labels hold no anomaly"


@pytest.mark.parametrize(
    "events",
    [
        [(100, 119), (400, 409)],
        [("2025-03-01 01:40", "2025-03-01 01:59"), ("2025-03-01 06:40", "2025-03-01 06:49")],
        [
            ("2025-03-01T02:40+01:00", "2025-03-01T02:59+01:00"),
            ("2025-03-01T06:40Z", "2025-03-01T06:49Z"),
        ],
    ],
)
def test_events_label_the_same_rows_as_a_column(scored, events):
    found = evaluate(scored.drop(columns="label"), true_events=events, window=0)
    assert found.labels.tolist() == scored["label"].eq(1).tolist()


def test_rows_are_judged_in_time_order(scored):
    expected = evaluate(scored, threshold=2, window=6).table
    shuffled = scored.sample(frac=1, random_state=0)
    assert evaluate(shuffled, time="time", threshold=2, window=6).table.equals(expected)
    assert evaluate(scored[::-1], threshold=2, window=6).table.equals(expected)


def test_machines_are_laid_end_to_end(scored):
    quiet = scored.assign(label=0, pump="b")
    both = pd.concat([scored.assign(pump="a"), quiet]).sort_values("time", kind="stable")
    assert evaluate(both, by="pump", window=0).to_dict()["events"] == 2


def test_unscored_rows_rank_last_and_unlabelled_ones_are_left_out():
    found = evaluate(label=[0, 0, 1, 1, np.nan], score=[1, 2, 3, np.nan, 9], time=False)
    assert found["auroc"] == 0.5
    assert "vus_pr" not in found.table.index
    assert found.notices == ("1 row with no score ranked last.", "1 row with no label left out.")


def test_a_result_brings_its_own_alarms(scored):
    result = tocsin.detect(scored[["score"]], detector="hotelling")
    found = evaluate(result, label=scored["label"], window=0)
    assert found.alarms.tolist() == result["alarm"].tolist()
    assert evaluate(result, label=scored["label"], window=0, threshold="best").tuned


def test_alarms_alone_and_inverted_scores(scored):
    assert evaluate(label=scored["label"], alarm=scored["label"], window=0)["range_f1"] == 1
    assert "negate" in str(evaluate(label=scored["label"], score=-scored["score"], window=0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": "nope"}, "no column 'nope'"),
        ({"score": [1, 2]}, "each row of the 600"),
        ({"score": "time"}, "row 1, which is not a number"),
        ({"score": "label", "label": "label"}, "both the labels and the scores"),
        ({"alarm": "score"}, "not 0/1"),
        ({"threshold": "high"}, "a number or 'best'"),
        ({"threshold": 1, "alarm": "label"}, "not both"),
        ({"label": "label", "true_events": [(1, 2)]}, "not both"),
        ({"true_events": [(5, 2)]}, "Event 1 needs"),
        ({"true_events": [(45717.5, 45717.6)]}, "neither a date nor a row"),
        ({"true_events": [5, 8]}, "must be a pair"),
        ({"window": 10**9}, "window must be"),
    ],
)
def test_mistakes_are_named(scored, settings, message):
    with pytest.raises(TocsinError, match=message):
        evaluate(scored, **settings)


def test_the_command(cli, scored, tmp_path):
    scored.to_csv("scored.csv", index=False, sep=";", decimal=",")
    (tmp_path / "events.csv").write_text("note,start,end\nleak,2025-03-01 01:40,2025-03-01 01:59\n")
    run = cli("evaluate", "scored.csv", "--label", "label", "--score", "score", "--json")
    expected = metrics.vus(scored["label"], scored["score"]).pr
    assert run.json["metrics"]["vus_pr"]["value"] == pytest.approx(expected)
    assert run.json["threshold_tuned_on_labels"]
    run = cli("evaluate", "scored.csv", "--true-events", "events.csv", "--report", "out.html")
    assert "20 anomalous in 1 event" in run.out
    assert "VUS-PR" in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert cli("evaluate", "scored.csv", "--score", "nope").code == 2


def test_accuracy_and_the_confusion_matrix_are_printed():
    found = tocsin.evaluate(label=[0, 0, 0, 1, 1], score=[1, 2, 7, 8, 3], threshold=5, time=False)
    assert (found["accuracy"], found.to_dict()["confusion"]) == (0.6, [[2, 1], [1, 1]])
    lines = [" ".join(line.split()) for line in str(found).splitlines()]
    assert {"Normal 2 1", "Anomalous 1 1"} <= set(lines)
    assert any(line.startswith("Accuracy 60.00%") for line in lines)


def test_events_and_the_clock_may_each_be_epoch_times(scored):
    counted = scored.assign(time=scored["time"].dt.as_unit("ms").astype("int64"))
    for data in (scored, counted):
        for times in (scored["time"], counted["time"]):
            events = [(times[100], times[119]), (times[400], times[409])]
            found = evaluate(data.drop(columns="label"), true_events=events, window=0)
            assert found.labels.tolist() == scored["label"].tolist()
