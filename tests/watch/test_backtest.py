"""`--backtest` finds what the watcher would, and leaves no trace."""

import pytest
from watch.plant import FILE, readings

FAULTS = [("north", 700, 715), ("south", 900, 905)]


def test_it_finds_the_incidents_of_a_real_run_and_stores_and_sends_nothing(plant, hook, cli):
    plant.append(readings(0, 1_129, faults=[*FAULTS, ("south", 1_120, 1_129)]))
    before = set(plant.folder.iterdir())
    found = cli("watch", plant.file, "--backtest", "--json").json
    assert (set(plant.folder.iterdir()), hook.posts) == (before, [])
    (monitor,) = found["monitors"]
    assert (monitor["pages"], monitor["budgets"]) == (3, {})
    assert monitor["pages_a_week"] == pytest.approx(30)  # A tenth of a week was judged.
    plant.once()
    assert found["incidents"] == plant.incidents()


def test_it_tries_several_budgets_and_needs_no_secret_of_a_receiver(plant, cli):
    plant.configure(f'{FILE}history = "10h"\nby = "pump"', notify='url = "slack://${NOT_SET}"')
    plant.append(readings(0, 1_000, ["north"], FAULTS))
    run = cli("watch", plant.file, "--backtest", "--json", "--report", plant.folder / "r.html")
    (monitor,) = run.json["monitors"]
    day, week, month = monitor["budgets"].values()
    assert day >= week == monitor["pages_a_week"] >= month > 0
    assert run.err.count("Replaying") == 3
    report = (plant.folder / "r.html").read_text(encoding="utf-8")
    assert "the rate is rough: pumps" in report
    assert f'id="incident_{run.json["incidents"][0]["id"]}"' in report


def test_a_source_that_fails_or_holds_too_little_is_not_called_quiet(plant, cli):
    run = cli("watch", plant.file, "--backtest")
    assert (run.code, "Failing" in run.out) == (1, True)
    plant.append(readings(0, 60))
    assert "no model judged a row" in cli("watch", plant.file, "--backtest").out
