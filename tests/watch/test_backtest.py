"""`--backtest` finds what the watcher would, and leaves no trace."""

import pandas as pd
import pytest
from watch.plant import FILE, PUMPS, minute, readings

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


def without(rows, first, stop, pump=None):
    gone = rows["time"].between(minute(first), minute(stop), inclusive="left")
    return rows[~(gone & (rows["pump"] == (pump or rows["pump"])))]


def silences(plant, cli):
    found = cli("watch", plant.file, "--backtest", "--json").json["incidents"]
    return [(each["machine"], each["start"], each["status"], each["reason"]) for each in found]


@pytest.mark.parametrize("order", ["time", "pump"])
def test_it_finds_the_silences_that_a_live_watcher_saw(plant, cli, wait, order):
    rows = without(without(readings(0, 500), 200, 230, "north"), 300, 340)
    rows = without(without(rows, 400, 403, "south"), 50, 70, "south")  # Brief; in the history.
    plant.once(rows[rows["time"] < minute(190)])
    for start in range(190, 500, 10):
        wait(600)
        plant.once(rows[rows["time"].between(minute(start), minute(start + 9))])
    live = plant.incidents("machine", "start", "status", "reason")
    assert [each[:2] for each in live] == [("north", minute(199)), (None, minute(299))]
    plant.feed.unlink()
    plant.append(rows.sort_values([order, "time"]))
    assert silences(plant, cli) == live


def test_planned_work_summer_time_and_a_wrong_year_are_no_silence(plant, cli):
    planned = f'[[planned]]\nstart = "{minute(300)}"\nend = "{minute(340)}"'
    rows = without(without(readings(0, 500), 300, 340), 125, 185)
    rows.iloc[-9, 0] += pd.Timedelta(days=365)
    plant.append(rows)
    plant.configure(PUMPS, top=planned)
    assert silences(plant, cli) == []
    plant.configure(PUMPS)
    assert [each[1] for each in silences(plant, cli)] == [minute(299)]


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


def test_a_forecast_is_drawn_with_the_limit_that_it_has_not_reached(plant, cli):
    plant.configure(f'{PUMPS}limits = {{ temp = [0, 70] }}\nwarn_before = "3h"')
    rows = readings(0, 400, ["north"])
    plant.append(rows.assign(temp=rows["temp"] + rows.index / 10))
    cli("watch", plant.file, "--backtest", "--report", plant.folder / "r.html")
    report = (plant.folder / "r.html").read_text(encoding="utf-8")
    assert "limit 70" in report and "latest threshold" in report


def test_rows_with_no_times_give_no_rate_and_a_last_line_with_no_newline_is_told(plant, cli):
    plant.configure(f'{FILE}history = 100\nby = "pump"')
    plant.append(readings(0, 400, ["north"], FAULTS).drop(columns="time"))
    (source,) = plant.folder.glob("*.csv")
    source.write_bytes(source.read_bytes().rstrip())
    run = cli("watch", plant.file, "--backtest")
    assert "the pages a week are unknown" in run.out and "no newline yet" in run.err


def test_a_source_that_fails_or_holds_too_little_is_not_called_quiet(plant, cli):
    run = cli("watch", plant.file, "--backtest")
    assert (run.code, "Failing" in run.out) == (1, True)
    plant.append(readings(0, 60))
    assert "no model judged a row" in cli("watch", plant.file, "--backtest").out
