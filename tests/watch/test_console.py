"""The console of a running watcher, over HTTP and in real Chromium."""

import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from watch.plant import FILE, Plant, readings
from watch.servers import Hook, eventually

TOKEN = "open-sesame"
SCRIPT = '<script>window.ran=1</script>"\\'
COLUMN = "<b>temp</b> %{y}"
FLEET = ["a", "b", "c"]
WRONG = [
    "/monitor?name=x", "/monitor", "/machines/1", "/machines/x", "/incidents/x", "/a/b/c",
    "/incidents/x/normal",
]  # fmt: skip


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """One machine with a fault, a fleet with another, one that learns and one that is silent."""
    plant = Plant(tmp_path_factory.mktemp("console"), hook := Hook())
    plant.configure(f'{FILE}history = "10h"\nby = "pump"\nevery = "200ms"\nsilence = "30m"')
    faults = [(SCRIPT, 690, 700), *((name, 650, 660) for name in FLEET)]
    tables = [
        readings(0, 700, [SCRIPT, *FLEET], faults),
        readings(600, 700, ["new"]),
        readings(0, 620, ["gone"]),
    ]
    plant.once(pd.concat(tables).rename(columns={"temp": COLUMN}))
    yield plant
    hook.stop()


@pytest.fixture(scope="module")
def console(plant, watching):
    with watching(plant.file, "--token", TOKEN) as url:
        yield url


@pytest.fixture
def client(console):
    with httpx.Client(base_url=console, headers={"Authorization": f"Bearer {TOKEN}"}) as client:
        yield client


@pytest.fixture
def page(browser, console):
    """On a phone. Fails on any complaint, and on any request to elsewhere."""
    phone = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
    page = browser.new_page(http_credentials={"username": "me", "password": TOKEN}, **phone)
    page.set_default_timeout(120_000)
    page.trouble = []
    page.on("console", lambda said: said.type == "error" and page.trouble.append(said.text))
    page.on("pageerror", lambda error: page.trouble.append(str(error)))
    page.on("request", lambda sent: console in sent.url or page.trouble.append(sent.url))
    yield page
    page.close()
    assert not page.trouble


def incident_of(plant, machine):
    return [own for own in plant.incidents() if own["machine"] == machine][-1]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= 375 && !window.ran")


def test_an_incident_is_found_read_and_answered_on_a_phone(plant, console, page):
    page.goto(console)
    assert page.inner_text("h1") == "2 open incidents"
    assert page.locator(".chips a").all_inner_texts() == [
        f"{SCRIPT} · incident", "gone · silent", "new · 17%", *FLEET,
    ]  # fmt: skip
    assert fits_the_screen(page)
    page.click("#verdict a:has-text('script')")
    page.wait_for_selector("body.drawn")
    assert page.inner_text(".reason").startswith(COLUMN)
    assert page.locator(".annotation-text").all_text_contents()[0] == COLUMN
    assert "band is several times wider" in page.inner_text("main")
    assert fits_the_screen(page)
    for button, verdict in (("Acknowledge", None), ("a fault", "fault"), ("normal", "normal")):
        page.click(f"button:has-text('{button}')")
        page.wait_for_selector(f"button:disabled:has-text('{button}')")
        answered = incident_of(plant, SCRIPT)
        assert (answered["acknowledged"], answered["verdict"]) == (True, verdict)
    eventually(lambda: (answered["id"], "resolved") in plant.hook.said("id", "status"))
    page.click("text=Take the answer back")
    page.wait_for_selector("button:enabled:has-text('Acknowledge')")
    eventually(lambda: incident_of(plant, SCRIPT)["status"] == "open")


def test_planned_work_is_added_drawn_and_removed(plant, console, page):
    page.goto(f"{console}/planned")
    assert page.input_value("[name=end]") > page.input_value("[name=start]") > "2025"
    fields = {"start": "2025-03-01T11:20", "end": "2025-03-01T11:00", "timezone": ""}
    for name, value in (fields | {"note": SCRIPT, "machines": "a\nb"}).items():
        page.fill(f"[name={name}]", value)
    page.click("text=Add it")
    assert "end must be after start" in page.inner_text(".problem:visible")
    page.trouble.clear()
    page.fill("[name=end]", "2025-03-01T12:00")
    page.click("text=Add it")
    assert SCRIPT in page.inner_text("#planned")
    assert fits_the_screen(page)
    page.goto(f"{console}/machines/{plant.machines()['a'].id}")
    assert page.inner_text("#verdict .state").lower() == "planned"
    assert "Grey is planned work" in page.inner_text("main")
    page.go_back()
    page.click("text=Remove")
    assert page.inner_text("#planned h2") == "0 periods"


def test_every_other_page_draws(plant, console, page):
    page.goto(f"{console}/incidents/{incident_of(plant, None)['id']}")
    page.wait_for_selector("body.drawn")
    assert page.locator("#suspects li").count() == len(FLEET)
    page.click("header a:has-text('pumps')")
    assert page.locator("#machines li").count() == 6
    assert fits_the_screen(page)
    page.click("#machines a:has-text('new')")
    page.wait_for_selector("body.drawn")
    assert "17% of its history" in page.inner_text("#verdict")


def test_another_site_can_neither_press_a_button_nor_frame_one(plant, console, page):
    target = f"{console}/incidents/{incident_of(plant, 'gone')['id']}"
    html = f'<iframe src="{target}"></iframe><form method=post action="{target}/normal"><button>'

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{html}".encode())

    page.goto(console)
    with HTTPServer(("127.0.0.1", 0), Site) as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        assert any("frame-ancestors" in text for text in page.trouble)
        page.click("button")
        assert "not the console's" in page.inner_text("#verdict")
        page.wait_for_url(target)  # So a reload does not post again.
        site.shutdown()
    page.trouble.clear()
    assert not incident_of(plant, "gone")["acknowledged"]


def test_only_health_answers_without_the_token(plant, console):
    incident = f"/incidents/{plant.incidents()[0]['id']}"
    for path in ("/", "/metrics", "/monitor?name=pumps", "/machines/1", incident):
        assert httpx.get(console + path).status_code == 401
    assert httpx.post(f"{console}{incident}/normal").status_code == 401
    assert httpx.get(f"{console}/health").json() == {"status": "ok"}


@pytest.mark.parametrize("path", WRONG)
def test_a_wrong_address_gets_a_page_with_a_way_back(client, path):
    answer = client.get(path)
    assert (answer.status_code, "Back to the overview" in answer.text) == (404, True)


def test_a_page_keeps_itself_current_and_its_zoom_and_admits_when_it_cannot(plant, console, page):
    page.clock.install()
    page.goto(f"{console}/machines/{plant.machines()['a'].id}")
    page.wait_for_selector("body.drawn")
    page.evaluate("document.querySelector('h1').textContent = 'old'")
    stretch = "document.querySelector('.chart').layout.xaxis.range"
    whole, top = page.evaluate(stretch), page.locator(".chart").bounding_box()["y"]
    page.mouse.move(150, top + 80)
    page.mouse.down()
    page.mouse.move(250, top + 80, steps=3)
    page.mouse.up()
    zoom = eventually(lambda: (now := page.evaluate(stretch)) != whole and now, seconds=20)
    page.clock.fast_forward(11_000)
    page.wait_for_selector("h1:text-is('a')")
    assert page.evaluate(stretch) == zoom
    assert not page.trouble
    page.context.set_offline(True)
    eventually(lambda: page.clock.fast_forward(11_000) or page.is_visible("#outdated"))
    page.close()  # Until then, it goes on complaining of failed requests.
    page.trouble.clear()


def test_metrics_give_each_machine_and_all_that_the_rules_use(client, request):
    text = client.get("/metrics").text
    samples = [own for family in text_string_to_metric_families(text) for own in family.samples]
    own = {
        sample.name.removeprefix("tocsin_watch_"): sample.value
        for sample in samples
        if sample.labels.get("machine") == "a" and sample.labels.get("column", "flow") == "flow"
    }
    assert own["expected_low"] < own["observed"] < own["expected_high"]
    assert own["score"] < own["threshold"]
    assert (own["open_incidents"], own["learning"]) == (0, 0)
    assert own["last_row_age_seconds"] > 0
    assert SCRIPT in {sample.labels.get("machine") for sample in samples}
    rules = (request.config.rootpath / "deploy" / "tocsin-watch.rules.yml").read_text()
    assert set(re.findall(r"tocsin_watch_\w+", rules)) <= {sample.name for sample in samples}


def test_the_demo_traces_a_fault_with_no_other_server(watching):
    with watching("--demo") as url:
        eventually(lambda: "intake in pumps is the likeliest cause" in httpx.get(url).text, pause=1)
        assert httpx.get(url, headers={"Host": "other.example"}).is_client_error
