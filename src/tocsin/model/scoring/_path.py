"""The one scoring path. The library, files, the service and Dask all go through `score_batch`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

from tocsin._feedback import counted, listing, notice
from tocsin.detectors.base import Feedback
from tocsin.errors import TocsinError
from tocsin.kernels import thread_limit
from tocsin.model.scoring._accepting import with_accepted, withdraw_accepted
from tocsin.model.scoring._batch import Batch
from tocsin.model.scoring._scored import Scored
from tocsin.model.scoring._scorer import Scorer
from tocsin.model.scoring._stray_text import alarm_on_text
from tocsin.model.scoring._together import score_together
from tocsin.model.scoring._track import Track
from tocsin.model.scoring._verdicts import Explain
from tocsin.model.summary import ModelSummary
from tocsin.tables.schema import Schema, machine_names

_MOST_TOLD = 20

# All that a stream remembers, by machine. It is never changed, only replaced.
State: TypeAlias = Mapping[str, Track]


@dataclass(frozen=True)
class Fitted:
    """What a `Model` holds: its columns, a scorer for each machine, and its summary."""

    schema: Schema
    scorers: dict[str, Scorer]
    summary: ModelSummary
    n_jobs: int | None = None

    @property
    def only(self) -> Scorer:
        if len(self.scorers) > 1:
            raise TocsinError("This model has one detector per machine; see its summary.")
        return next(iter(self.scorers.values()))

    @property
    def adapts(self) -> bool:
        """Whether any machine does. One whose history was too short may not."""
        return any(scorer.detector.tags.adapts for scorer in self.scorers.values())

    def accepting(self, rows: Any) -> Self:
        """With no alarm on rows like these, which a person has found right."""
        in_time = self.summary.kind == "series"
        return replace(self, schema=with_accepted(self.schema, rows, in_time=in_time))

    def keyed(self) -> tuple[Self, str | None]:
        """For a trial on made-up rows: this model, with one column that takes a machine's key."""
        if (column := self.schema.with_role("machine")) is None:
            return self, None
        return replace(self, schema=self.schema.named_by(column)), column

    def with_newcomers(self, batch: Batch) -> Self:
        """With its group's scorer for each machine of the batch that has none."""
        known = self.scorers
        borrowed = {key: known[group] for key, group in batch.groups.items() if group in known}
        return replace(self, scorers=borrowed | known) if borrowed else self


def score_batch(
    model: Fitted, batch: Batch, state: State, explain: Explain = Explain.ALARMS
) -> tuple[Scored, State]:
    """Score the rows that follow `state`, and give the state after them."""
    model, time = model.with_newcomers(batch), model.schema.with_role("clock")
    if time is not None and batch.clock is None and not state:
        notice(f"There is no column {time!r}, so rows are taken to follow without gaps.")
    if batch.schema.accepted:  # Likeness is judged by the causes.
        explain = max(explain, Explain.ALARMS)
    scored, tracks, late_rows = Scored(batch), dict(state), 0
    with thread_limit(model.n_jobs):
        for key, rows in score_together(model.scorers, scored, tracks, explain).items():
            if key not in model.scorers or not len(rows):
                continue
            track = tracks.get(key, Track())
            excluded = None if batch.excluded is None else batch.excluded[rows]
            verdicts, tracks[key] = model.scorers[key].judge(
                *batch.part(rows), track, explain, excluded
            )
            scored.add(rows, verdicts)
            late_rows += verdicts.late
    alarm_on_text(scored, model.scorers)
    withdraw_accepted(scored, model.scorers)
    if unknown := [key for key in batch.machines if key not in model.scorers]:
        names = machine_names(batch.frame, model.schema.by)
        named = listing([names[key] for key in unknown])
        notice(f"The model does not know the machine {named}; its rows are unscored.")
    if late_rows:
        text = f"{counted(late_rows, 'row')} came late: scored in arrival order and marked partial."
        notice(text, of_rows=True)
    for change in scored.new_normals[:_MOST_TOLD] if scored.changes else ():
        notice(f"Taken as the new normal at {change}.", "new normal", of_rows=change.time is None)
    return scored, tracks


def teach(model: Fitted, batch: Batch, state: State, *, normal: bool, excuse: bool = True) -> State:
    """The state of an adapting stream, once told that these past rows were normal, or a fault.

    If they were normal, it accepts the level that they reached. With `excuse`, departures like
    theirs also stop alarming.
    """
    feedback = (Feedback.NORMAL if excuse else Feedback.ACCEPT) if normal else Feedback.FAULT
    if not model.adapts:
        raise TocsinError("Only a model that adapts can be taught. Fit it with `adapt=True`.")
    if unknown := [key for key in batch.machines if key not in state]:
        whose = f" of the machine {listing(unknown)}" if model.summary.by else ""
        raise TocsinError(f"The stream has seen no rows{whose}, so it has nothing to be told of.")
    model = model.with_newcomers(batch)
    return dict(state) | {
        key: model.scorers[key].teach(*batch.part(rows), state[key], feedback)
        for key, rows in batch.machines.items()
        if len(rows)
    }
