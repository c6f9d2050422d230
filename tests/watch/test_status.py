"""What the console and the metrics say of a machine, without a browser."""

import re

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from watch.plant import FILE, PUMPS, readings

from tocsin.datasets import make_plant
from tocsin.deploy.http import Access
from tocsin.watch.console import Health, create_app

FAULT = [("north", 200, 215)]


def console(plant, **problems):
    health = Health(problems or {"pumps": None})
    return TestClient(create_app(plant.folder / "state", Access("127.0.0.1", 0), health))


def figures(client, name, query=""):
    families = text_string_to_metric_families(client.get(f"/metrics{query}").text)
    samples = (sample for family in families for sample in family.samples)
    return [sample for sample in samples if sample.name == f"tocsin_watch_{name}"]


def states(client):
    return {each.labels["state"]: each.value for each in figures(client, "machines") if each.value}


def is_green(client, path="/"):
    return bool(re.search(r'class="(good|normal)"', client.get(path).text))


def test_green_means_judged_just_now(plant, wait):
    plant.once(readings(0, 150))
    assert (states(client := console(plant)), is_green(client)) == ({"normal": 2}, True)
    wait(250)
    assert (states(client), is_green(client)) == ({"stale": 2}, False)
    plant.once(readings(150, 151))
    assert states(client) == {"normal": 2}


def test_a_machine_that_stopped_early_in_a_backlog_is_not_green(plant):
    plant.configure(f"{PUMPS}silence = false")
    plant.once(pd.concat([readings(0, 150, ["north"]), readings(0, 200, ["south"])]))
    assert states(console(plant)) == {"normal": 1, "stale": 1}


def test_no_machine_is_green_while_its_source_is_dead(plant):
    plant.once(readings(0, 150))
    plant.feed.unlink()
    plant.feed.mkdir()
    assert plant.once().failed
    assert (states(client := console(plant)), is_green(client)) == ({"stale": 2}, False)


def test_no_machine_is_green_after_its_monitor_left_the_file(plant):
    plant.once(readings(0, 150))
    north = plant.machines()["north"].id
    plant.file.write_text(plant.file.read_text().replace('"pumps"', '"renamed"'))
    plant.once()
    for path in ("/monitor?name=pumps", f"/machines/{north}"):
        assert not is_green(console(plant, renamed=None), path)


def test_a_store_that_cannot_be_written_fails_the_monitor(plant):
    plant.once(readings(0, 150))
    plant.append(readings(150, 160))
    with plant.store() as store:
        refusal = "BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
        store._sql.execute(f"CREATE TRIGGER full_disk BEFORE INSERT ON machines {refusal}")
    assert "disk is full" in plant.once().monitors[0].problem
    client = console(plant, pumps="Its disk is full.", unstarted="So is this one's.")
    assert [each.value for each in figures(client, "monitor_up")] == [0, 0]
    assert ("Its disk is full." in client.get("/").text, is_green(client)) == (True, False)


def test_a_button_works_after_a_restart(plant):
    plant.once(readings(0, 210, faults=FAULT))
    page = f"/incidents/{plant.incidents()[0]['id']}"
    key = re.search(r'name="key" value="(.+?)"', console(plant).get(page).text)[1]
    assert console(plant).post(f"{page}/fault", data={"key": "x"}).status_code == 403
    after = console(plant).post(f"{page}/fault", data={"key": key})
    assert re.search(r"open · \w+ · called a fault", after.text)


def test_find_ignores_spaces_and_case(plant):
    plant.once(readings(0, 10))
    assert "<h2>1 machine" in console(plant).get("/monitor?name=pumps&find=+NORTH+").text


def test_the_column_at_fault_is_drawn_first_also_once_it_is_over(plant):
    rows = readings(0, 260, ["north"], FAULT)
    others = {f"c{at}": readings(0, 260, [f"c{at}"])["flow"] for at in range(10)}
    plant.once(pd.concat([pd.DataFrame(others), rows], axis=1))
    path = f"/machines/{plant.machines()['north'].id}"
    first, second = (
        re.findall(r'"name":"(temp|flow|c\d)"', console(plant).get(f"{path}?page={page}").text)
        for page in (1, 2)
    )
    assert (first[0], len({*first, *second})) == ("temp", 12)


def test_metrics_keep_the_labels_of_the_source(plant):
    plant.once(readings(0, 150))
    north = plant.machines()["north"]
    north.labels = {"instance": "a:1", "service.name": "b", "column": "c", "__name__": "d"}
    with plant.store() as store:
        store.put_machines([north])
    (sample,) = figures(console(plant), "score", "?machines=1")
    assert sample.labels == {
        "monitor": "pumps", "machine": "north", "instance": "a:1", "service_name": "b",
        "exported_column": "c", "exported__name__": "d",
    }  # fmt: skip
    assert figures(console(plant), "unexported_machines", "?machines=1")[0].value == 1


def test_a_group_shows_its_suspects_in_order_and_what_else_moved(plant):
    plant.configure(f'{FILE}history = "10h"\nby = "pump"\ntolerance = {{ flow = 9 }}')
    faults = [("well", 650, 670), ("east", 652, 670), ("north", 654, 670)]
    rows = readings(0, 670, ["east", "north", "quiet", "well"], faults)
    rows.loc[(rows["pump"] == "quiet") & (rows.index >= 650), "flow"] += 8
    plant.once(rows)
    (group,) = (each for each in plant.incidents() if not each["part_of"])
    suspects, movers = console(plant).get(f"/incidents/{group['id']}").text.split('id="movers"')
    assert re.findall(r">(\d)\. pumps, (\w+)<", suspects) == [
        ("1", "well"), ("2", "east"), ("3", "north"),
    ]  # fmt: skip
    assert re.findall(r'"name":"\d\. (\w+): temp"', suspects) == ["well", "east", "north"]
    assert re.findall(r'"name":"(\w+: \w+)"', movers) == ["quiet: flow"]


def test_the_band_holds_still_while_a_fault_alarms_and_the_rest_is_drawn_as_changed(plant):
    plant.configure(f"{FILE}history = 1200\nrelearn_after = 60")
    rows = make_plant(1_400, anomalies=(), seed=3).drop(columns="label")
    rows["time"] = pd.date_range("2025-01-01", periods=len(rows), freq="s")
    rows.loc[1_205:, "flow_m3_h"] -= 30
    plant.once(rows)
    (stored,), (machine,) = plant.stored().values(), plant.machines().values()
    flow = list(machine.band).index("flow_m3_h")
    bands = np.array(
        [np.frombuffer(row.band).reshape(3, -1)[:, flow] for row in stored[1_200:1_240]]
    )
    widths = bands[:, 2] - bands[:, 1]
    assert widths.min() > widths[0] / 3
    assert "no longer alarming" in console(plant).get(f"/machines/{machine.id}").text


def test_a_fit_that_is_thrown_away_leaves_only_its_reason_in_the_log(plant):
    plant.configure(f"{FILE}history = 300")
    assert plant.once(readings(0, 400)).failed
    assert plant.log and all('Add the key by = "pump"' in line for line in plant.log)
