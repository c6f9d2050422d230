"""Members of a group come and go."""

import pandas as pd
import pytest
from watch.plant import EXACT, FILE, minute, readings

GROUPS = f'{FILE}history = 200\nby = "pump"\ngroup = "service"\n'


def pods(first, stop, service="web", life=80, faults=()):
    """Three pods at a time. A fault is of one of those three places."""
    rows = readings(first, stop, [f"{service}{slot}" for slot in range(3)], faults)
    generation = (rows.index + 25 * rows.pump.str[-1].astype(int)) // life
    return rows.assign(pump=rows.pump + "-" + generation.astype(str), service=service)


def together(*tables):
    return pd.concat(tables).sort_values("time", kind="stable")


@pytest.mark.parametrize(("detector", "rows"), [("", 100), (EXACT, 600)], ids=["live", "backlog"])
def test_a_new_pod_is_judged_from_its_first_row_and_one_that_leaves_is_not_missed(
    plant, detector, rows
):
    plant.configure(GROUPS + detector)
    for first in range(0, 600, rows):
        plant.once(pods(first, first + rows, faults=[("web0", 560, 600)]))
    assert plant.incidents("kind", "machine", "start") == [("anomaly", "web0-7", minute(560))]
    assert sum(not (each.retired or each.is_group) for each in plant.machines().values()) == 3
    plant.once(pods(600, 660, faults=[("web0", 600, 640)]))
    assert plant.incidents("status") == [("resolved",)]
    with plant.store() as store:
        counts = store.feeds()["pumps"].counts
    assert counts.read == counts.scored == 1_980


def test_a_whole_group_that_vanishes_pages_once(plant, hook):
    plant.configure(GROUPS + EXACT)
    plant.once(together(pods(0, 300), pods(0, 300, "db")))
    plant.once(pods(300, 330))
    plant.once(together(pods(330, 340), pods(330, 340, "db")))
    assert hook.said("kind", "machine", "status") == [
        ("silence", "service=db", status) for status in ("open", "resolved")
    ]


def test_a_backlog_shows_which_members_have_left_and_which_group_has_vanished(plant):
    plant.configure(GROUPS + EXACT)
    plant.once(together(pods(0, 500), pods(0, 440, "db")))
    assert plant.incidents("kind", "machine") == [("silence", "service=db")]
    assert sum(not each.retired for name, each in plant.machines().items() if "web" in name) == 4


def test_members_that_have_left_free_their_places(plant, monkeypatch):
    monkeypatch.setattr("tocsin.watch.monitor._roster.MOST_MACHINES", 7)
    plant.configure(GROUPS + EXACT)
    for first in range(0, 300, 30):
        plant.once(pods(first, first + 30, life=60))
    assert plant.incidents() == [] and "web0-4" in plant.machines()


def test_a_member_that_was_always_unlike_its_peers_is_named(plant):
    plant.configure(GROUPS + EXACT)
    plant.once(pods(0, 260, life=9_999, faults=[("web1", 0, 260)]))
    assert plant.incidents("machine", "status") == [("web1-0", "open")]
    assert [name for name, each in plant.machines().items() if each.borrows] == ["web1-0"]


def test_a_member_gets_its_own_model_once_it_has_a_history(plant):
    plant.configure(GROUPS + EXACT)
    plant.once(pods(0, 250, life=9_999))
    for first, stop, borrows in ((250, 300, True), (300, 460, False)):
        new = readings(first, stop, ["new"]).assign(service="web")
        plant.once(together(pods(first, stop, life=9_999), new))
        assert (plant.machines()["new"].borrows, plant.incidents()) == (borrows, [])


def test_a_group_whose_members_all_have_their_own_models_learns_again_for_a_newcomer(plant):
    plant.configure(f"{GROUPS}{EXACT.replace('1e-9', '1e-30')}")
    rows = pods(0, 900, life=9_999)
    rows["temp"] += (rows.index.to_numpy() / 200).clip(0, 3)
    plant.once(rows[rows.index < 250])
    before = plant.machines()["service=web"].newest
    plant.once(together(rows[rows.index >= 250], rows[-30::3].assign(pump="new")))
    assert plant.machines()["service=web"].newest > before + 600 * 60
    assert plant.incidents() == []
