import base64
import html
import json
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import tocsin
from tocsin.model import fitted_of
from tocsin.model.summary import RunSummary, Stretch
from tocsin.report import figures, write_report
from tocsin.report.pages import model_page
from tocsin.report.pages._recording import Recording
from tocsin.report.pages._run import run_page


def part(path, name):
    page = Path(path).read_text(encoding="utf-8")
    return re.search(rf'<section id="{name}".*?</section>', page, re.S)[0]


def words(path, name="verdict"):
    return " ".join(html.unescape(re.sub("<.*?>", " ", part(path, name))).split())


def drawn(path, name="timeline"):
    return json.loads(re.search('json">(.*?)</script>', part(path, name), re.S)[1])


def numbers(packed):
    return np.frombuffer(base64.b64decode(packed["bdata"]), packed["dtype"])


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="module")
def noise():
    rng = np.random.default_rng(0)
    history, new = (pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"]) for n in (5000, 999))
    return tocsin.fit(history, detector="hotelling"), new


def test_the_verdict_tells_normal_running_from_a_fault(noise, page):
    model, new = noise
    for shifted, shift, headline in (
        (0, 0, "no more than normal running gives"),
        (1, 30, "at least one is far outside normal running"),
        (60, 4, "more than false alarms can explain"),
    ):
        data = new.assign(b=new["b"] + shift * (new.index < shifted))
        write_report(model.score(data), page, data=data)
        assert headline in words(page)
        assert "cannot say which alarms are real" in words(page)
    assert re.search(r"The strongest was at row \d+: b = ", words(page))


def test_the_verdict_owns_up_to_a_broken_promise_and_unscored_rows(noise, page):
    model, new = noise
    data = (2 * new).assign(label=0)
    data.loc[:4, ["a", "b"]] = np.nan
    result = model.score(data)
    write_report(result, page, data=data, label="label")
    assert f"Here {result['alarm'].sum()} of 999 rows labelled normal alarmed" in words(page)
    assert "more than promised" in words(page)
    assert "5 rows could not be scored" in words(page)


def test_a_dead_sensor_is_no_all_clear(noise, page):
    model, new = noise
    data = new.assign(a=new["a"].where(new.index < 600))
    write_report(model.score(data), page, data=data)
    assert "Something broke in the latest rows: a has been missing" in words(page)
    assert 'id="verdict" class="warn"' in part(page, "verdict")


def test_a_series_shows_the_events_that_the_library_finds(plant, page):
    model, _, today = plant
    result = model.score(today)
    events = tocsin.events(result, today, quiet_period="2h")
    write_report(result, page, data=today, label="label", quiet_period="2h")
    assert words(page).startswith(f"{len(events)} events in 600 rows")
    assert "It caught 2 of 2 labelled faults" in words(page)
    for event in events.itertuples():
        assert f"{event.start:%Y-%m-%d %H:%M} {event.end:%Y-%m-%d %H:%M}" in words(page, "events")
        assert event.reason in words(page, "events")


def test_curves_have_the_areas_that_scikit_learn_gives(line):
    model, _, test = line
    result = model.score(test)
    charts = figures(result, data=test, label="label", model=model)
    roc, pr = charts["roc"].data[0], charts["precision_recall"].data[0]
    labels = test["label"] == "anomaly"
    area = roc_auc_score(labels, result["score"])
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(area, abs=1e-3)
    assert np.diff(pr.x) @ pr.y[1:] == pytest.approx(
        average_precision_score(labels, result["score"])
    )
    assert charts["members"].data[0].x[0] == pytest.approx(area)
    assert len(charts["members"].data[0].x) == 3


def test_missing_values_and_vif_are_those_of_the_data(line):
    model, train, _ = line
    charts, columns = figures(model, data=train), train[model.columns]
    shares = columns.isna().mean()
    assert charts["missing"].data[0].x == pytest.approx(sorted(shares[shares > 0], reverse=True))
    factors = sorted(tocsin.validation.vif(columns), reverse=True)
    assert charts["vif"].data[0].x == pytest.approx(factors)


def test_chunks_make_no_difference_to_the_report(plant):
    model, _, today = plant
    result, pages = model.score(today), []
    for size in (600, 37):
        recording = Recording(fitted_of(model).summary, label="label")
        for start in range(0, 600, size):
            rows = today[start : start + size]
            recording.add(rows, result[start : start + size], {})
        pages.append(run_page(recording, RunSummary.from_dict(result.attrs["summary"])))
    whole, chunked = pages
    assert (whole.found, whole.trust) == (chunked.found, chunked.trust)
    for name, figure in whole.figures.items():
        assert figure.to_json() == chunked.figures[name].to_json(), name


def test_a_million_rows_keep_every_peak_in_under_10_mb_and_little_memory(page):
    rng, names = np.random.default_rng(0), list("abcdefgh")

    def rows(start, count):
        times = pd.to_datetime(1.7e12 + 250 * np.arange(start, start + count), unit="ms")
        frame = pd.DataFrame(rng.normal(size=(count, 8)), columns=names)
        return frame.assign(time=times, label=rng.random(count) < 0.002)

    model = tocsin.fit(rows(0, 2000), label="label", detector="hotelling")
    recording, peaks, alarms, held = Recording(fitted_of(model).summary, label="label"), {}, 0, []
    for start in range(0, 1_048_576, 65_536):
        chunk, at = rows(start, 65_536), int(rng.integers(65_536))
        chunk.loc[at, "c"] = peak = (-1) ** len(peaks) * (50.0 + len(peaks))
        peaks[chunk["time"][at]] = peak
        result = model.score(chunk)
        values = chunk[names].to_numpy()
        recording.add(chunk, result, {}, np.stack([values - 1, values + 1]))
        held.append(len(pickle.dumps(recording)))
        alarms += result["alarm"].sum()
    summary = result.attrs["summary"] | {"rows": 1_048_576, "alarms": alarms}
    run_page(recording, RunSummary.from_dict(summary)).write(page, None)

    assert page.stat().st_size < 10_000_000
    assert held[-1] < 1.5 * held[1]
    lane = drawn(page)["data"][1 + names.index("c")]
    shown = dict(zip(pd.to_datetime(lane["x"]), numbers(lane["y"]), strict=True))
    assert peaks.items() <= shown.items()


def test_rows_are_drawn_in_time_order_and_an_outage_stays_empty(plant):
    _, history, _ = plant
    data = pd.concat([history[:300], history[500:800]]).iloc[::-1]
    lane = figures(tocsin.detect(data, detector="hotelling"), data=data)["timeline"].data[0]
    assert list(lane.x) == sorted(lane.x)
    assert np.flatnonzero(np.isnan(lane.y)).tolist() == [300]


def test_machines_are_kept_apart_and_the_worst_comes_first(plant, page):
    _, history, today = plant
    both = pd.concat([history.assign(pump="North"), history.assign(pump="South")])
    model = tocsin.fit(both, by="pump", detector="hotelling")
    data = pd.concat([history[:600].assign(pump="North", label=0), today.assign(pump="South")])
    write_report(model.score(data), page, data=data, label="label")
    assert re.findall('<section id="(\\w+)"', page.read_text())[1:3] == ["machines", "overview"]
    assert "What happened: South" in words(page, "timeline")
    assert "threshold " in part(page, "timeline_2")
    assert "of 2 labelled faults" in words(page)
    write_report(model, page, data=both)
    assert "The history: South" in words(page, "timeline_2")


def test_a_model_that_floods_has_failed_whatever_it_caught(plant, page):
    _, history, today = plant
    model = tocsin.fit(history, detector="hotelling")
    data = today.assign(pressure_bar=today["pressure_bar"] + 5 * (today.index >= 20))
    write_report(model.score(data), page, data=data, label="label", quiet_period="1h")
    assert re.match(r"The model failed: 9\d% of normal rows alarmed", words(page))
    assert "caught" not in words(page) and "`adapt=True`" in words(page)
    write_report(model.score(data), page, data=data)
    assert f"of rows have alarmed since {data['time'][20]:%Y-%m-%d %H:%M}" in words(page)[:60]


def test_the_band_is_the_range_that_details_give(plant):
    _, history, today = plant
    model = tocsin.fit(history, columns=["pressure_bar"])
    result = model.score(today, details=True)
    quiet = result[~result["alarm"] & (result["status"] == "ok")]
    for keywords in ({"model": model}, {}):
        lines = figures(result, data=today, **keywords)["timeline"].data
        (band,) = (own for own in lines if own.name == "Expected")
        edges = pd.Series(band.y, pd.to_datetime(band.x)).groupby(level=0).agg(["min", "max"])
        assert edges.loc[today["time"][quiet.index]].to_numpy() == pytest.approx(
            quiet[["low", "high"]].to_numpy()
        )


def test_a_model_shows_what_was_set_and_the_smallest_step(plant, page):
    known = {"limits": {"pressure_bar": (None, 99)}, "direction": {"pressure_bar": "up"}}
    model = tocsin.fit(plant[1], columns=["pressure_bar"], **known)
    write_report(model, page)
    step = model.summary["sensitivity"]["pressure_bar"]["step"]
    assert f"pressure_bar {step:.2g} " in words(page, "sensors")
    assert "only on the way up; allowed up to 99" in words(page, "sensors")


def test_a_change_taken_as_normal_and_an_excluded_period_are_marked(page):
    time = pd.date_range("2025-01-01", periods=900, freq="h")
    data = pd.DataFrame({"time": time, "heat": np.random.default_rng(0).normal(size=900)})
    data.loc[500:, "heat"] += 20
    model = tocsin.fit(data[:400], exclude=[("2025-01-18 06:00", "2025-01-18 12:00")])
    result = model.score(data[400:])
    write_report(result, page, data=data[400:], model=model)
    assert "M2025-01-18_06:00:00" in part(page, "timeline")
    changes = result.attrs["summary"]["new_normals"]
    marks = [note["x"] for note in drawn(page)["layout"]["annotations"] if "hovertext" in note]
    assert list(map(pd.Timestamp, marks)) == [pd.Timestamp(own["time"]) for own in changes] != []
    assert all(own["time"][:16] in words(page, "new_normals") for own in changes)


def test_a_result_alone_still_gives_a_page(plant):
    model, _, today = plant
    assert set(figures(model.score(today))) == {"timeline", "columns", "false_alarms"}


def test_categories_and_a_rule_with_no_promise(noise, page):
    data = noise[1].assign(shift=np.resize(["day", "night", None], 999))
    model = tocsin.fit(data, detector="hotelling", calibration="sigma")
    for subject in (model, model.score(data)):
        write_report(subject, page, data=data)
        assert "promises no false-alarm rate" in words(page)
        assert numbers(drawn(page, "missing")["data"][0]["x"]) == pytest.approx([1 / 3])


@pytest.mark.parametrize("count", [0, 1, 20])
def test_rows_that_cannot_be_scored(plant, page, count):
    model, _, today = plant
    data = today[:count].assign(**dict.fromkeys(model.columns, np.nan))
    write_report(model.score(data), page, data=data, label="label")
    assert words(page).startswith("Nothing could be scored")


def test_mistakes_are_refused_and_leave_the_old_page(line, page):
    model, train, test = line
    result = model.score(test)
    page.write_text("old")
    for subject, keywords, message in (
        (test, {}, "This DataFrame is none of those"),
        (result[:10], {}, "10 rows of the 510"),
        (result, {"data": train}, "The data has 1,020 rows"),
        (result, {"data": test.drop(columns="temp2")}, "no column 'temp2'"),
        (result, {"label": "label"}, "Pass the data too"),
        (model, {"label": "label"}, "only for a result"),
    ):
        with pytest.raises(tocsin.TocsinError, match=message):
            write_report(subject, page, **keywords)
    assert [own.read_text() for own in page.parent.iterdir()] == ["old"]


def test_the_score_command_reports_as_the_library_does(plant, cli):
    model, _, today = plant
    model.save("plant.tocsin")
    today.to_csv("today.csv", index=False)
    options = ("--label", "label", "--quiet-period", "2h", "--report", "command.html")
    assert cli("score", "plant.tocsin", "today.csv", *options).code == 0
    keywords = {"data": "today.csv", "label": "label", "quiet_period": "2h"}
    write_report(model.score(today), "own.html", **keywords)
    for name in ("verdict", "events"):
        assert words("command.html", name) == words("own.html", name)
    assert drawn("command.html")["data"][1] == drawn("own.html")["data"][1]
    assert cli("score", "plant.tocsin", "today.csv", "--report", "-").code == 2


def test_a_failed_requirement_and_a_useless_score_lead_their_pages(line, cli):
    _, train, _ = line
    train.assign(score=-train["temp2"]).to_csv("line.csv", index=False)
    gate = ("--detector", "hotelling", "--ignore", "score", "--require", "f1>=0.99")
    assert cli("validate", "line.csv", "--label", "label", *gate, "--report", "v.html").code == 1
    assert words("v.html").startswith("hotelling fails 1 of 1 requirement")
    judged = ("--label", "label", "--score", "score", "--report", "e.html")
    assert cli("evaluate", "line.csv", *judged).code == 0
    assert "no better than chance" in words("e.html")


def test_a_fleet_leads_with_the_worst_fault_and_the_silent_not_with_the_noisiest(fleet, page):
    result, data = fleet
    write_report(result, page, data=data)
    assert re.findall(r"pump-(\d+)", words(page, "machines"))[:4] == ["7", "3", "5", "1"]
    assert words(page).startswith("A limit was broken on 1 of 12 machines")
    assert "pump-7 " in words(page, "timeline") and "up to 207" in part(page, "timeline")
    assert "pump-5 sent nothing." in words(page) and 'id="timeline_4"' not in page.read_text()
    # Each time reads as the data has it, on either side of the change of clocks.
    assert "2025-03-28 02:00 UTC+01:00" in words(page)
    assert "pump-3 sent nothing after 2025-04-03 08:00 UTC+02:00" in words(page)


def test_silence_is_no_all_clear_but_an_earlier_recording_is_not_silent(page):
    def rows(pump, start, count):
        time = pd.date_range(start, periods=count, freq="h")
        return pd.DataFrame({"time": time, "pump": pump, "heat": np.sin(np.arange(count))})

    history = pd.concat([rows(pump, "2025-01-01", 200) for pump in "ab"])
    model = tocsin.fit(history, by="pump", detector="hotelling", calibration="chi2")
    for start, headline in (("2025-03-01", ", but 1 machine fell silent"), ("2025-04-01", " What")):
        data = pd.concat([rows("a", "2025-03-01", 50), rows("b", start, 100)])
        write_report(model.score(data), page, data=data)
        assert words(page).startswith(f"No alarm in 150 rows{headline}")


def test_a_ledger_shows_each_row_with_its_id_its_line_and_its_wrong_cell(noise, page, tmp_path):
    data = noise[1].round(2).assign(order_id=[f"A-{n}" for n in range(999)], note="<i>x</i>")
    data.loc[963, "b"] = 4800
    (path := tmp_path / "ledger.csv").write_text("Orders\n\n" + data.to_csv(index=False))
    write_report(tocsin.detect(path, detector="hotelling"), page, data=path)
    assert "The strongest was at order_id A-963, line 967: b = 4800" in words(page)
    first = part(page, "alarms").split("</tr>")[1:3]
    assert ">A-963<" in first[0] and ">967<" in first[0]
    assert re.findall("<mark>(.*?)<", first[1]) == ["4800.0"] and "&lt;i&gt;x" in first[1]


def test_show_goes_to_a_chart_that_has_the_blamed_column(page):
    rng, names = np.random.default_rng(0), [f"zone_{n:02}" for n in range(20)]
    data = pd.DataFrame(rng.normal(size=(900, 20)), columns=names)
    data["time"] = pd.date_range("2025-01-01", periods=900, freq="h")
    model = tocsin.fit(data[:600], detector="hotelling")
    for n in range(14):
        data.iloc[610 + 20 * n, 19 - n] += 40
    write_report(model.score(data[600:]), page, data=data[600:])
    pairs = re.findall(r'">(zone_\d+) = .*?data-zoom=\'\["(\w+)', part(page, "events"), re.S)
    assert len({column for column, _ in pairs}) >= 14
    assert all(column in part(page, chart) for column, chart in pairs)


def test_evaluate_draws_rows_at_their_own_numbers_and_machines_apart():
    data = pd.DataFrame({"pump": list("ab") * 50, "score": np.arange(100.0), "label": 0.0})
    data.loc[:19, "label"], data.loc[[90, 92, 51], "label"] = np.nan, 1
    charts = figures(tocsin.validation.evaluate(data, label="label", by="pump", window=0))
    for name, first in (("timeline", 21), ("timeline_2", 22)):
        (line,) = (trace for trace in charts[name].data if trace.name == "Score")
        assert list(line.x) == list(range(first, 101, 2))


def test_a_lead_that_luck_explains_is_no_win(cli):
    Path("data").mkdir()
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    data["label"] = (rng.random(600) < 0.05).astype(int)
    data["a"] += 0.3 * np.sign(data["a"]) * data["label"]
    data.to_csv("data/noise.csv", index=False)
    Path("data/broken.csv").write_text("a,b\n1,2\n")
    quick = ("--detector", "hotelling", "--no-time", "--report", "r.html")
    assert "Luck could explain" in cli("benchmark", "data", *quick).out
    assert words("r.html").startswith("No detector clearly beats chance on 1 file")
    assert "1 detector " in words("r.html") and "1 run failed" in words("r.html")
    run = cli("validate", "data/noise.csv", "--label", "label", "--metric", "auroc", *quick)
    assert "Luck could explain" in run.out and 'class="bad"' in part("r.html", "verdict")[:40]


def test_a_group_is_no_silent_machine_but_a_newcomer_that_stops_is():
    def rows(pump, count):
        time = pd.date_range("2025-01-01", periods=count, freq="h")
        return pd.DataFrame({"time": time, "pump": pump, "site": "n", "heat": np.sin(range(count))})

    history = pd.concat([rows("a", 200), rows("b", 200)])
    model = tocsin.fit(history, by="pump", group="site", detector="hotelling")
    summary = model.score(pd.concat([history, rows("New", 50)])).attrs["summary"]
    assert summary["silent"] == [{"machine": "New", "last": "2025-01-03 01:00:00"}]


def test_changed_rows_and_what_a_fit_set_aside_are_drawn_and_told(plant, page):
    model, history, _ = plant
    result = model.score(history)
    result["alarm"], result.attrs["summary"]["alarms"], result.attrs["blamed"] = False, 0, ()
    result.loc[1000:, "status"] = "changed"
    write_report(result, page, data=history)
    assert words(page).startswith("No alarm in 1,200 rows, but a change has not gone back")
    assert 'class="warn"' in part(page, "verdict")[:40] and "Changed, " in part(page, "timeline")

    fitted, times = fitted_of(model), history["time"].astype(str)
    stretch = Stretch(101, 150, times[100], times[149], "pressure_bar")
    summary = replace(fitted.summary, set_aside=[stretch])
    model_page(replace(fitted, summary=summary), history).write(page, None)
    assert f"pressure_bar {times[100]} {times[149]} 50" in words(page, "set_aside")
    (shape,) = drawn(page)["layout"]["shapes"]
    assert all(times[at].replace(" ", "_") in shape["path"] for at in (100, 149))
