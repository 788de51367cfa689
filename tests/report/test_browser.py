"""The pages as Chromium lays them out."""

import os
import shutil

import pytest

from pipeline.report import page
from tests.report.examples import example

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CUT_OFF_TEXTS = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect()
    return inner.left < outer.left - 2 || inner.right > outer.right + 2
        || inner.top < outer.top - 2 || inner.bottom > outer.bottom + 2
}).map(text => text.textContent)"""
STYLES_OUTSIDE = """() => [...document.querySelectorAll('body, #host, #host *')].map(element => {
    const style = getComputedStyle(element)
    return [...style].filter(key => !/height|size|origin/.test(key)).map(key => style[key])
})"""


@pytest.fixture(scope="module")
def tab():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.mark.parametrize("name", ["200 terms", "wide", "several targets", "long", "extreme"])
def test_nothing_is_cut_off_in_mlflows_pane_or_on_a_full_screen(tab, name):
    tab.set_content(page.render(example(name)))
    for width in (530, 1440):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate(CUT_OFF_TEXTS) == []


def test_a_fragment_leaves_the_styles_of_a_notebook_alone(tab):
    host = "<div id=host><h1>a</h1><p>b</p><table><tr><td>c</table><svg><path/></svg></div>"
    tab.set_content(host)
    before = tab.evaluate(STYLES_OUTSIDE)
    tab.set_content(host + page.fragment(example("one input")))
    assert tab.evaluate(STYLES_OUTSIDE) == before
