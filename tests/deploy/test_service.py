"""The routes, in this process."""

import json

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import tocsin
from tocsin._plain import plain
from tocsin.deploy.http import Access
from tocsin.deploy.http._routes import create_app
from tocsin.deploy.http._service import Service
from tocsin.deploy.http._settings import Limits
from tocsin.runtime import ReloadingModel, Streams

ODD = 'b "<script>\\'
ROW = {"a": 0.5, ODD: 0.1, "mode": "fast"}
JSON, CSV = {"content-type": "application/json"}, {"content-type": "text/csv"}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    numbers = {name: rng.normal(size=rows) for name in ("a", ODD)}
    return pd.DataFrame(numbers | {"mode": rng.choice(["fast", "slow"], rows)})


@pytest.fixture(scope="module")
def model():
    return tocsin.fit(table(1000, 0), detector="knn")


@pytest.fixture
def start(tmp_path):
    def start(model, token=None, state=None):
        model.save(tmp_path / "model.tocsin")
        served, limits = ReloadingModel(tmp_path / "model.tocsin", None), Limits(1000, 2**18, 2)
        app = create_app(
            Service(served, Streams(limits.max_streams, state), limits),
            Access("127.0.0.1", 0, token),
        )
        client = TestClient(app)
        client.served = served
        return client

    return start


def send(client, data, **address):
    return client.post("/score", json={"rows": plain(data), **address})


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(own.value for own in samples if labels.items() <= own.labels.items())


def test_json_and_csv_give_the_librarys_results(start, model):
    data, client = table(50, 1), start(model)
    data.loc[3, "a"], data.loc[4, "a"], data.loc[5] = 40.0, np.nan, None
    data["note"] = "kept out"
    expected = {"rows": plain(model.score(data))}
    assert expected["rows"][3]["alarm"] and expected["rows"][5]["status"] == "unscored"
    assert send(client, data).json() == expected
    assert client.post("/score", content=data.to_csv(index=False), headers=CSV).json() == expected
    assert send(client, data.astype({"a": "string"}).rename(columns=str.upper)).json() == expected
    assert send(client, data[:0]).json() == {"rows": []}


@pytest.mark.parametrize(
    ("row", "column"),
    [
        (ROW | {"a": "high"}, "a"),
        (ROW | {"a": float("inf")}, "a"),
        (ROW | {"a": 10**400}, "a"),
        (ROW | {"mode": ["fast"]}, "mode"),
        ({"a": 1, "mode": "fast"}, ODD),
        ([1, 2, 3], None),
    ],
)
def test_a_bad_row_is_named(start, model, row, column):
    body = json.dumps({"rows": [ROW, row]})
    response = start(model).post("/score", content=body, headers=JSON)
    assert response.status_code == 422
    assert (response.json()["row"], response.json()["column"]) == (2, column)
    assert response.json()["detail"].startswith("Row 2")


def test_bad_requests_are_refused_and_not_counted(start, model):
    client = start(model)
    for body, headers, status in [
        ("", JSON, 400),
        ('{"rows": [', JSON, 400),
        ('{"rows": [{"a": "\\ud800"}]}', JSON, 400),
        ("[" * 5000, JSON, 400),
        ("[]", JSON, 422),
        ('{"rows": [], "straem": "x"}', JSON, 422),
        ('{"rows": [], "sequence": 1}', JSON, 422),
        ('{"rows": []}', {"content-type": "text/plain"}, 415),
        (json.dumps({"rows": [ROW] * 1001}), JSON, 413),
        (" " * (2**18 + 1), JSON, 413),
        (iter([b" " * 2**17] * 3), JSON, 413),
        (table(1001, 1).to_csv(index=False), CSV, 413),
        (b"a,b\n\xff,1\n", CSV, 400),
        ("a,mode\n1,fast\n", CSV, 422),
        (table(3, 1).assign(a=[1, 2, "x"]).to_csv(index=False), CSV, 422),
    ]:
        response = client.post("/score", content=body, headers=headers)
        assert response.status_code == status, response.text
    assert (response.json()["row"], response.json()["column"]) == (3, "a")
    assert metric(client, "tocsin_rows_total") == 0
    assert metric(client, "tocsin_requests_total", code="413") == 4


def test_a_stream_is_unchanged_by_bad_and_repeated_requests(start, monitor, readings):
    client, data = start(monitor), readings[:300]
    first = send(client, data[:100], stream="s", sequence=0).json()
    second = send(client, data[100:200], stream="s", sequence=5).json()
    assert send(client, data[:100], stream="s", sequence=0).json() == first
    assert send(client, data[200:], stream="s", sequence=5).status_code == 409
    assert send(client, data[200:], stream="s", sequence=3).status_code == 409
    undated = data[200:].astype({"time": str})
    undated.loc[250, "time"] = "noonish"
    refusal = send(client, undated, stream="s", sequence=6).json()
    assert (refusal["row"], refusal["column"]) == (51, "time")
    text = data[200:].to_csv(index=False)
    third = client.post("/score?stream=s&sequence=6", content=text, headers=CSV).json()
    assert first["rows"] + second["rows"] + third["rows"] == plain(monitor.score(data))
    assert metric(client, "tocsin_rows_total") == 300
    assert metric(client, "tocsin_repeats_total") == 1


@pytest.mark.parametrize(
    ("stamp", "advice"), [(1e25, "seconds since 1970"), ("01/02/2025", "Send times")]
)
def test_a_doubtful_time_is_refused(start, monitor, readings, stamp, advice):
    response = send(start(monitor), readings[:1].assign(time=stamp))
    assert response.status_code == 422 and advice in response.json()["detail"]


def test_a_request_without_a_stream_has_no_history(start, monitor, readings):
    client = start(monitor)
    send(client, readings[:50])
    assert send(client, readings[50:60]).json()["rows"] == plain(monitor.score(readings[50:60]))


def test_streams_are_bounded_and_can_be_ended(start, model, tmp_path):
    client, row = start(model, state=tmp_path / "state"), table(1, 1)
    assert send(client, row.assign(a="x"), stream="refused").status_code == 422
    codes = [send(client, row, stream=name).status_code for name in ("line/1", "b", "c", "b")]
    assert codes == [200, 200, 429, 200]
    assert [client.delete("/streams/line/1").status_code for _ in range(2)] == [204, 404]
    assert len(list((tmp_path / "state").iterdir())) == 1
    assert send(client, row, stream="c").status_code == 200


def test_rows_that_cannot_be_saved_are_not_counted(start, monitor, readings, tmp_path):
    client = start(monitor, state=(state := tmp_path / "state"))
    send(client, readings[:50], stream="s")
    state.rename(tmp_path / "away")
    assert send(client, readings[50:99], stream="s").status_code == 503
    (tmp_path / "away").rename(state)
    expected = plain(monitor.score(readings[:99]))[50:]
    assert send(client, readings[50:99], stream="s").json()["rows"] == expected
    assert metric(client, "tocsin_recent_rows") == 99


def test_a_model_with_other_columns_starts_streams_again(start, monitor, readings, tmp_path):
    client = start(monitor)
    send(client, readings[:50], stream="s")
    narrow = tocsin.fit(readings[:600], by="pump", columns=["flow_m3_h", "pressure_bar"])
    narrow.save(tmp_path / "model.tocsin")
    client.served.refresh()
    answer = send(client, readings[50:60], stream="s").json()
    assert answer["rows"] == plain(narrow.score(readings[50:60]))
    assert "starts again" in answer["notices"][0]
    row = client.get("/openapi.json").json()["components"]["schemas"]["Row"]
    assert row["required"] == ["flow_m3_h", "pressure_bar", "pump"] and "time" in row["properties"]


def test_metrics_show_drift_and_keep_names_as_text(start, model):
    client, name = start(model), 'x"} 1 fake{a="'
    shifted = table(600, 2)
    shifted[ODD] += 1
    send(client, table(600, 1))
    send(client, shifted, stream=name)
    assert metric(client, "tocsin_drift", stream="", verdict="steady") == 1
    assert metric(client, "tocsin_drift", stream=name, verdict="stale") == 1
    assert metric(client, "tocsin_drift_column", stream=name, column=ODD) == 1
    assert metric(client, "fake") == 0


def test_a_token_guards_all_but_health(start, model):
    client = start(model, token="sesame")
    routes = [("POST", "/score"), ("GET", "/model"), ("GET", "/metrics"), ("GET", "/openapi.json")]
    for headers, status in [({}, 401), ({"authorization": "Bearer no"}, 401), (None, 200)]:
        headers = {"authorization": "Bearer sesame"} if headers is None else headers
        for method, path in routes:
            response = client.request(method, path, json={"rows": [ROW]}, headers=headers)
            assert response.status_code == status
    assert client.delete("/streams/s").status_code == 401
    assert client.get("/health").json() == {"status": "ok"}
    assert client.get("/docs").status_code == 404


def test_a_tables_date_is_used_if_it_is_sent(start):
    hours = np.random.default_rng(0).uniform(0, 1000, 300)
    dates = pd.Timestamp("2025-01-01", tz="Europe/Berlin") + pd.to_timedelta(hours, "h").round("s")
    model = tocsin.fit(data := table(300, 0).assign(sold=dates), detector="hotelling")
    client = start(model)
    for rows in (data[:5], data[:5].drop(columns="sold")):
        assert send(client, rows).json() == {"rows": plain(model.score(rows))}
    assert '"sold"' in client.get("/openapi.json").text


def test_a_time_may_be_sent_in_epoch_milliseconds(start, monitor, readings):
    data = readings[560:640]
    counted = data.assign(time=data["time"].dt.as_unit("ms").astype("int64"))
    assert send(start(monitor), counted).json() == {"rows": plain(monitor.score(data))}
