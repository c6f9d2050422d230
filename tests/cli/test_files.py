"""Folders and patterns in, and outputs that keep what they were given."""

import datetime
import decimal
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tocsin
from tocsin.tables.io import _parquet

TABLE = pd.DataFrame(np.random.default_rng(0).normal(50, 2, (60, 2)).round(2), columns=["a", "b"])
QUICK = ("--detector", "hotelling")


@pytest.fixture
def model(cli):
    tocsin.fit(TABLE, detector="hotelling").save("model.tocsin")
    return "model.tocsin"


@pytest.fixture
def parts(cli):
    Path("parts").mkdir()
    for at, name in enumerate(["9.csv", "10.csv", "11.csv"]):
        TABLE[20 * at : 20 * at + 20].to_csv(f"parts/{name}", index=False)
    Path("parts/README.md").write_text("Three days.")
    Path("parts/_SUCCESS").touch()


@pytest.mark.parametrize("source", ["parts", "parts/*.csv"])
def test_every_command_reads_many_files_as_one_table(cli, parts, source):
    pd.testing.assert_frame_equal(tocsin.read(source), TABLE)
    assert cli("fit", source, *QUICK, "-o", "m.tocsin", "--json").json["rows"]["used"] == 60
    assert cli("inspect", source).code == 0
    assert cli("detect", source, *QUICK, "-o", "found.csv").code == 0
    assert cli("score", "m.tocsin", source, "-o", "one.csv").code == 0
    assert cli("score", "m.tocsin", source, "-o", "each").code == 0
    for output in ("found.csv", "one.csv", "each"):
        pd.testing.assert_frame_equal(tocsin.read(output)[["a", "b"]], TABLE)
    assert sorted(path.name for path in Path("each").iterdir()) == ["10.csv", "11.csv", "9.csv"]


def test_the_files_of_a_folder_must_be_one_table(cli, parts):
    TABLE.assign(c=1).to_csv("parts/12.csv", index=False)
    assert "Some files lack 'c'" in cli("inspect", "parts").err
    TABLE.add_prefix("other_").to_csv("parts/13.csv", index=False)
    run = cli("inspect", "parts")
    assert run.code == 2 and "13.csv" in run.err and "pattern" in run.err


def test_one_file_settles_the_order_of_dates_for_the_others(cli):
    for day in (12, 13):
        Path(f"{day}.csv").write_text(f"at,a\n{day}/01/2025 10:00,1\n{day}/01/2025 11:00,2\n")
    assert tocsin.read("*.csv")["at"][0] == "2025-01-12 10:00"


@pytest.mark.parametrize("source", ["in.parquet", "in.parquet/*/*/*.parquet"])
def test_partition_columns_are_kept(cli, source):
    fleet = pd.concat([TABLE.assign(site=site, year=2025) for site in ("a/b", "c")])
    fleet.to_parquet("in.parquet", partition_cols=["site", "year"], index=False)
    fitted = cli("fit", source, *QUICK, "--by", "site", "--ignore", "year", "-o", "m", "--json")
    assert fitted.json["n_machines"] == 2
    for output in ("each", "one.parquet"):
        assert cli("score", "m", source, "-o", output).code == 0
        scored = pd.read_parquet(output)
        assert scored[["site", "year"]].to_dict("list") == fleet[["site", "year"]].to_dict("list")


@pytest.mark.parametrize("command", ["score", "detect"])
def test_parquet_columns_keep_their_types_and_values(cli, model, monkeypatch, command):
    monkeypatch.setattr(_parquet, "_CHUNK_CELLS", 200)
    money = [decimal.Decimal(f"{value:.2f}") for value in TABLE["a"]]
    table = pa.table({
        "a": pa.array(money, pa.decimal128(18, 2)),
        "b": TABLE["b"].to_numpy(np.float32),
        "closed": pa.array([None] * 59 + [datetime.date(2025, 1, 1)]),
        "tags": pa.array([[("k", 1)]] * 60, pa.map_(pa.string(), pa.int64())),
        "opens": pa.array(range(60), pa.time64("ns")),
        "code": ["1,234"] * 59 + ["7"],
        "digits": ["12"] * 60,
        "level": pa.array(["x", "y"] * 30).dictionary_encode(),
        "key": [bytes([255, at]) for at in range(60)],
        "nothing": pa.nulls(60),
    })  # fmt: skip
    pq.write_table(table, "in.parquet")
    words = ["score", model] if command == "score" else ["detect", *QUICK, "--columns", "a,b"]
    for output in ("out.parquet", "out.csv", "out.jsonl"):
        assert cli(*words, "in.parquet", "-o", output).code == 0
    written = pq.read_table("out.parquet", columns=table.column_names)
    assert written.schema == pq.read_schema("in.parquet")
    assert written.drop("level").equals(pq.read_table("in.parquet").drop("level"))
    assert written["level"].to_pylist() == ["x", "y"] * 30


def test_nested_cells_are_written_whole(cli, model):
    cells = {"spectrum": list(range(1_024)), "about": {"unit": "g", "axes": [1, 2]}, "code": "12"}
    rows = [row | cells for row in TABLE[:3].to_dict("records")]
    pq.write_table(pa.Table.from_pylist(rows), "in.parquet")
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for source in ("in.parquet", "in.jsonl"):
        assert cli("score", model, source, "-o", "out.jsonl").code == 0
        last = json.loads(Path("out.jsonl").read_text().splitlines()[2])
        assert last.items() >= rows[2].items()
        assert cli("score", model, source, "-o", "out.csv").code == 0
        assert json.loads(pd.read_csv("out.csv")["spectrum"][2]) == cells["spectrum"]


def test_unused_text_is_copied_as_it_stands_and_stops_nothing(cli, model):
    unused = {"lot": "1,234", "share": "12%", "due": "31/01/25", "note": "x", "note ": "y"}
    TABLE.round().astype(int).assign(**unused).to_csv("in.csv", index=False)
    assert cli("score", model, "in.csv", "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv").iloc[0, 2:7].tolist() == list(unused.values())
    frame = pd.read_csv("in.csv").iloc[:, :5]
    assert len(tocsin.load(model).score(frame)) == 60
    assert len(tocsin.detect(frame, detector="hotelling", ignore=["lot", "due"])) == 60
    frame.to_csv("in.csv", index=False)
    assert cli("detect", "in.csv", *QUICK, "--columns", "a,b", "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv").iloc[0, 2:5].tolist() == list(unused.values())[:3]


def test_what_was_copied_stops_no_later_command(cli, model):
    data = TABLE.round().astype(int).assign(lot="1,234", label=[0] * 57 + [1] * 3)
    data.to_csv("in.csv", index=False)
    cli("score", model, "in.csv", "-o", "out.csv")
    assert cli("evaluate", "out.csv", "--label", "label").code == 0
    assert cli("inspect", "in.csv", "--ignore", "lot").code == 0
    assert cli("audit", "i*.csv", "--label", "label", "--ignore", "lot").code == 0
    assert tocsin.events(tocsin.load(model).score(data), data) is not None


def test_a_model_remembers_the_time_format(cli):
    times = pd.date_range("2025-01-06", periods=60, freq="h")
    TABLE.assign(at=times.strftime("%Y%m%d%H")).to_csv("digits.csv", index=False)
    TABLE.assign(at=times).to_csv("iso.csv", index=False)
    flags = ("--time", "at", "--time-format", "%Y%m%d%H", "--json")
    assert cli("fit", "digits.csv", *QUICK, *flags, "-o", "m").json["step_seconds"] == 3600
    for source in ("digits.csv", "iso.csv"):
        assert cli("score", "m", source, "-o", "out.csv").code == 0
        assert pd.to_datetime(pd.read_csv("out.csv")["at"]).tolist() == list(times)


def test_a_no_break_space_makes_no_new_level():
    data = TABLE.assign(site=["far east", "west"] * 30)
    model = tocsin.fit(data, detector="hotelling")
    copied = data.replace("far east", "far\u00a0east")
    assert model.score(copied)["score"].equals(model.score(data)["score"])


def test_no_output_replaces_an_input_a_recipe_or_another_output(cli, model, parts):
    Path("recipe.toml").write_text('name = "knn"\n')
    Path("out").mkdir()
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for words in (
        ["fit", "parts/9.csv", "--detector", "recipe.toml", "-o", "recipe.toml"],
        ["detect", "parts/*.csv", "-o", "parts/9.csv"],
        ["detect", "parts", "-o", "parts/new.csv"],
        ["score", model, "parts/*.csv", "-o", "parts"],
        ["score", model, "parts/*.csv", "-o", "out", "--events", "out/9.csv"],
        ["score", model, "parts/9.csv", "--state", model],
    ):
        run = cli(*words)
        assert run.code == 2 and "input" in run.err, words
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_quoted_pattern_is_not_expanded_on_windows(cli, monkeypatch):
    given = {}
    monkeypatch.setattr(
        "tocsin.cli._app.app", lambda **options: given.update(options) or sys.exit()
    )
    cli("--version")
    assert given["windows_expand_args"] is False
