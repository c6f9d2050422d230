"""Machines that are named by several columns."""

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import tocsin
from tocsin.deploy.http import Access, Limits
from tocsin.deploy.http._routes import create_app
from tocsin.deploy.http._service import Service
from tocsin.runtime import ReloadingModel, Streams
from tocsin.tables.schema import machine_names

BY = ["method", "country"]


@pytest.fixture(scope="module")
def payments():
    """Each pair has a level of its own. One reading, in the last row, has another pair's."""
    rng, time = np.random.default_rng(0), pd.date_range("2025-01-01", periods=200, freq="min")
    levels = {("DE", "card"): 10, ("DE", "cash"): 50, ("FR", "card"): 50, ("FR", "cash"): 10}
    data = pd.concat(
        pd.DataFrame({"time": time, "country": c, "method": m, "paid": rng.normal(level, 1, 200)})
        for (c, m), level in levels.items()
    ).sort_values("time", kind="stable", ignore_index=True)
    data.loc[799, "paid"] = 50
    return data


@pytest.fixture(scope="module")
def model(payments):
    return tocsin.fit(payments[:600], by=BY, detector="hotelling")


def test_each_pair_has_its_own_model_which_survives_a_file(payments, model, tmp_path):
    model.save(tmp_path / "m.tocsin")
    loaded = tocsin.load(tmp_path / "m.tocsin")
    result = loaded.score(payments)
    assert loaded.summary["by"] == BY
    assert result["score"].idxmax() == 799
    assert result.attrs["summary"]["top_alarms"][0]["machine"] == "cash / FR"
    assert tocsin.events(result, payments).iloc[-1][BY].tolist() == ["cash", "FR"]
    assert model.stream().update(payments.iloc[799].to_dict())["alarm"].all()


def test_names_are_alike_only_if_their_parts_are():
    frame = pd.DataFrame(
        {"a": ["x / y", "x", "x /", "x", "7.0", "7"], "b": ["z", "y / z", "z", "/ z", "Q", " q"]}
    )
    assert list(machine_names(frame, ["a", "b"]).values()) == [
        '"x / y" / z', 'x / "y / z"', '"x /" / z', 'x / "/ z"', "7 / Q",
    ]  # fmt: skip


def test_the_service_needs_every_part_of_the_name(model, tmp_path):
    model.save(tmp_path / "m.tocsin")
    served = ReloadingModel(tmp_path / "m.tocsin", None)
    service = Service(served, Streams(2, None), Limits(1000, 2**18, 2))
    with TestClient(create_app(service, Access("127.0.0.1", 0, None))) as client:
        rows = [{"country": "FR", "method": method, "paid": 50} for method in ("card", "cash")]
        answer = client.post("/score", json={"rows": rows}).json()
        assert [row["alarm"] for row in answer["rows"]] == [False, True]
        refusal = client.post("/score", json={"rows": [{"method": "card", "paid": 50}]})
        assert refusal.json()["column"] == "country"


def test_the_commands_take_a_list(cli, payments):
    payments.assign(label=payments.index == 799).to_csv("p.csv", index=False)
    by, quick = ("--by", "method,country"), ("--detector", "hotelling")
    run = cli("detect", "p.csv", *by, *quick, "-o", "o.csv", "--report", "r.html", "--json")
    assert run.json["top_alarms"][0]["machine"] == "cash / FR"
    assert cli("validate", "p.csv", *by, *quick, "--folds", 2).code == 0
    assert cli("evaluate", "o.csv", *by).code == cli("inspect", "p.csv", *by).code == 0
