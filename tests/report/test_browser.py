"""The report in Chromium. PYRULEFIT_BROWSER names one, and makes its absence a failure."""

import os
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from report_pages import SECTIONS

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
A4_TEXT_WIDTH = 665
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    named = os.environ.get("PYRULEFIT_BROWSER")
    program = next(filter(None, map(shutil.which, [named] if named else NAMES)), None)
    assert program or not named, f"PYRULEFIT_BROWSER is {named!r}, which was not found."
    if program is None:
        pytest.skip("no Chromium or Chrome on PATH, so the report was not checked in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(params=["known_page", "awkward_page"])
def page(browser, request):
    """An open report, which must load nothing else and raise no dialog or error."""
    address, events = request.getfixturevalue(request.param).path.as_uri(), []
    page = browser.new_page(offline=True)
    page.on("request", lambda sent: sent.url.startswith((address, "data:")) or events.append(sent))
    for name in ("console", "pageerror", "dialog"):
        page.on(name, lambda event: events.append(event))
    page.goto(address)
    yield page
    page.close()
    assert events == []


def test_it_shows_on_a_desk_and_on_a_phone(page, tmp_path):
    assert page.locator("section").evaluate_all("all => all.map(s => s.id)") == SECTIONS
    images = page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0 && !!i.alt)")
    assert len(images) >= 6
    assert all(images)
    assert page.locator("script, b, i, u").count() == 0
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOW) == 0
    page.get_by_role("link", name="Methods").click()
    assert abs(page.locator("#methods").bounding_box()["y"]) < 5
    with page.expect_download() as download:
        page.locator("#table-importance a").click()
    assert download.value.suggested_filename == "importance.csv"
    download.value.save_as(tmp_path / "importance.csv")
    n_shown = page.locator("#table-importance tbody tr").count()
    assert len(pd.read_csv(tmp_path / "importance.csv")["mean_abs"]) == n_shown


def test_it_prints_with_nothing_cut_off(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    assert page.evaluate(OVERFLOW) == 0
    breaking = "all => all.filter(c => getComputedStyle(c).overflowWrap == 'anywhere').length"
    assert page.locator("td, th").evaluate_all(breaking) == 0
    assert page.locator("nav:visible, .csv:visible").count() == 0
    assert 5 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 16
