"""The workbook for a review: the user's rows, strangest first, with the wrong cells marked.

With its verdicts filled in, `accept` reads it back.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tocsin.model.scoring import Scored
from tocsin.tables.io import Chunk, check_sheet, write_sheet
from tocsin.tables.parsing import Wanted, match_columns, typed_cells
from tocsin.tables.schema import Number

_VERDICTS = ("right", "wrong")
_FIRST = ["reason", "verdict", "alarm"]


class ReviewSheet:
    """Holds every row until the end, to sort them. `used` are the columns that the model reads."""

    def __init__(self, path: str, used: Wanted) -> None:
        self._path, self._used, self._rows = path, used, 0
        self._inputs: list[pd.DataFrame] = []
        self._results: list[pd.DataFrame] = []
        self._blamed: dict[int, Collection[str]] = {}
        self._numeric: set[str] = set()

    def observe(self, chunk: Chunk, scored: Scored, result: pd.DataFrame) -> None:
        names = chunk.names_in_file(scored.batch.frame)
        places = chunk.places.drop(columns="row") if "line" in chunk.places else chunk.places
        for row, columns in scored.blamed.items():
            self._blamed[self._rows + row] = [names[name] for name in columns if name in names]
        schema = scored.batch.schema
        self._numeric |= {names[one.name] for one in schema.columns if isinstance(one, Number)}
        self._rows += len(result)
        check_sheet(self._rows, len(names) + result.shape[1] + places.shape[1] + 1)
        self._inputs.append(chunk.for_output(self._used))
        self._results.append(result.assign(**{name: places[name].array for name in places}))

    def write(self) -> None:
        inputs = pd.concat(self._inputs, ignore_index=True)
        for name in self._numeric:
            inputs[name] = typed_cells(inputs[name])
        results = pd.concat(self._results, ignore_index=True).assign(verdict="")
        results = results[[*_FIRST, *results.columns.drop(_FIRST)]]
        order = np.lexsort((-results["score"], results["p_value"], ~results["alarm"]))
        ranks = np.argsort(order)
        marked = {
            int(ranks[row]): inputs.columns.get_indexer(list(names)).tolist()
            for row, names in self._blamed.items()
        }
        added = {name: _free_name(name, list(inputs)) for name in results}
        sheet = pd.concat([inputs, results.rename(columns=added)], axis=1)
        sheet = sheet.iloc[order].reset_index(drop=True)
        write_sheet(sheet, self._path, marked, {added["verdict"]: _VERDICTS})


def _free_name(name: str, taken: list[str]) -> str:
    """The user's columns keep their names, since `accept` finds them by those."""
    while match_columns(taken, [name])[0]:
        name = f"tocsin {name}"
    return name
