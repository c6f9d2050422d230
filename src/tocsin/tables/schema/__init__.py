"""What each column is for, and how it becomes features."""

from tocsin.tables.schema._accepted import AcceptedRows
from tocsin.tables.schema._columns import Category, Column, DatePart, Entity, Kind, Number, as_frame
from tocsin.tables.schema._guidance import Guidance
from tocsin.tables.schema._machines import (
    MAX_MACHINES,
    By,
    as_by,
    by_columns,
    machine_names,
    machine_of,
    machine_parts,
    machine_rows,
)
from tocsin.tables.schema._preparing import Names, Prepared, checked_roles, prepare
from tocsin.tables.schema._roles import FEATURES, id_column, role_of, row_numbers
from tocsin.tables.schema._schema import Schema

__all__ = [
    "FEATURES", "MAX_MACHINES", "AcceptedRows", "By", "Category", "Column", "DatePart", "Entity",
    "Guidance", "Kind", "Names", "Number", "Prepared", "Schema", "as_by", "as_frame", "by_columns",
    "checked_roles", "id_column", "machine_names", "machine_of", "machine_parts", "machine_rows",
    "prepare", "role_of", "row_numbers",
]  # fmt: skip
