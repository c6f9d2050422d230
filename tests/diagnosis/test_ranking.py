import math

from tocsin.diagnosis import Departure, rank


def order(departures, **keywords):
    return [departures[one.index].machine for one in rank(departures, **keywords)]


def test_farther_comes_first_and_ties_keep_their_order():
    sizes = {"a": 5, "b": 50, "c": 5, "d": math.inf}
    assert order([Departure(name, "cpu", size, 0) for name, size in sizes.items()]) == list("dbac")
    assert rank([]) == []


def test_earlier_comes_first_unless_within_a_step():
    moved = [Departure("api", "errors", 45, 120), Departure("db", "errors", 40, 0)]
    assert order(moved, step=60) == ["db", "api"]
    assert order(moved, step=300) == ["api", "db"]


def test_a_column_that_moved_on_one_machine_alone_comes_first():
    moved = [Departure(name, "latency", 25, 0) for name in "abcd"] + [Departure("e", "disk", 20, 0)]
    assert order(moved)[0] == "e"


def test_trouble_that_a_dependency_explains_comes_later():
    moved = [Departure("web", "latency", 90, 0), Departure("db", "latency", 30, 0)]
    first, second = rank(moved, {"web": ["db", "cache"]})
    assert (first.index, first.explained_by, second.explained_by) == (1, None, "db")
    assert order(moved, depends={"web": ["db"], "db": ["web"]}) == ["web", "db"]
