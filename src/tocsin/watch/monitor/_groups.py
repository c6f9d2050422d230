"""What a group's members have sent, taken together."""

import numpy as np

from tocsin._types import Floats, Ints
from tocsin.model.training import compare_peers
from tocsin.watch.monitor._judged import unscored_evidence
from tocsin.watch.monitor._learning import ModelSource
from tocsin.watch.monitor._round import Round
from tocsin.watch.store import Machine, Reading

_MOST_ROWS = 500_000
_FEWEST_MEMBERS = 8
_COMPARED_STEPS = 32


def group_history(work: Round, members: list[Machine], models: ModelSource) -> list[Reading]:
    """One series for the group. In a large one, a sample of members stands for the rest."""
    members = sorted((each for each in members if each.rows), key=lambda each: each.last_time or 0)
    stride = min(sum(each.rows for each in members) // _MOST_ROWS, len(members) // _FEWEST_MEMBERS)
    held = {each.id: work.store.kept_readings(each) for each in members[:: max(1, stride)]}
    readings = [reading for rows in held.values() for reading in rows]
    return (
        [readings[at] for at in compare_peers(*_arrays(work, held, models)).rows]
        if readings
        else []
    )


def unlike_members(work: Round, members: list[Machine], models: ModelSource) -> list[Machine]:
    """By their latest rows."""
    recent = {
        each.id: min(each.recent) - _COMPARED_STEPS * (each.step or 0)
        for each in members
        if each.recent
    }
    held = {id: work.store.readings(id, start) for id, start in recent.items()}
    unlike = set(compare_peers(*_arrays(work, held, models)).unlike) if any(held.values()) else ()
    return [member for member in members if member.id in unlike]


def _arrays(
    work: Round, held: dict[int, list[Reading]], models: ModelSource
) -> tuple[Floats, Floats, dict[int, Ints]]:
    rows = unscored_evidence(work.feed, held, models.key_columns(work.feed))
    return rows.values[:, ~np.isnan(rows.values).all(axis=0)], rows.times, dict(rows.places)
