"""The result of `audit`."""

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tocsin._feedback import counted, listing
from tocsin._plain import plain
from tocsin._types import Floats
from tocsin.validation.auditing._flaws import is_late
from tocsin.validation.base import aligned, figure

# Each flaw's title, what its figure is, and that figure's format.
FLAWS = {
    "triviality": ("Triviality", "events that one line ranks first", ".0%"),
    "density": ("Anomaly density", "rows that are anomalous", ".1%"),
    "suspect_labels": ("Suspect labels", "unlabelled stretches in doubt", ".3g"),
    "run_to_failure": ("Run-to-failure bias", "AU-ROC of position alone", ".2f"),
}
SUSPECT_COLUMNS = [
    "file", "column", "first_row", "last_row", "first_time", "last_time", "strangeness",
    "twin_of_row",
]  # fmt: skip
_MOST_LISTED = 5


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit` found.

    Attributes:
        findings: A row per file and flaw: its `figure`, its `detail` in words, and a `verdict`,
            which is "flawed", "sound", "undefined" or, for a file that cannot be read, "failed".
        suspects: A row per unlabelled stretch in doubt. Rows are positions in the file, from 0.
            `twin_of_row` is where the event that it resembles begins; with none, the stretch is
            stranger than every event.
        event_places: For each event, the share of its file's normal rows that come before it.
    """

    name: str
    findings: pd.DataFrame
    suspects: pd.DataFrame
    event_places: Floats
    notices: tuple[str, ...]

    @property
    def flaws(self) -> list[str]:
        """The flaws that at least one file has."""
        return [flaw for flaw, count in self.summary["flawed"].items() if count]

    @property
    def summary(self) -> pd.DataFrame:
        """By flaw: how many files got each verdict, and the mean figure of those that have one."""
        counts = pd.crosstab(self.findings["flaw"], self.findings["verdict"]).reindex(
            index=list(FLAWS), columns=["flawed", "sound", "undefined", "failed"], fill_value=0
        )
        means = self.findings.groupby("flaw")["figure"].mean()
        return counts.rename_axis(columns=None).assign(mean_figure=means)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "files": self.findings["file"].nunique(),
            "flaws": self.flaws,
            "summary": plain(self.summary.to_dict("index")),
            "findings": plain(self.findings),
            "suspects": plain(self.suspects.astype({"twin_of_row": "Int64"})),
            "notices": list(self.notices),
        }

    def __str__(self) -> str:
        return self._of_folder() if self.findings["file"].nunique() > 1 else self._of_series()

    __repr__ = __str__

    def _of_series(self) -> str:
        parts = [f"{self.name}: {counted(len(self.flaws), 'flaw')} found. Rows count from 0."]
        for found in self.findings.itertuples():
            title, meaning, form = FLAWS[found.flaw]
            verdict = "FLAWED" if found.verdict == "flawed" else found.verdict
            heading = f"{title}: {verdict} ({meaning}: {figure(found.figure, form)})"
            parts.append(f"{heading}\n{_indented(found.detail)}")
        return "\n\n".join(parts)

    def _of_folder(self) -> str:
        rows = [["Flaw", "Figure", "Mean", "Flawed files"]]
        for flaw, found in self.summary.iterrows():
            title, meaning, form = FLAWS[flaw]
            share = f"{found['flawed']:,.0f} of {found['flawed'] + found['sound']:,.0f}"
            rows.append([title, meaning, figure(found["mean_figure"], form), share])
        files = self.findings["file"]
        flawed = self.findings[self.findings["verdict"] == "flawed"]
        parts = [
            f"{self.name}: {counted(files.nunique(), 'file')}, {flawed['file'].nunique():,} with "
            "a flaw. Rows count from 0.",
            aligned(rows, left=(0, 1)),
        ]
        if len(places := self.event_places):
            verdict = "later than" if is_late(places) else "no later than"
            parts.append(
                f"Over all files, the mean event lies {places.mean():.0%} of the way through: "
                f"{verdict} even scatter would explain."
            )
        for flaw, found in flawed.groupby("flaw", sort=False):
            worst = found.nlargest(_MOST_LISTED, "figure")
            lines = [_indented(f"{one.file}: {one.detail}") for one in worst.itertuples()]
            if len(found) > len(worst):
                lines.append(f"  and {len(found) - len(worst):,} more, which the full result lists")
            parts.append("\n".join([f"{FLAWS[flaw][0]}:", *lines]))
        for verdict, heading in (("undefined", "Not judged"), ("failed", "FAILED")):
            left = self.findings[self.findings["verdict"] == verdict]
            for why, found in left.groupby("detail"):
                parts.append(f"{heading}: {listing(found['file'].unique(), 3)}. {why}")
        return "\n\n".join(parts)


def _indented(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="    ")
