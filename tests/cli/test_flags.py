"""Python's messages name keywords, and the command line's name flags."""

import pandas as pd
import pytest

import tocsin
from tocsin.cli._flags import as_flags

FLAGS = {"--by", "--no-time", "--missing", "--role", "--decimal", "--adapt", "--time-format"}


@pytest.mark.parametrize(
    ("keyword", "flag"),
    [
        ("`by`", "--by"),
        ("`time=False`", "--no-time"),
        ("`adapt=True`", "--adapt"),
        ("`time_format`", "--time-format"),
        ('`missing="impute"`', "--missing impute"),
        ("`decimal=','`", "--decimal ','"),
        ("`roles={'zip': 'category'}`", "--role zip=category"),
        ("`history`", "`history`"),
    ],
)
def test_a_keyword_is_shown_as_a_flag_of_the_command(keyword, flag):
    assert as_flags(f"Give {keyword}.", FLAGS) == f"Give {flag}."


def test_one_mistake_is_worded_for_each_reader(cli):
    pd.DataFrame({"x": range(50)}).to_csv("rows.csv", index=False)
    assert "--anomaly-label needs --label" in cli("detect", "rows.csv", "--anomaly-label", "x").err
    with pytest.raises(tocsin.TocsinError, match="`anomaly_label` needs `label`"):
        tocsin.detect("rows.csv", anomaly_label="x")
