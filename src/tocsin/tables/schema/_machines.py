"""The rows of each machine in a fleet."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tocsin._types import Ints
from tocsin.tables.parsing import as_levels, as_text

MAX_MACHINES = 10_000

# The column that names machines, or the several that do so together.
By: TypeAlias = str | list[str] | None

_SEPARATOR = " / "
_LIKE_A_SEPARATOR = r'(^| )/( |$)|"'


def by_columns(by: str | Iterable[str] | None) -> list[str]:
    if by is None:
        return []
    return [by] if isinstance(by, str | int) else list(by)


def as_by(columns: list[str]) -> By:
    return columns if len(columns) > 1 else next(iter(columns), None)


def machine_of(frame: pd.DataFrame, by: str | list[str]) -> pd.Series:
    """The name of each row's machine. The values of several columns are joined, as "DE / card"."""
    first, *others = by_columns(by)
    if not others:
        return frame[first]
    parts = [_part_of_name(frame[name]) for name in by]
    names = pc.binary_join_element_wise(*parts, _SEPARATOR)
    return pd.Series(pd.array(names, dtype=pd.StringDtype("pyarrow")), index=frame.index)


def machine_parts(names: list[str], by: list[str]) -> pd.DataFrame:
    """The reverse of `machine_of`: the `by` columns of the machines with these names."""
    if len(by) == 1:
        return pd.DataFrame({by[0]: names})
    part = re.compile(rf'(?:"((?:[^"]|"")*)"|(.*?)){_SEPARATOR}', re.DOTALL)
    found = (part.findall(name + _SEPARATOR) for name in names)
    rows = [[quoted.replace('""', '"') or plain for quoted, plain in parts] for parts in found]
    return pd.DataFrame(rows, columns=by)


def _part_of_name(column: pd.Series) -> pa.Array:
    """Spelled so that two names are one level only if each of their parts is."""
    coded = as_text(column).cast(pa.string()).dictionary_encode()
    text = coded.dictionary
    levels = as_levels(text.to_pandas()).cast(pa.string())
    text = pc.if_else(pc.equal(pc.utf8_lower(text), levels), text, levels)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    text = pc.if_else(pc.match_substring_regex(text, _LIKE_A_SEPARATOR), quoted, text)
    return text.take(coded.indices)


def machine_rows(frame: pd.DataFrame, by: By) -> dict[str, Ints]:
    """The positions of each machine's rows. With no `by`, there is one machine, named ""."""
    if by is None:
        return {"": np.arange(len(frame))}
    coded = as_levels(machine_of(frame, by)).dictionary_encode()
    codes = coded.indices.to_numpy()
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)).tolist()
    parts = (order[start:end] for start, end in pairwise([0, *ends]))
    return dict(zip(coded.dictionary.to_pylist(), parts, strict=True))


def machine_names(frame: pd.DataFrame, by: By) -> dict[str, str]:
    """Each key of `machine_rows`, as the data first spells it."""
    if by is None:
        return {"": ""}
    machines = machine_rows(frame, by)
    firsts = machine_of(frame.iloc[[rows[0] for rows in machines.values()]], by)
    return dict(zip(machines, as_text(firsts).to_pylist(), strict=True))


def largest(machines: dict[str, Ints]) -> list[Ints]:
    """The rows of the five largest machines, which stand for the fleet when roles are guessed."""
    return sorted(machines.values(), key=len, reverse=True)[:5]
