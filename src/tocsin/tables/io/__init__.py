"""Reading and writing tables."""

from tocsin.tables.io._options import ReadOptions, check_width
from tocsin.tables.io._parts import find_parts, naming, part_outputs
from tocsin.tables.io._reading import read, read_chunks, read_table
from tocsin.tables.io._sampling import bounded_sample, is_dask_frame
from tocsin.tables.io._writing import (
    all_or_nothing,
    atomic_path,
    beside,
    check_outputs,
    table_writer,
    write_table,
)

__all__ = [
    "ReadOptions", "all_or_nothing", "atomic_path", "beside", "bounded_sample", "check_outputs",
    "check_width", "find_parts", "is_dask_frame", "naming", "part_outputs", "read", "read_chunks",
    "read_table", "table_writer", "write_table",
]  # fmt: skip
