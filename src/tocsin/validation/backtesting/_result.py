"""The outcome of a backtest: incidents a week and events found, for each budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from scipy.stats import poisson

from tocsin._feedback import counted, listing
from tocsin._plain import plain
from tocsin.model.summary import percent, roughly
from tocsin.validation.base import SIGNIFICANCE, aligned, figure

# Labels are seldom exact, so an incident that starts this many rows from one still finds it.
MARGIN = 10

_COUNTS = ("weeks", "incidents", "false_incidents", "events", "found", "flooded")
_OF_LABELS = ("false_incidents", "false_per_week", "events", "found", "f1")


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """One detector, fitted on the start of a history and run over the rest as it arrived.

    Attributes:
        history_rows: How many rows it was fitted on.
        machines: The counts for each setting and machine. The first setting is the model's own.
        incidents: Each one's setting, machine, start and end, and whether it began `at_event`.
        replayed, events: The machine, start and end of each replay, and of each labelled stretch.
    """

    detector: str
    adapt: bool
    labelled: bool
    history_rows: int
    machines: pd.DataFrame
    incidents: pd.DataFrame
    replayed: pd.DataFrame
    events: pd.DataFrame

    @property
    def settings(self) -> pd.DataFrame:
        """A row per setting. Figures per week are means over machines; `fleet_per_week` is a sum.

        `alarm_rate` is on the normal rows, and `flooded` counts machines. `exceeded` is True where
        more incidents began on normal rows than the budget can explain.
        """
        groups = self.machines.assign(
            weekly=self.machines["incidents"] / self.machines["weeks"],
            false_weekly=self.machines["false_incidents"] / self.machines["normal_weeks"],
        ).groupby("setting", sort=False)
        total = groups.sum(numeric_only=True)
        table = total[list(_COUNTS)].assign(
            allowed_per_week=groups["allowed_per_week"].first(),
            incidents_per_week=groups["weekly"].mean(),
            fleet_per_week=total["weekly"],
            false_per_week=groups["false_weekly"].mean(),
            alarm_rate=total["false_rows"] / total["normal_rows"],
            f1=2 * total["found"] / total[["found", "events", "false_incidents"]].sum(axis=1),
        )
        expected = table["allowed_per_week"] * total["normal_weeks"]
        table["exceeded"] = poisson.sf(total["false_incidents"] - 1, expected) < SIGNIFICANCE / 2
        return table if self.labelled else table.drop(columns=list(_OF_LABELS))

    @property
    def is_fleet(self) -> bool:
        return len(self.replayed) > 1

    @property
    def _count(self) -> int:
        return self.machines["machine"].nunique()

    @property
    def heading(self) -> str:
        weeks, count = self.settings["weeks"].iloc[0], self._count
        length = f"{roughly(weeks / count)} weeks"
        if weeks / count < 2:
            length = f"{roughly(7 * weeks / count)} days"
        if self.is_fleet:
            length += f" on average on each of {counted(count, 'machine')}"
        return (
            f"Backtest of {self.detector}, {'adapting' if self.adapt else 'frozen'}: fitted on the "
            f"first {counted(self.history_rows, 'row')}, then replayed for {length}."
        )

    @property
    def verdict(self) -> list[str]:
        """The findings, in sentences."""
        return [*self._about_own_setting(), *self._about_budgets()]

    @property
    def table(self) -> dict[str, list[str]]:
        """The settings as cells of text, by heading."""
        settings = self.settings
        columns = {"Asked for": list(settings.index)}
        weekly = {"fleet_per_week": "Fleet, a week"} if self.is_fleet else {}
        weekly |= {"incidents_per_week": "Incidents a week", "false_per_week": "False ones"}
        for name, title in weekly.items():
            if name in settings:
                columns[title] = list(map(roughly, settings[name]))
        if self.labelled:
            columns["Events found"] = [f"{s.found} of {s.events}" for s in settings.itertuples()]
            columns["F1"] = [figure(value, ".2f") for value in settings["f1"]]
        title = "False rows" if self.labelled else "Rows alarmed"
        columns[title] = list(map(percent, settings["alarm_rate"].fillna(0)))
        return columns

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. The incidents themselves are left out."""
        counts = [name for name in _COUNTS if self.labelled or name not in _OF_LABELS]
        return plain(
            {
                "detector": self.detector,
                "adapt": self.adapt,
                "history_rows": self.history_rows,
                "settings": self.settings.reset_index(),
                "machines": self.machines[["setting", "machine", *counts]]
                if self.is_fleet
                else None,
                "verdict": self.verdict,
            }
        )

    def __str__(self) -> str:
        table = aligned([list(self.table), *zip(*self.table.values(), strict=True)])
        return "\n\n".join([self.heading, table, "\n".join(self.verdict)])

    __repr__ = __str__

    def _about_own_setting(self) -> Iterator[str]:
        asked = next(self.settings.itertuples())
        text = f"At {asked.Index}, it raised {roughly(asked.incidents_per_week)} incidents a week"
        text += " per machine" * self.is_fleet
        if self.labelled and asked.events:
            text += f", and found {asked.found:,} of {counted(asked.events, 'event')}"
        yield f"{text}."
        if asked.flooded:
            flooded = self.machines.query("flooded and setting == @asked.Index")
            where = f" on {listing(flooded['machine'], 4)}" * self.is_fleet
            share = percent(flooded["false_rows"].sum() / flooded["normal_rows"].sum())
            yield (
                f"It flooded{where}: {share} of {'normal ' * self.labelled}rows alarmed. One long "
                "alarm counts as one incident, and hides the next fault."
                + " If the changes behind it were intended, try `adapt=True`."
                * (not self.adapt)
            )

    def _about_budgets(self) -> Iterator[str]:
        budgets = self.settings.dropna(subset="allowed_per_week").sort_values("allowed_per_week")
        if over := list(budgets.index[budgets["exceeded"]]):
            caveat = "" if self.labelled else ", unless the history holds real faults"
            yield f"More false incidents than budgeted{caveat}: {', '.join(over[::-1])}."
        if not self.labelled:
            yield "Without labels, this shows how often it would call, but not what it would find."
        elif not self.settings["events"].any():
            yield "No labelled event falls in the replay. A shorter `history` would take some in."
        elif len(usable := budgets[(budgets["found"] > 0) & (budgets["flooded"] < self._count)]):
            best, fullest = usable["f1"].idxmax(), usable["found"].idxmax()
            text = f"Of the budgets, {best} has the best F1"
            if usable.at[fullest, "found"] > usable.at[best, "found"]:
                text += f", and {fullest} finds most events"
            yield f"{text}. Set one with `false_incidents`."
        if len(rare := budgets.index[budgets["allowed_per_week"] * budgets["weeks"] < 1]):
            yield f"The replay is too short to test {', '.join(rare[::-1])}."
