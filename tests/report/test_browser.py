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


@pytest.fixture
def visit(browser):
    """Opens a report, in a zone far from UTC, and fails on any complaint or request."""
    page, trouble = browser.new_page(timezone_id="Asia/Seoul"), []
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


def test_every_event_is_in_reach_on_a_phone(plant, tmp_path, visit):
    model, history, _ = plant
    data = history.assign(pressure_bar=history["pressure_bar"] + (history.index % 30 == 29))
    result = model.score(data)
    write_report(result, tmp_path / "report.html", data=data)
    page = visit(tmp_path / "report.html")
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("#events .unfold").click()
    assert page.locator("#events tbody tr:visible").count() == len(tocsin.events(result, data)) > 30
    hidden = "box => box.scrollHeight - box.clientHeight + box.scrollWidth - box.clientWidth"
    assert page.locator("#events .scroll").evaluate(hidden) == 0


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
