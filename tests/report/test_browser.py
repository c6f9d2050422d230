"""Every kind of report, written by its command and opened in real Chromium."""

from pathlib import Path

import pandas as pd
import pytest

import tocsin
from tocsin.report import write_report

SCRIPT = "<script>window.ran=1</script>"
MARKUP = "<a href=x>b</a> &lt; %{y} $1$"
COMMANDS = {
    "detect": (["detect", "data/today.csv", "--detector", "hotelling"], "timeline events roc"),
    "fit": (["fit", "data/today.csv", "--detector", "hotelling", "-o", "m"], "timeline threshold"),
    "score": (["score", "pump.tocsin", "data/today.csv"], "timeline events columns missing vif"),
    "validate": (["validate", "data/today.csv", "--detector", "hotelling"], "folds roc"),
    "evaluate": (["evaluate", "data/today.csv", "--score", SCRIPT], "timeline roc vus_surface"),
    "benchmark": (["benchmark", "data", "--detector", "hotelling"], "leaderboard spread files"),
}


# In pixels, the width of A4 and the height of Letter, less their margins.
PAPER = {"width": 703, "height": 965}
BEYOND = """({width, height}) => [...document.querySelectorAll("td, th, p, li, .chart .main-svg")]
    .filter((part) => {
        const box = part.getBoundingClientRect();
        const tall = part.matches("svg") && part.closest("section").offsetHeight > height;
        return box.right > width + 1 || part.scrollWidth > box.width + 1 || tall;
    })
    .map((part) => `${part.closest("section").id}: ${part.textContent.slice(0, 40)}`)"""


def cut_off_on_paper(page):
    page.emulate_media(media="print")
    page.set_viewport_size(PAPER)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    return page.evaluate(BEYOND, PAPER)


@pytest.fixture
def visit(browser):
    """Opens a report, in a zone far from UTC, and fails on any complaint or request."""
    page, trouble = browser.new_page(timezone_id="Asia/Seoul", has_touch=True), []
    page.set_default_timeout(300_000)
    page.on("console", lambda said: said.type in ("error", "warning") and trouble.append(said.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))

    def opened(path):
        own = Path(path).resolve().as_uri()
        page.on("request", lambda sent: sent.url != own and trouble.append(sent.url[:200]))
        page.goto(own)
        page.wait_for_selector("body.drawn")
        return page

    yield opened
    page.close()
    assert trouble == []


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_draws_offline_and_shows_names_as_text(command, plant, cli, visit):
    _, history, today = plant
    names = {"vibration_mm_s": SCRIPT, "pressure_bar": MARKUP}
    Path("data").mkdir()
    today = today.assign(flow_m3_h=today["flow_m3_h"].mask(today.index == 30))
    today.rename(columns=names).to_csv("data/today.csv", index=False)
    if command == "score":
        history.rename(columns=names).to_csv("history.csv", index=False)
        cli("fit", "history.csv", "--detector", "hotelling", "-o", "pump.tocsin")
    arguments, panels = COMMANDS[command]
    label = [] if command == "benchmark" else ["--label", "label"]
    run = cli(*arguments, *label, "--report", "report.html")
    assert run.code == 0, run.err

    page = visit("report.html")
    assert page.locator("main > :first-child h1").inner_text()
    for panel in panels.split():
        assert page.locator(f"#{panel} .main-svg, #{panel} td").count(), panel
    assert page.evaluate("window.ran") is None
    assert page.locator("main a[href], main svg a").count() == 0
    if command in ("detect", "fit", "score"):
        for chart in ("#timeline .annotation-text", "#vif .ytick"):
            assert {SCRIPT, MARKUP} <= set(page.locator(chart).all_text_contents())
        assert SCRIPT in page.locator("#model").inner_text()
    assert cut_off_on_paper(page) == []


def test_a_phone_reaches_every_event_and_scrolls_over_a_chart_in_the_dark(plant, tmp_path, visit):
    model, history, _ = plant
    data = history.assign(pressure_bar=history["pressure_bar"] + (history.index % 30 == 29))
    result = model.score(data)
    write_report(result, tmp_path / "report.html", data=data)
    page = visit(tmp_path / "report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("#events .unfold").click()
    listed = page.locator("#events tbody tr:not(.original):visible")
    assert listed.count() == len(tocsin.events(result, data)) > 30
    hidden = "box => box.scrollHeight - box.clientHeight + box.scrollWidth - box.clientWidth"
    assert page.locator("#events .scroll").evaluate(hidden) == 0

    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 15, 17)"
    chart = page.locator("#timeline .chart")
    assert "invert" in chart.evaluate("chart => getComputedStyle(chart).filter")

    chart.evaluate("chart => chart.scrollIntoView()")
    state = "chart => [scrollY, chart.layout.xaxis.range]"
    (top, shown), fingers = chart.evaluate(state), page.context.new_cdp_session(page)
    moves = [("touchMove", [{"x": 200 + n * 4, "y": 400 - n * 40}]) for n in range(1, 6)]
    for kind, points in [("touchStart", [{"x": 200, "y": 400}]), *moves, ("touchEnd", [])]:
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"scrollY > {top} + 50", timeout=30_000)
    assert chart.evaluate(state)[1] == shown


def test_a_fleet_with_long_names_fits_on_paper(fleet, tmp_path, visit):
    result, data = fleet
    write_report(result, tmp_path / "report.html", data=data)
    page = visit(tmp_path / "report.html")
    labels = page.locator("#overview .ytick").all_text_contents()
    assert len(set(labels)) == len(labels) == 12
    assert cut_off_on_paper(page) == []
    assert page.pdf(format="Letter").count(b"/Type /Page\n") < 10


def test_an_event_can_be_zoomed_to_at_the_time_that_the_data_gives(plant, tmp_path, visit):
    model, _, today = plant
    write_report(model.score(today), tmp_path / "report.html", data=today, title=SCRIPT)
    page = visit(tmp_path / "report.html")
    assert page.locator("header .subject").inner_text() == SCRIPT

    def shown():
        ends = page.evaluate("document.querySelector('#timeline .chart').layout.xaxis.range")
        return [pd.Timestamp(end) for end in ends]

    assert shown() == today["time"].iloc[[0, -1]].tolist()
    start = pd.Timestamp(page.locator("#events td").nth(1).inner_text())
    page.locator("#events button").first.click()
    low, high = shown()
    assert low < start < high < low + pd.Timedelta(days=3)

    # Between two lanes, where Plotly by itself would not hear the mouse.
    box = page.locator("#timeline .annotation-text", has_text="pressure_bar").bounding_box()
    page.mouse.move(500, box["y"] + 4)
    page.mouse.down()
    page.mouse.move(700, box["y"] + 4, steps=2)
    page.mouse.up()
    assert low < shown()[0] < shown()[1] < high
