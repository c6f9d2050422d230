"""What to know about a table before fitting anything to it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tocsin._feedback import collect_notices, counted, listing, notice
from tocsin._plain import plain
from tocsin._types import Bools
from tocsin.errors import TocsinError
from tocsin.model.training import MOST_DROPPED, Options
from tocsin.tables.parsing import MISSING, as_levels, read_labels, spelled
from tocsin.tables.schema import FEATURES, Number, Prepared
from tocsin.validation.base import aligned, figure, in_order, missing_cells
from tocsin.validation.inspection._autocorrelation import autocorrelated, autocorrelation
from tocsin.validation.inspection._collinearity import SUSPECT_VIF, inflation
from tocsin.validation.inspection._taguchi import signal_to_noise

_FEW_ANOMALIES = 5
_SHOWN = {
    "missing_share": ("Missing", ".1%"),
    "deletion_cost": ("Costs rows", ",.0f"),
    "vif": ("VIF", ".3f"),
    "autocorrelation": ("Autocorr.", ".2f"),
    "sn_gain": ("S/N gain", ".1f"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """The state of a table.

    Attributes:
        columns: A row per column: `role`, `missing_share`, `deletion_cost` (the rows that only
            this column makes incomplete), `vif`, `autocorrelation` and, given anomalies, the
            Mahalanobis-Taguchi `sn_alone` and `sn_gain` in decibels.
        complete_rows: What listwise deletion leaves, over the columns in use.
        duplicates: Rows that repeat an earlier one in those columns, and in time and machine.
        labels: The counts of "normal", "anomalous" and "unlabelled" rows, if there are labels.
        findings: What deserves attention, in sentences.
    """

    rows: int
    complete_rows: int
    duplicates: int
    columns: pd.DataFrame
    labels: dict[str, int] | None
    findings: list[str]
    notices: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. An undefined figure is None, and an infinite VIF "inf"."""
        return plain(vars(self) | {"columns": self.columns.to_dict("index")})

    def __str__(self) -> str:
        shown = {key: how for key, how in _SHOWN.items() if key in self.columns}
        table = [["Column", "Role", *(title for title, _ in shown.values())]]
        for name, described in self.columns.iterrows():
            cells = (figure(described[key], form) for key, (_, form) in shown.items())
            table.append([str(name), described["role"], *cells])
        lost = self.rows - self.complete_rows
        lines = [
            f"Listwise deletion leaves {self.complete_rows:,} of {self.rows:,} rows "
            f"({lost / self.rows:.1%} lost).",
            f"Duplicate rows: {self.duplicates:,}.",
        ]
        if self.labels:
            counts = (f"{n:,} {kind} ({n / self.rows:.1%})" for kind, n in self.labels.items() if n)
            lines.append(f"Labels: {', '.join(counts)}.")
        findings = "\n".join(self.findings) or "Nothing here needs attention."
        return "\n\n".join([aligned(table, left=(0, 1)), "\n".join(lines), findings])

    __repr__ = __str__


def inspect(
    data: Any,
    *,
    label: str | None = None,
    anomaly_label: object = None,
    time: str | bool = "auto",
    by: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> Inspection:
    """Describe `data` as `tocsin.fit` would see it, given the same keywords.

    >>> from tocsin.datasets import make_production_line
    >>> inspect(make_production_line()[0], columns=["temp1", "temp2"]).complete_rows
    932
    """
    options = Options.among(locals())
    with collect_notices() as notices:
        prepared = in_order(_with_found_labels(options.prepare(options.read(data))))
        holes = missing_cells(prepared)
        complete = ~holes.to_numpy().any(axis=1)
        table = _column_table(prepared, holes).join(_joint_figures(prepared, complete))
        table.insert(4, "autocorrelation", autocorrelation(prepared))
    identity = (*FEATURES, "clock", "machine")
    cells = prepared.frame[
        [name for name, role in prepared.schema.roles.items() if role in identity]
    ]
    mixed = [name for name in cells if cells[name].dtype == object]  # These may not hash.
    duplicates = int(cells.astype(dict.fromkeys(mixed, str)).duplicated().sum())
    labels = None
    if prepared.labels is not None:
        counts = np.bincount(np.nan_to_num(prepared.labels, nan=2).astype(int), minlength=3)
        labels = dict(zip(("normal", "anomalous", "unlabelled"), counts.tolist(), strict=True))
    found = Inspection(
        len(complete), int(complete.sum()), duplicates, table, labels, [], tuple(notices)
    )
    return replace(found, findings=[*_of_columns(found, prepared), *_of_rows(found, prepared)])


def _with_found_labels(prepared: Prepared) -> Prepared:
    """Nothing is fitted here, so a column named like a label may as well be counted."""
    if prepared.labels is None and (name := prepared.schema.with_role("label")):
        try:
            prepared = replace(prepared, labels=read_labels(prepared.frame[name]))
            notice(f"The labels counted here are those of {name!r}.")
        except TocsinError as error:
            notice(f"No labels are counted. {error}")
    return prepared


def _column_table(prepared: Prepared, holes: pd.DataFrame) -> pd.DataFrame:
    def missing_share(name: str) -> float:
        if name in holes:
            return float(holes[name].mean())
        return float(spelled(as_levels(prepared.frame[name]), MISSING).mean())

    roles = pd.Series(prepared.schema.roles)
    table = pd.DataFrame({"role": roles, "missing_share": roles.index.map(missing_share)})
    return table.assign(deletion_cost=holes[holes.sum(axis=1) == 1].sum())


def _joint_figures(prepared: Prepared, complete: Bools) -> pd.DataFrame:
    """VIF and the signal-to-noise ratios, which need more complete rows than there are columns."""
    numbers = [column for column in prepared.schema.columns if isinstance(column, Number)]
    names = [column.name for column in numbers]
    if not 0 < len(names) < complete.sum():
        return pd.DataFrame({"vif": np.nan}, index=names)
    values = np.hstack([column.encode(prepared.frame[column.name])[complete] for column in numbers])
    figures = pd.DataFrame({"vif": inflation(values)}, index=names)
    if prepared.labels is not None:
        anomalous = prepared.labels[complete] == 1
        if anomalous.any() and (~anomalous).sum() > len(names):
            return figures.join(signal_to_noise(values, anomalous, names).add_prefix("sn_"))
    return figures


def _of_columns(found: Inspection, prepared: Prepared) -> Iterator[str]:
    factors = found.columns.loc[found.columns["role"] == "number", "vif"]
    if found.complete_rows <= len(factors):
        yield "VIF is undefined: there are no more complete rows than columns."
    elif constant := list(factors.index[factors.isna()]):
        yield f"Constant in the complete rows, so with no VIF: {listing(constant)}."
    if exact := list(factors.index[factors == math.inf]):
        yield f"Exactly collinear, each fixed by the others: {listing(exact)}."
    if suspect := list(factors.index[factors.between(SUSPECT_VIF, math.inf, "neither")]):
        yield f"VIF over {SUSPECT_VIF:g}, so largely repeating other columns: {listing(suspect)}."
    if alike := autocorrelated(found.columns["autocorrelation"], prepared):
        remedy = (
            "`validate` will run forward in time."
            if prepared.in_time
            else "If the rows are a series, give `time=True`, or name the clock with `time`."
        )
        yield (
            f"Neighbouring rows are alike (autocorrelated) in {listing(alike)}, so shuffled "
            f"validation would flatter any detector. {remedy}"
        )


def _of_rows(found: Inspection, prepared: Prepared) -> Iterator[str]:
    if found.complete_rows < (1 - MOST_DROPPED) * found.rows:
        emptiest = found.columns.loc[prepared.schema.names, "missing_share"].idxmax()
        yield (
            "Deleting incomplete rows is costly, so `fit` will fill them in. "
            f"The emptiest column is {listing([emptiest])}; `ignore` leaves it out."
        )
    if found.duplicates:
        yield (
            f"{counted(found.duplicates, 'row')} repeat an earlier one in every column used. If "
            "they are copies, remove them: a copy in the training rows makes its twin easy to test."
        )
    if found.labels and found.labels["anomalous"] < _FEW_ANOMALIES:
        yield (
            f"With {counted(found.labels['anomalous'], 'anomalous row')}, five folds cannot have "
            "one each. Use fewer folds, or validate without `label`."
        )
