"""The page in real browsers, by really clicking."""

import base64
import csv
import re
from pathlib import Path

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select

import optgap
from optgap.boards.board import draw_up
from optgap.rendering.report.series import PALETTE, series_of
from optgap.rendering.report.writing import write_report
from support import NASTY, command, program, wait_for
from support.boards import made_row

GAME = "broker-partial-xi0:steps=50"


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("headless=new", "no-sandbox", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(program("firefox-esr")).resolve())
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    options.set_preference("browser.download.viewableInternally.enabledTypes", "")
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Reader:
    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads

    def open(self, page, width=1200):
        self.driver.set_window_size(width, 900)
        self.driver.get("about:blank")
        self.driver.get(page.absolute().as_uri())
        wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, "iframe, html[data-ready]"))
        self.driver.execute_script(
            "window.errors = []; onerror = onunhandledrejection = (e) => errors.push(String(e.reason ?? e))"
        )

    def go(self, scenario):
        self.click(
            wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, "[data-ready] .grid"))[0].find_element(
                By.LINK_TEXT, scenario
            )
        )
        self.wait_for_figures()

    def wait_for_figures(self):
        wait_for(lambda: self.all(".chart") and all(chart.text for chart in self.all(".chart")))

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, f".view:not([hidden]) {selector}")

    def one(self, selector):
        return self.all(selector)[0]

    def click(self, element):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def drawn(self):
        script = "return [...document.querySelector('.view:not([hidden]) [aria-label^=\"How far\"]').querySelectorAll('text')].map((t) => t.textContent)"
        return self.driver.execute_script(script)

    def download(self, selector, pattern):
        self.click(self.one(selector))
        return wait_for(lambda: [file for file in self.downloads.glob(pattern) if file.stat().st_size])[0]


@pytest.fixture(scope="module", params=[chromium, firefox])
def reader(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as driver:
        yield Reader(driver, downloads)


def test_a_reader_finds_the_answers_and_takes_them_away(reader, folder):
    reader.open(folder / "report.html")
    first_screen = reader.driver.find_element(By.TAG_NAME, "main").text
    for words in (
        "10 controllers on 3 games",
        "Suite suite",
        "2 seeds",
        "50 test paths",
        "sysid-lqr@5e4",
        "Failed or missing: 2",
        "ValueError: <b>bold</b>",
        "in fit",
        "How to cite",
    ):
        assert words in first_screen

    reader.go(GAME)
    table = reader.one("table").text
    assert all(words in table for words in (*NASTY, "failed: ValueError: <b>bold</b>", "n/a: "))
    titles = [title.text for title in reader.all("figure h2")]
    assert {"How fast does it learn?", "On which part of the state?", "How much data does it need?"} <= set(titles)
    assert {"How does it depend on impact?", "How does it depend on rate?", "When is it lost?"} <= set(titles)
    assert {f"{NASTY[1]}@4e6", f"{NASTY[3]}@4e6", "regret (log scale)"} <= set(reader.drawn())
    reader.click(next(label for label in reader.all("th label") if NASTY[3] in label.text))
    wait_for(lambda: f"{NASTY[3]}@4e6" not in reader.drawn())
    assert "7 of 9 rows" in reader.one(".chosen").text

    first, second = reader.all(".pair select")
    Select(first).select_by_visible_text("sysid-lqr@5e4")
    Select(second).select_by_visible_text("idle")
    expected = optgap.compare(folder, ["sysid-lqr@5e4", "idle"], scenarios=GAME).iloc[0]
    sentence = reader.one(".verdict").text
    assert sentence.startswith(expected.verdict)
    assert f"{expected.difference:.3g}, with 95% interval [{expected.low:.3g}, {expected.high:.3g}]" in sentence
    second.send_keys(Keys.ARROW_DOWN)
    assert reader.one(".verdict").text != sentence

    with reader.download("[data-table=csv]", "*.csv").open(encoding="utf-8-sig") as stream:
        assert len(list(csv.DictReader(stream))) == 11
    assert r"\toprule" in reader.download("[data-table=tex]", "*.tex").read_text()
    assert reader.download("[data-image=png]", "*.png").read_bytes().startswith(b"\x89PNG")
    picture = reader.download("[aria-label^='How far'] ~ * [data-image=svg]", "*.svg").read_text()
    assert all(words in picture for words in ("How far from optimal?", GAME, "regret (log scale)", "controller"))
    assert reader.driver.execute_script("return [errors, performance.getEntriesByType('resource').length]") == [[], 0]
    assert "hacked" not in reader.driver.title


def test_a_link_keeps_its_game_rows_and_pair_and_leads_back(reader, folder):
    def chosen():
        return [box.is_selected() for box in reader.all("th input")], reader.one(".verdict").text

    reader.open(folder / "report.html")
    reader.go("../../<i>up")
    at_first = chosen()
    reader.click(next(label for label in reader.all("th label") if NASTY[2] in label.text))
    Select(reader.all(".pair select")[0]).select_by_visible_text("idle")
    expected = chosen()
    assert expected[0] != at_first[0] and expected[1] != at_first[1]
    link = reader.driver.current_url
    reader.driver.get("about:blank")
    reader.driver.get(link)
    wait_for(lambda: reader.one("h1").text == "../../<i>up")
    assert chosen() == expected
    reader.click(reader.one(".back a"))
    wait_for(lambda: "controllers on" in reader.one("h1").text)


def test_a_cell_of_the_grid_leads_to_its_verdict(reader, folder):
    reader.open(folder / "report.html")
    cell = reader.one(".grid td.worse a")
    name = cell.get_attribute("title").rpartition(" on ")[0]
    assert cell.text.startswith("✗")
    reader.click(cell)
    wait_for(lambda: reader.all(".verdict"))
    assert reader.one(".verdict").text.startswith("heuristic is better")
    assert name in reader.one(".verdict").text


def test_a_table_sorts_both_ways_with_what_has_no_figure_last(reader, folder):
    reader.open(folder / "report.html")
    reader.go(GAME)
    for reverse in (False, True):
        reader.click(next(button for button in reader.all(".sort") if button.text == "regret"))
        lines = [line.find_elements(By.TAG_NAME, "td") for line in reader.all(".results tbody tr")]
        regrets = [float(cells[1].text) for cells in lines[:9]]
        assert regrets == sorted(regrets, reverse=reverse)
        assert [len(cells) for cells in lines[9:]] == [1, 1]


def test_the_legend_picks_a_line_and_a_tooltip_can_be_read_in_the_dark(reader, folder):
    reader.open(folder / "report.html")
    reader.driver.execute_script("document.documentElement.dataset.theme = 'dark'")
    reader.go(GAME)
    chart = reader.one("[aria-label^='How is its profit']")

    def bold_lines():
        return sum(
            float(line.get_attribute("opacity")) > 0.5
            for line in chart.find_elements(By.CSS_SELECTOR, ".mark-line path")
        )

    assert bold_lines() == 8
    reader.click(
        next(text for text in chart.find_elements(By.CSS_SELECTOR, ".mark-text text") if text.text == "heuristic")
    )
    wait_for(lambda: bold_lines() == 1)
    ActionChains(reader.driver).move_to_element(chart.find_elements(By.CSS_SELECTOR, ".mark-symbol path")[5]).perform()
    (tip,) = wait_for(
        lambda: reader.driver.find_elements(
            By.CSS_SELECTOR,
            "#vg-tooltip-element.visible td.value:first-of-type, #vg-tooltip-element.visible tr:first-child td.value",
        )
    )
    colours = [
        "#" + bytes(map(int, re.findall(r"\d+", tip.value_of_css_property(name))[:3])).hex()
        for name in ("color", "background-color")
    ]
    assert contrast(*colours) > 4.5


def test_copying_and_printing_keep_every_column(reader, folder):
    reader.open(folder / "report.html")
    reader.go(GAME)
    copy = "getSelection().selectAllChildren(arguments[0]); return getSelection().toString()"
    copied = reader.driver.execute_script(copy, reader.one("table"))
    assert re.search(r"idle *\t\d *\t[\d.]+ *\t\[", copied)
    Path("printed.pdf").write_bytes(base64.b64decode(reader.driver.print_page()))
    printed = command(program("pdftotext"), "-layout", "printed.pdf", "-").stdout
    assert re.search(r"controller +rank +regret .* RMSE .* seconds +seeds", printed)
    assert "How these results were made" in printed


def test_nothing_is_cut_off_on_a_phone(reader, folder):
    """A window can't be made so narrow, and a frame can."""
    Path("phone.html").write_text(
        f'<iframe src="{(folder / "report.html").as_uri()}" width=390 height=800 frameborder=0>'
    )
    reader.open(Path("phone.html"))
    reader.driver.switch_to.frame(0)
    cut_off = """return [...document.querySelectorAll('td, th, p, pre, select, text')]
        .filter((e) => e.getBoundingClientRect().right > 390).map((e) => e.outerHTML.slice(0, 200))"""
    assert reader.driver.execute_script(cut_off) == []
    reader.go(GAME)
    assert reader.driver.execute_script(cut_off) == []


def luminance(colour):
    channels = np.array([int(colour[at : at + 2], 16) for at in (1, 3, 5)]) / 255
    return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]


def contrast(first, second):
    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)


def test_both_themes_meet_wcag_aa(reader, folder):
    pairs = re.findall(r"--(\w+): light-dark\((#\w+), (#\w+)\)", (folder / "report.html").read_text())
    for theme in ({name: light for name, light, _ in pairs}, {name: dark for name, _, dark in pairs}):
        assert (
            min(
                contrast(theme[a], theme[b])
                for a in ("ink", "quiet", "link", "warning")
                for b in ("page", "card", "own")
            )
            >= 4.5
        )
        assert min(contrast(theme["ink"], theme[cell]) for cell in ("formula", "win", "loss")) >= 4.5
        assert min(contrast(colour, theme["page"]) for colour in PALETTE) >= 3
    reader.open(folder / "report.html")
    body = reader.driver.find_element(By.TAG_NAME, "body")
    before = body.value_of_css_property("background-color")
    reader.driver.find_element(By.ID, "theme").click()
    assert body.value_of_css_property("background-color") != before


def test_a_long_table_can_be_drawn_compared_and_passed_by_keyboard(reader):
    random = np.random.default_rng(0)
    board = draw_up([made_row(f"row-{n}", n * random.gamma(9, size=(2, 20))) for n in range(122)])
    reader.open(next(write_report(board, [], [], Path("long"))))
    reader.wait_for_figures()
    reader.click(reader.one("[data-choose=all]"))
    wait_for(lambda: sum(text.startswith("row-") for text in reader.drawn()) == 122)
    assert "≤ 0" in reader.drawn()
    for select, name in zip(reader.all(".pair select"), ["row-40", "row-117"], strict=True):
        Select(select).select_by_visible_text(name)
    assert reader.one(".verdict").text.startswith("row-40 is better")
    boxes = reader.all("th input")
    boxes[0].send_keys(Keys.ARROW_DOWN)
    assert reader.driver.switch_to.active_element == boxes[1]
    boxes[1].send_keys(Keys.TAB)
    assert reader.driver.switch_to.active_element.text == "CSV"


def test_a_controller_keeps_its_colour_in_every_game():
    board = draw_up(
        [
            made_row(name, [size, size + 1], game)
            for game, sizes in (("g", (1, 5)), ("h", (5, 1)))
            for name, size in zip("ab", sizes, strict=True)
        ]
    )
    assert len({(row.plan.controller, each.colour) for row, each in series_of(board).items()}) == 2
    assert len({each.colour for each in series_of(board).values()}) == 2
