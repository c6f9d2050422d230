"""Mutate sample files for a while, and report what ends in neither a result nor a `TocsinError`.

    python tests/fuzz.py [CPU_SECONDS] [SEED]

A case may take 2 GiB and 10 CPU-seconds. Inputs that fail are kept in ./fuzz-failures.
"""

import gzip
import io
import itertools
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import tocsin
from tocsin._feedback import collect_notices
from tocsin.tables.io import ReadOptions, read_whole, write_table
from tocsin.tables.parsing import Wanted, holds_dates, read_clock

MOST_BYTES, MOST_SECONDS = 2 * 2**30, 10
PIECES = [
    *',;\t |"\n\r{}[]:-+.%eT0\0\ufeff', "24:00", "99", "1e999", "9" * 30, "1,234", "1.234,5",
    "31/12/99 24", "0000-00-00", "9999-12-31 24:00", "18.00.00", "\uff11\uff12", "٣", " PM", "오후",
    "+99:99", "Total", "null", "NaN", "\\ud800", "Jan", "=1", '"a":', "[[", "XFD1048576", "-1",
]  # fmt: skip
STYLES = [
    "%Y-%m-%dT%H:%M:%S+01:00", "%d/%m/%y %H", "%d %b %Y %I:%M %p", "%Y%m%dT%H%M", "%H:%M",
    "%a %b %d %H:%M:%S %Y", "%Y年%m月%d日 %H時", "%Y%m%d%H",
]  # fmt: skip
OPTIONS = {
    "header_row": [0, 1, 3],
    "decimal": [".", ","],
    "day_first": [True, False],
    "separator": [",", "space"],
    "encoding": ["cp1252", "utf-16"],
    "time_format": STYLES,
    "wanted": [Wanted(only=("a",)), Wanted(ignored=("at", "b"))],
}


def samples(folder):
    rng, times = np.random.default_rng(0), pd.date_range("2025-01-11", periods=14, freq="5h")
    table = pd.DataFrame({"a": rng.normal(0, 900, 14).round(3), "b": ["x", 'y,"z'] * 7})
    for style, (mark, point) in itertools.product(STYLES, [",.", ";,", "\t."]):
        timed = table.assign(day=times.strftime("%d.%m.%Y"), at=times.strftime(style))
        yield "a.csv", timed.to_csv(index=mark == "\t", sep=mark, decimal=point).encode()
    nested = table.assign(at=times, tags=[[1, 2]] * 14, more=[{"k": "v"}] * 14)
    lines = nested.to_json(orient="records", lines=True, date_format="iso").encode()
    yield from [("a.jsonl", lines)] * 6
    yield "a.csv.gz", gzip.compress(table.to_csv().encode())
    yield from [("a.parquet", nested.to_parquet(compression=None))] * 4
    table.assign(at=times).to_excel(folder / "a.xlsx", index=False)
    table.to_csv(folder / "a.csv.zip")
    write_table(table, folder / "a.csv.zst")
    tocsin.fit(table, detector="hotelling").save(folder / "a.tocsin")
    for name in ("a.xlsx", "a.csv.zip", "a.csv.zst", "a.tocsin", "a.tocsin"):
        yield name, (folder / name).read_bytes()


def mutated(content, rng):
    if content.startswith(b"PK") and rng.random() < 0.7:  # Checksums would stop most at the door.
        archive, repacked = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
        chosen = max(rng.choices(archive.infolist(), k=2), key=lambda entry: entry.file_size)
        with zipfile.ZipFile(repacked, "w") as changed:
            for entry in archive.infolist():
                own = archive.read(entry)
                changed.writestr(entry.filename, mutated(own, rng) if entry is chosen else own)
        return repacked.getvalue()
    content, in_place = bytearray(content), b"\0" in content
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, length = rng.randrange(len(content) + 1), rng.choice([0, 1, 1, 3, 40])
        piece = rng.choice(PIECES).encode()
        if in_place:
            content[at : at + 1] = rng.randbytes(1)
        elif rng.random() < 0.2:
            content = content.replace(content[at : at + max(1, length)] or b",", piece)
        else:
            repeated = content[at : at + length] * rng.choice([0, 2, 50])
            content[at : at + length] = rng.choice([piece, piece, repeated])
    return bytes(content)


def use(path, rng):
    if path.suffix == ".tocsin":
        tocsin.load(path)
        return
    options = {key: rng.choice(own) for key, own in OPTIONS.items() if rng.random() < 0.08}
    options = ReadOptions(**options)
    chunk = read_whole(path, options)
    output = path.with_name(rng.choice(["out.csv", "out.jsonl", "out.parquet"]))
    write_table(chunk.for_output(options.wanted), output)
    for name in options.wanted.among(list(chunk.frame)):
        if holds_dates(chunk.frame[name]):
            read_clock(chunk.frame[name])


class TooSlow(BaseException):
    pass


def interrupt(*_):
    raise TooSlow


def main(seconds=240, seed=0):
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, interrupt)
    warnings.simplefilter("error", RuntimeWarning)
    outcomes, failures = Counter(), set()
    with tempfile.TemporaryDirectory() as name, collect_notices(mute=True):
        sound, end = list(samples(folder := Path(name))), time.process_time() + seconds
        for case in itertools.takewhile(lambda _: time.process_time() < end, itertools.count()):
            rng = random.Random(f"{seed} {case}")
            name, content = rng.choice(sound)
            (path := folder / name).write_bytes(content := mutated(content, rng))
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            try:
                use(path, rng)
                outcomes["results"] += 1
            except tocsin.TocsinError:
                outcomes["refusals"] += 1
            except (Exception, TooSlow) as error:
                outcomes["failures"] += 1
                own = [at for at in traceback.extract_tb(error.__traceback__) if "tocsin" in at[0]]
                if (place := tuple(own[-1])[:2]) not in failures:
                    failures.add(place)
                    Path("fuzz-failures").mkdir(exist_ok=True)
                    Path("fuzz-failures", f"{seed}-{case}-{name}").write_bytes(content)
                    print(f"{seed}-{case}-{name}: {error!r:.200} at {place}")
            signal.setitimer(signal.ITIMER_PROF, 0)
    print(dict(outcomes))
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
