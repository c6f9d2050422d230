"""Reading and writing tables."""

from tocsin.tables.io._cells import Chunk
from tocsin.tables.io._compression import decompress
from tocsin.tables.io._drafts import all_or_nothing, atomic_path, owned_folder
from tocsin.tables.io._formats import format_of, is_compressed
from tocsin.tables.io._frames import cells_text
from tocsin.tables.io._limits import TooLarge, check_width
from tocsin.tables.io._options import ReadOptions
from tocsin.tables.io._outputs import check_outputs
from tocsin.tables.io._parts import (
    Part,
    find_parts,
    names_a_folder,
    naming,
    output_name,
    part_outputs,
)
from tocsin.tables.io._reading import read, read_chunks, read_table, read_whole, read_with_originals
from tocsin.tables.io._sampling import bounded_sample, first_rows, is_dask_frame
from tocsin.tables.io._sheet_writing import check_sheet, write_sheet
from tocsin.tables.io._writing import beside, table_writer, write_table

__all__ = [
    "Chunk", "Part", "ReadOptions", "TooLarge", "all_or_nothing", "atomic_path", "beside",
    "bounded_sample", "cells_text", "check_outputs", "check_sheet", "check_width", "decompress",
    "find_parts", "first_rows", "format_of", "is_compressed", "is_dask_frame", "names_a_folder",
    "naming", "output_name", "owned_folder", "part_outputs", "read", "read_chunks", "read_table",
    "read_whole", "read_with_originals", "table_writer", "write_sheet", "write_table",
]  # fmt: skip
