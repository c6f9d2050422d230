"""Mistakes in the file, and its secrets."""

import pytest
from watch.plant import FILE, PUMPS, readings
from watch.servers import free_port

LEARNS = f'{FILE}history = "2h"\n'
SQL = 'history = "1d"\nsource = {{ sql = "{}", query = "SELECT 1" }}'


@pytest.mark.parametrize(
    ("part", "text", "named"),
    [
        ("monitor", f'{FILE}histroy = "2h"', "histroy: there is no such key. Did you mean"),
        ("monitor", FILE, "monitor[1].history"),
        ("monitor", f'{FILE}history = "a fortnight"', "monitor[1].history"),
        ("monitor", f"{FILE}history = 14", "monitor[1].history"),
        ("monitor", 'history = "2h"', "monitor[1].source"),
        ("monitor", 'history = "2h"\nsource = { csv = "a" }', "monitor[1].source"),
        ("monitor", 'history = "2h"\nsource = { file = "a", step = "1m" }', "source.step"),
        ("monitor", 'history = "2h"\nsource = { file = "a", decimal = "x" }', "source.decimal"),
        ("monitor", 'history = "2h"\nsource = { prometheus = "a:1", query = "up" }', "prometheus"),
        ("monitor", SQL.format("nonsense"), "source.sql"),
        ("monitor", SQL.format("oracle+cx_oracle://127.0.0.1"), "driver 'cx_Oracle'"),
        ("monitor", SQL.format("${NOT_SET}"), "source.sql: the environment variable NOT_SET"),
        ("monitor", f'{FILE}model = "absent.tocsin"', "monitor[1].model"),
        ("monitor", f'{LEARNS}model = "watch.toml"', "monitor[1].model"),
        ("monitor", f'{FILE}model = "watch.toml"\nadapt = false', "monitor[1].adapt"),
        ("monitor", f'{LEARNS}adapt = "yes"', "monitor[1].adapt"),
        ("monitor", f'{LEARNS}detector = "magic"', "monitor[1].detector"),
        ("monitor", f'{LEARNS}missing = "guess"', "monitor[1].missing"),
        ("monitor", f"{LEARNS}false_alarm_rate = 2", "monitor[1].false_alarm_rate"),
        ("monitor", f'{LEARNS}false_incidents = "few"', "monitor[1].false_incidents"),
        ("monitor", f'{PUMPS}false_incidents = "1/day"', "monitor[1].false_incidents"),
        ("monitor", f'{LEARNS}direction = "sideways"', "monitor[1].direction"),
        ("monitor", f"{LEARNS}limits = {{ temp = [9, 1] }}", "monitor[1].limits"),
        ("monitor", f'{LEARNS}timezone = "Mars/Olympus"', "monitor[1].timezone"),
        ("monitor", f'{LEARNS}labels = {{ "a b" = "c" }}', "monitor[1].labels"),
        ("monitor", f'{PUMPS}[[monitor]]\nname = "pumps"\n{PUMPS}', "monitor.name"),
        ("monitor", "history = ", "line 4"),
        ("top", "state = 3", "state"),
        ("top", 'stat = "x"', "stat: there is no such key"),
        ("notify", 'email = "me"', "notify[1]"),
        ("notify", 'webhook = "127.0.0.1"', "notify[1].webhook"),
    ],
)  # fmt: skip
def test_a_mistake_names_its_key_before_anything_runs(plant, cli, part, text, named):
    plant.configure(**{part: text})
    run = cli("watch", plant.file, "--once")
    assert (run.code, named in run.err) == (2, True), run.err
    assert not (plant.folder / "state").exists()


def test_a_limit_may_be_open_on_one_side(plant):
    plant.configure(PUMPS + "limits = { temp = [-inf, 20.9] }")
    rows = readings(0, 200, ["north"])
    plant.once(rows)
    assert plant.incidents()[0]["start"] == rows.query("temp > 20.9")["time"].iloc[0].isoformat()


def test_secrets_reach_their_receiver_and_nothing_else(plant, hook, cli, monkeypatch):
    secret = "s3cr3t-t0ken"
    monkeypatch.setenv("SECRET", secret)
    down = f"127.0.0.1:{free_port()}"
    sources = {
        "file": 'file = "${SECRET}.csv"',
        "sql": f'sql = "postgresql+psycopg://me:${{SECRET}}@{down}/db", query = "SELECT 1"',
        "prom": f'prometheus = "http://me:${{SECRET}}@{down}/${{SECRET}}", query = "up"',
    }
    others = "".join(
        f'[[monitor]]\nname = "{name}"\nhistory = "1d"\nsource = {{ {source} }}\n'
        for name, source in sources.items()
    )
    notify = f'webhook = "{hook.url}"\nheaders = {{ Authorization = "Bearer ${{SECRET}}" }}\n'
    notify += f'[[notify]]\nwebhook = "http://{down}/${{SECRET}}"'
    plant.configure(PUMPS + others, notify=notify)
    plant.append(readings(0, 210, faults=[("north", 200, 215)]))
    run = cli("watch", plant.file, "--once")
    assert (run.code, run.out.count("Failing"), secret in run.out + run.err) == (1, 3, False)
    assert hook.headers[0]["Authorization"] == f"Bearer {secret}"
    assert not any(secret.encode() in own.read_bytes() for own in plant.folder.glob("state/*"))
    monkeypatch.delenv("SECRET")
    assert len(cli("incidents", plant.file, "--json").json) == 1
