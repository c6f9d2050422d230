"""What each column is for, and how it becomes features."""

from tocsin.tables.schema._guidance import Guidance
from tocsin.tables.schema._machines import MAX_MACHINES, machine_names, machine_rows
from tocsin.tables.schema._preparing import Names, Prepared, prepare
from tocsin.tables.schema._roles import FEATURES, role_of
from tocsin.tables.schema._schema import Category, Number, Schema

__all__ = [
    "FEATURES", "MAX_MACHINES", "Category", "Guidance", "Names", "Number", "Prepared", "Schema",
    "machine_names", "machine_rows", "prepare", "role_of",
]  # fmt: skip
