"""Rows that are unlike their own entity, and whether `tocsin.detect` finds them with no options.

    python benchmarks/panels.py DATA

DATA/panels holds tables with several rows for each person, firm or product. In one row of a
hundred, a value that is steady within an entity was replaced by that of another entity.
`error_in` names its column.
"""

import argparse
import logging
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score

import tocsin


def measure(path: Path) -> dict[str, float]:
    table = pd.read_parquet(path)
    columns = table.pop("error_in")
    result, planted = tocsin.detect(table), columns != ""
    first = result["reason"].str.partition(" = ")[0]
    return {
        "average precision": average_precision_score(planted, result["score"].fillna(-1e300)),
        "other rows alarmed, %": 100 * result["alarm"][~planted].mean(),
        "planted": planted.sum(),
        "alarmed": result["alarm"][planted].sum(),
        "named first": (first == columns)[planted].sum(),
    }


def panels(folder: Path) -> None:
    table = pd.DataFrame({path.stem: measure(path) for path in sorted(folder.glob("*.parquet"))}).T
    print(table.round(3).to_string())
    print(
        f"Average precision {table['average precision'].mean():.3f}. "
        f"{table['alarmed'].sum() / table['planted'].sum():.0%} of the planted rows alarm, and "
        f"{table['named first'].sum() / table['alarmed'].sum():.0%} of those name their column "
        f"first. At most {table['other rows alarmed, %'].max():.2f}% of a table's other rows alarm."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    logging.getLogger("tocsin").setLevel(logging.ERROR)
    panels(parser.parse_args().data / "panels")
