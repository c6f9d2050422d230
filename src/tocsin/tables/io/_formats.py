"""What a file's name says that it holds."""

from os import PathLike
from pathlib import Path, PurePath

COMPRESSION_SUFFIXES = (".gz", ".zst", ".zip", ".bz2", ".xz")
TEXT_FORMATS = ("csv", "tsv", "json")
TABLE_FORMATS = (*TEXT_FORMATS, "parquet", "workbook")
_SUFFIXES = {
    "csv": "csv",
    "tsv": "tsv tab",
    "json": "jsonl ndjson json",
    "parquet": "parquet pq parq",
    "workbook": "xlsx xlsm xlsb xls ods",
    "page": "html htm",
    "model": "tocsin",
    "recipe": "toml",
    # Formats that people may expect, and that Tocsin neither reads nor writes.
    "other": "7z arrow arrows avro br db doc docx dta duckdb feather fth gzip h5 hdf hdf5 ipc "
    "joblib jpeg jpg lz4 mat md msgpack nc npy npz orc pdf pickle pkl png rar rdata rds sas7bdat "
    "sav snappy sql sqlite sqlite3 svg tar tex tgz xml yaml yml zstd",
}
_FORMATS = {
    f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()
}


def is_compressed(path: str | PathLike[str]) -> bool:
    return PurePath(path).suffix.lower() in COMPRESSION_SUFFIXES


def format_of(path: str | PathLike[str]) -> str | None:
    """The format under any compression. None for a name that says nothing, such as out.txt."""
    name = PurePath(path)
    return _FORMATS.get((PurePath(name.stem) if is_compressed(name) else name).suffix.lower())


def holds_parquet(path: Path) -> bool:
    """Also by content: Hive gives its files no suffix, and others end them in .gzip."""
    if format_of(path) == "parquet" and not is_compressed(path):
        return True
    if not path.is_file():
        return False
    with path.open("rb", buffering=0) as file:
        start = file.read(5)
        file.seek(-len(start), 1)  # On macOS, each opening of /dev/stdin shares one position.
    return start == b"PAR1\x15"


def is_hidden(relative: PurePath) -> bool:
    """What tools leave beside data: _SUCCESS, .crc files, __MACOSX and Excel's ~$ locks."""
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in relative.parts)
