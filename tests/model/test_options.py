"""Options are checked before there is any data."""

import inspect
from dataclasses import fields
from datetime import timedelta

import pytest

import tocsin
from tocsin.model.training import Options
from tocsin.tables.parsing import Span


@pytest.mark.parametrize(
    "wrong",
    [
        {"missing": "guess"},
        {"calibration": "none"},
        {"false_alarm_rate": 2},
        {"false_incidents": "often"},
        {"false_incidents": "1/week", "false_alarm_rate": 0.01},
        {"adapt": True, "relearn_after": "soon"},
        {"adapt": True, "time": False},
        {"detector": "nothing"},
        {"detector": "monitor", "time": False},
        {"direction": {"heat": "sideways"}},
        {"limits": {"heat": (9, 1)}},
        {"tolerance": {"heat": -1}},
        {"roles": {"heat": "sensor"}},
        {"timezone": "Mars/Olympus"},
    ],
    ids=str,
)
def test_a_wrong_option_is_refused(wrong):
    with pytest.raises(tocsin.TocsinError):
        Options(**wrong).check()


def test_every_keyword_of_fit_and_detect_reaches_the_options():
    options = {field.name: field.default for field in fields(Options)}
    handled_apart = {"data", "details", "select", "criterion", "n_columns"}
    for function in (tocsin.fit, tocsin.detect):
        keywords = inspect.signature(function).parameters
        assert set(keywords) - handled_apart <= set(options)
    assert set(options) <= set(inspect.signature(tocsin.fit).parameters)


@pytest.mark.parametrize(
    ("given", "span"),
    [
        (500, Span(500)),
        (" 500", Span(500)),
        ("0s", Span(0)),
        ("5m", Span(300, timed=True)),
        ("2w", Span(1_209_600, timed=True)),
        (timedelta(hours=1), Span(3_600, timed=True)),
    ],
)
def test_a_span_is_a_time_or_a_count_of_rows(given, span):
    assert Span.parse(given, "it") == span


@pytest.mark.parametrize("given", ["", "soon", -3, "-5m", 1.5, "0.5", True, None, "9" * 40])
def test_anything_else_is_no_span(given):
    with pytest.raises(tocsin.TocsinError, match="it must be a time"):
        Span.parse(given, "it")
