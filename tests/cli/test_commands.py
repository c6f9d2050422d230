"""`detect`, `fit` and `score`, as a user runs them."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.cli._app import app
from tocsin.tables.io import _delimited

QUICK = ("--detector", "hotelling")
RESULT = ["score", "p_value", "alarm", "status", "reason"]


def test_detect_finds_a_broken_relation_and_labels_only_judge_it(cli, table):
    table = table.assign(label="normal")
    table.loc[7] = [1.5, -1.5, "anomaly"]
    table.to_csv("with.csv", index=False)
    table.drop(columns="label").to_csv("without.csv", index=False)
    run = cli("detect", "with.csv", "--label", "label", "-o", "a.csv", "--json", *QUICK)
    cli("detect", "without.csv", "-o", "b.csv", *QUICK)
    assert run.json["top_alarms"][0]["row"] == 8
    assert list(pd.read_csv("a.csv")) == ["a", "b", "label", *RESULT]
    pd.testing.assert_frame_equal(pd.read_csv("a.csv")[RESULT], pd.read_csv("b.csv")[RESULT])


def test_fit_and_score_agree_with_the_library(cli, data, table, saved_model):
    assert cli("fit", data, "-o", "new.tocsin", *QUICK).code == 0
    assert cli("score", "new.tocsin", data, "-o", "out.parquet", "--json").json["rows"] == 300
    expected = tocsin.load(saved_model).score(table)["score"]
    np.testing.assert_allclose(pd.read_parquet("out.parquet")["score"], expected)


def test_a_rate_may_be_a_percentage(cli, data):
    runs = [cli("detect", data, "--false-alarm-rate", rate, *QUICK) for rate in ("5%", "0.05")]
    assert runs[0].out == runs[1].out
    assert "5%, estimated" in runs[0].out


def test_a_pipe_carries_data_and_nothing_else(cli, data, saved_model, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data.read_bytes())))
    run = cli("score", saved_model, "-", "-o", "-")
    assert pd.read_csv(io.StringIO(run.out)).shape == (300, 7)
    assert "of 300 rows" in run.err


def test_an_input_column_called_score_is_kept(cli, table, saved_model):
    table.assign(score="mine").to_csv("in.csv", index=False)
    cli("score", saved_model, "in.csv", "-o", "out.csv")
    assert set(pd.read_csv("out.csv")["input_score"]) == {"mine"}


def test_reading_flags_reach_the_reader(cli, table):
    text = table.rename(columns={"a": "é"}).to_csv(index=False, sep=":", decimal=",")
    Path("in.txt").write_text(text, encoding="cp1252")
    flags = ("--encoding", "cp1252", "--separator", ":", "--decimal", ",", "--header-row", 1)
    assert cli("fit", "in.txt", "-o", "m.tocsin", *flags, *QUICK).code == 0
    assert tocsin.load("m.tocsin").columns == ["é", "b"]


def test_chunks_score_like_the_whole_however_later_ones_look(cli, table, monkeypatch):
    frame = table.assign(
        at=pd.date_range("2025-01-13", periods=300, freq="h").strftime("%d/%m/%Y %H:%M"),
        unit=["1.0", "2.0"] * 150,
        kind=["1.0", "x", "y"] * 100,
    )
    frame.to_csv("train.csv", index=False)
    cli("fit", "train.csv", "-o", "m.tocsin", "--by", "unit", *QUICK)
    later = frame.astype({"a": str})
    later.loc[:119, "a"] = "1"
    later.loc[120:169, "a"] = "offline"
    later.loc[170:, "a"] = later.loc[170:, "a"].str.replace(".", ",")
    later.loc[200:230, "at"] = "?"
    later.loc[150:, "kind"] = "1.0"
    later.to_csv("later.csv", index=False, sep=";")
    cli("score", "m.tocsin", "later.csv", "-o", "whole.csv")
    monkeypatch.setattr(_delimited, "_BLOCK_BYTES", 900)
    cli("score", "m.tocsin", "later.csv", "-o", "chunked.csv")
    chunked = pd.read_csv("chunked.csv")
    pd.testing.assert_frame_equal(chunked, pd.read_csv("whole.csv"))
    assert chunked["status"].value_counts().to_dict() == {"ok": 250, "partial": 50}
    np.testing.assert_allclose(
        chunked["score"], tocsin.load("m.tocsin").score("later.csv")["score"]
    )


def test_a_totals_row_is_not_the_top_anomaly(cli, table):
    text = (table + 10).to_csv() + f"Total,{(table + 10)['a'].sum()},{(table + 10)['b'].sum()}\n"
    Path("in.csv").write_text(text)
    assert cli("detect", "in.csv", "--json", *QUICK).json["rows"] == 300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect absent.csv", "absent.csv"),
        ("detect absent/*.csv", "No file matches"),
        ("detect data.csv --label c", "no column 'c'"),
        ("detect data.csv --ignore a,b", "No column is left"),
        ("detect data.csv --detector nope", "hotelling"),
        ("detect data.csv --false-alarm-rate 5", "5"),
        ("detect data.csv --false-alarm-rate low", "0.01 or 1%"),
        ("detect data.csv --missing guess", "impute"),
        ("detect data.csv --calibration guess", "held_out"),
        ("detect data.csv --seed -1", "random_state"),
        ("detect data.csv --time a --no-time", "only one"),
        ("detect data.csv --separator ab", "--separator"),
        ("detect data.csv --header-row 999", "--header-row"),
        ("detect data.csv --quiet-period soon --detector hotelling --events e.csv", "soon"),
        ("detect data.csv --bogus", "--bogus"),
        ("detect data.csv -o data.csv", "already an input"),
        ("detect data.csv -o - --events -", "Only one output"),
        ("detect data.csv -o absent/out.csv", "folder"),
        ("detect data.csv -o out.xls", ".parquet"),
        ("fit data.csv", "--output"),
        ("score data.csv data.csv -o out.csv", "data.csv"),
        ("score absent.tocsin data.csv", "absent.tocsin"),
    ],
)
def test_a_mistake_exits_with_2_and_changes_nothing(cli, data, arguments, message):
    before = data.read_bytes()
    run = cli(*arguments.split())
    assert (run.code, run.out) == (2, "")
    assert message in run.err
    assert {path: path.read_bytes() for path in data.parent.iterdir()} == {data: before}


def test_a_cell_cannot_steer_the_terminal(cli, table):
    table.rename(columns={"a": "\x1b[2Ja"}).assign(b=[99, *table["b"][1:]]).to_csv("in.csv")
    run = cli("detect", "in.csv", *QUICK)
    assert run.code == 0
    assert "\x1b" not in run.out + run.err


@pytest.mark.parametrize("command", [own.name for own in app.registered_commands])
def test_every_command_has_help_with_an_example(cli, command):
    run = cli(command, "--help")
    assert run.code == 0
    assert command == "demo" or f"Example: tocsin {command}" in " ".join(run.out.split())


def test_a_role_overrules_the_guess(cli, table):
    table.assign(row=range(300)).to_csv("in.csv", index=False)
    role = ("--role", "row=number", "--role", "b=id", "--json")
    assert cli("fit", "in.csv", "-o", "m.tocsin", *role, *QUICK).json["columns"] == ["a", "row"]
    assert cli("detect", "in.csv", *role, *QUICK).json["model"]["columns"] == ["a", "row"]
    assert cli("inspect", "in.csv", *role).json["columns"]["b"]["role"] == "ID"
    assert "'b'" in cli("validate", "in.csv", "--folds", 2, *role, *QUICK).err
    assert "COL=ROLE" in cli("detect", "in.csv", "--role", "row").err
