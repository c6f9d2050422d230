"""One cause gives one page, and nothing hides behind it."""

import pytest
from watch.desk import START

FLEET = "a b c d e f"


def fleet(desk, names=FLEET, monitor="m"):
    desk.rows(10, on=names, monitor=monitor)


def test_a_page_that_others_join_keeps_its_id_and_is_sent_once(desk):
    desk = desk(rate="", errors="")
    for on, count in (("", 10), ("db", 2), ("api db web", 5), ("web", 20), ("", 10)):
        for monitor in ("rate", "errors"):
            desk.rows(count, 60 if on else 20, on=on or "api db web", monitor=monitor)
    (id,) = set(desk.said("id"))
    assert desk.said("status") == ["open", "resolved"]
    assert sorted(desk.listed("part_of"), key=bool) == [None] + [id] * 6
    assert desk.sent[-1].reason.startswith("db in ")
    assert [suspect.machine for suspect in desk.sent[-1].suspects[:2]] == ["db", "db"]


@pytest.mark.parametrize(
    ("keys", "other", "later", "pages"),
    [
        ("", "x", 0, 2),
        ("", "A", 2, 1),
        ("", "a", 20, 2),
        ('labels = { service = "shop" }', "x", 0, 1),
        ('depends = { a = ["x"] }', "x", 0, 1),
        ('depends = { a = ["y"], y = ["x"] }', "x", 0, 1),
        ('depends = { a = ["y"], x = ["y"] }', "x", 0, 1),
        ('depends = { a = ["y"], x = ["z"] }', "x", 0, 2),
    ],
)
def test_only_what_starts_together_and_shares_something_is_one(desk, keys, other, later, pages):
    desk = desk(m=keys, n=keys)
    desk.rows(30, 60, send=False)
    desk.rows(later + 1, [20] * later + [60], on=other, monitor="n")
    assert len(desk.sent) == pages


def test_the_dependency_is_suspected_first(desk):
    desk = desk(m='depends = { api = ["db"] }')
    desk.rows(3, 60, on="api db")
    assert [suspect.machine for suspect in desk.sent[0].suspects] == ["db", "api"]


def test_a_label_that_the_whole_monitor_has_ties_nothing(desk):
    desk = desk(m='labels = { team = "water" }')
    for name, rack in zip("abcd", "1123", strict=True):
        desk.machine(name, rack=rack, job="node")
    desk.rows(1, 60, on="c d")
    desk.rows(30)
    desk.rows(1, 60, on="a b")
    opened = [machines for status, machines in desk.said("status", "machines") if status == "open"]
    assert opened == [[], [], ["a", "b"]]


def test_a_hosts_exporters_are_one_machine(desk):
    desk = desk(m="", n="")
    desk.machine("one", instance="db1:9100")
    desk.machine("two", "n", instance="db1:9187")
    desk.rows(1, 60, on="one", send=False)
    desk.rows(1, 60, on="two", monitor="n")
    assert len(desk.sent) == 1


def test_in_a_large_fleet_three_at_once_may_be_chance(desk):
    desk = desk()
    desk.rows(1, on=" ".join(map(str, range(3_000))))
    for on in ("1", "1 2", "1 2 3"):
        desk.rows(1, 60, on=on)
    assert desk.said("machine") == ["1", "2", "3"]


def test_a_new_member_with_its_groups_fault_pages_no_more(desk):
    desk = desk()
    for name, born in (("old", 0), ("new", 100), ("other", 0)):
        desk.machine(name).group, desk.machine(name).watched_from = "web", START + 60 * born
    desk.rows(100, 60, on="old")
    desk.rows(50, 60, on="old new")
    assert len(desk.sent) == 1
    desk.rows(1, 60, on="old new other")
    assert desk.said("machine") == ["old", "other"]


def test_an_acknowledged_group_takes_in_no_newcomer(desk):
    desk = desk()
    fleet(desk)
    desk.rows(1, 60, on="a b c")
    desk.answer("acknowledge")
    desk.rows(1, 20, 0, on="d")
    assert desk.said("machine", "reason")[1:] == [("d", "flow = 0")]


def test_an_acknowledged_group_is_sent_again_when_a_member_gets_worse(desk):
    desk = desk()
    fleet(desk)
    desk.rows(1, 60, on="a b c")
    desk.answer("acknowledge")
    desk.rows(2, 60, 0, on="b")
    assert desk.said("pages", "acknowledged") == [(1, False), (2, False)]
    assert desk.sent[-1].reason.startswith("b has got worse")


def test_an_answer_to_a_group_overwrites_no_members_own(desk):
    desk = desk()
    fleet(desk)
    desk.rows(1, 60, on="a b c")
    group = desk.sent[0].id
    first = desk.store.members(group)[0].id
    desk.answer("fault", first)
    for answer, others in (("normal", "normal"), ("acknowledge", "normal"), ("undo", None)):
        desk.answer(answer, group)
        assert [m.verdict for m in desk.store.members(group)] == ["fault", others, others]
    assert desk.said("status") == ["open"]


def test_normal_resolves_a_group_and_undo_opens_it_again(desk):
    desk = desk()
    fleet(desk)
    desk.rows(1, 60, on="a b c")
    desk.answer("normal")
    desk.rows(5, 60, on="a b c")
    desk.answer("undo")
    assert desk.said("status") == ["open", "resolved", "open"]
    assert len(set(desk.said("id"))) == 1


def test_an_incident_waits_for_others_to_join_it(desk, wait):
    desk = desk()
    fleet(desk)
    desk.rows(1, 60, send=False)
    assert not desk.dispatcher.run()
    desk.rows(1, 60, on="a b c", send=False)
    wait(11)
    assert [each.machines for each in desk.dispatcher.run()] == [["a", "b", "c"]]
