"""The keys that each command prints with `--json`, and the columns of the files it writes."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import pandas as pd

from tocsin.cli._app import app
from tocsin.datasets import make_plant, make_production_line, make_seasonal

_PLAIN = "--label label --detector hotelling"
_RUNS = {
    "fit table": f"fit line.csv -o line.tocsin {_PLAIN} --select forward --n-columns 2",
    "score table": "score line.tocsin line.csv --label label -o out.csv",
    "recalibrate": "recalibrate line.tocsin line.csv --label label -o new.tocsin",
    "detect table": f"detect line.csv {_PLAIN} -o out.csv",
    "fit fleet": f"fit fleet.csv -o fleet.tocsin --by pump {_PLAIN}",
    "score fleet": "score fleet.tocsin fleet.csv --events out.csv",
    "score parts": "score fleet.tocsin fle*.csv",
    "detect fleet": f"detect fleet.csv --by pump {_PLAIN}",
    "inspect": "inspect line.csv --label label",
    "validate": "validate line.csv --label label --detector hotelling,pca --require f1>=0",
    "evaluate": "evaluate series/a.csv --label label --score value",
    "audit": "audit series/a.csv --label label",
    "benchmark": "benchmark series --label label --detector hotelling,pca",
}


def json_facts():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_data()
        for name, command in _RUNS.items():
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                app([*command.split(), "--json"], standalone_mode=False)
            yield from (f"json {name}: {path}" for path in _paths(json.loads(printed.getvalue())))
            if "out.csv" in command:
                yield f"columns {name}: {', '.join(pd.read_csv('out.csv'))}"


def _write_data():
    make_production_line()[0].to_csv("line.csv", index=False)
    fleet = pd.concat(make_plant(1200, seed=seed).assign(pump=f"p{seed}") for seed in (1, 2))
    fleet.iloc[::300, 1] *= 3
    fleet.to_csv("fleet.csv", index=False)
    Path("series").mkdir()
    for seed, name in enumerate("ab"):
        make_seasonal(1500, seed=seed).to_csv(f"series/{name}.csv", index=False)


def _paths(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _paths(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, f"{path}[]")
