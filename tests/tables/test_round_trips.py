"""Random tables, saved by other libraries in each format and notation, read back the same."""

import numpy as np
import pandas as pd
import pytest

import tocsin
from tocsin.tables.io import ReadOptions, read_whole, write_table
from tocsin.tables.parsing import Wanted, read_clock

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
NUMBERS = {
    "plain": "{:.2f}".format,
    "exponent": "{:.12e}".format,
    "decimal comma": lambda x: f"{x:.2f}".replace(".", ","),
    "thousands comma": "{:,.2f}".format,
    "thousands point": lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")),
    "thousands space": lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","),
    "accounts": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "full width": lambda x: f"{x:,.2f}".translate(FULL_WIDTH),
}
TIMES = [
    "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d-%b-%y %H:%M:%S",
    "%d.%m.%Y %H.%M.%S", "%b %d, %Y %H:%M:%S", "%Y年%m月%d日 %H:%M:%S", "%Y%m%dT%H%M%SZ",
]  # fmt: skip
SAVERS = {
    "a.csv": lambda table, path: table.to_csv(path, index=False),
    "a.txt": lambda table, path: table.to_csv(path, index=False, sep=";", lineterminator="\r\n"),
    "a.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "a.csv.zip": lambda table, path: table.to_csv(path, index=False, quoting=1),
    "a.jsonl": lambda table, path: table.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "a.parquet": lambda table, path: table.to_parquet(path, row_group_size=7),
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
}


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(20, 60)
    amount = (rng.normal(size=rows) * 10.0 ** rng.integers(0, 8, rows)).round(2)
    return pd.DataFrame({
        "at": pd.to_datetime(np.sort(rng.integers(0, 2 * 10**9, rows)), unit="s"),
        "amount": np.where(rng.random(rows) < 0.1, np.nan, amount),
        "count": rng.integers(-9, 10**9, rows),
        "note": ["n" + "".join(rng.choice(list('aé가 ,;"|\n'), 4)) + "z" for _ in range(rows)],
    })  # fmt: skip


def spelled(table, notation, style):
    amount = table["amount"].map(NUMBERS[notation], na_action="ignore")
    return table.assign(at=[f"{time:{style}}" for time in table["at"]], amount=amount)


def assert_same(frame, table):
    assert read_clock(frame["at"]).tolist() == [time.timestamp() for time in table["at"]]
    np.testing.assert_array_equal(pd.to_numeric(frame["amount"].replace("", None)), table["amount"])
    assert frame[["count", "note"]].to_dict("list") == table[["count", "note"]].to_dict("list")


@pytest.mark.parametrize("name", SAVERS)
def test_values_survive_every_notation(tmp_path, name):
    shift = list(SAVERS).index(name)
    for at, notation in enumerate([None, *NUMBERS]):
        table, style = random_table([shift, at]), TIMES[(at + shift) % len(TIMES)]
        SAVERS[name](spelled(table, notation, style) if notation else table, tmp_path / name)
        assert_same(tocsin.read(tmp_path / name), table)


@pytest.mark.parametrize("name", ["b.csv", "b.tsv.zst", "b.jsonl.zip", "b.parquet"])
def test_what_is_read_is_written_whole(tmp_path, name):
    for seed, source in enumerate(SAVERS):
        table = random_table(seed)
        saved = spelled(table, "thousands point", TIMES[1])
        SAVERS[source](saved, tmp_path / source)
        wanted = Wanted(only=("count",))
        chunk = read_whole(tmp_path / source, ReadOptions(wanted=wanted))
        write_table(chunk.for_output(wanted), tmp_path / name)
        assert_same(tocsin.read(tmp_path / name), table)
