"""The page in a real browser. It needs Chromium or Chrome on the PATH."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from fairbench.leaderboard.build import build_leaderboard
from fairbench.results.storage import write_result
from tests.fairbench.made_up_results import random_patients, result_of

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
BOARD = "ward--readmission"

pytestmark = pytest.mark.skipif(not BROWSER, reason="no Chromium or Chrome is on the PATH")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    out = tmp_path_factory.mktemp("boards")
    for method, skill in {"erm": 1.0, "dfc": 1.5, "gbdt": 0.5}.items():
        write_result(
            result_of(random_patients(1500, skill=skill), method, resamples=50, open=True), out / "results"
        )
    build_leaderboard(out / "results", out=out)
    return (out / "index.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def test_one_board_shows_at_a_time_and_has_its_own_address(page, address):
    page.goto(address)
    expect(page.locator("h1:visible")).to_have_text("fairbench leaderboards")
    page.get_by_role("link", name="ward: readmission").last.click()
    expect(page.locator("h1:visible")).to_have_text("ward: readmission")
    assert page.url.endswith(f"#{BOARD}")
    page.go_back()
    expect(page.locator("h1:visible")).to_have_text("fairbench leaderboards")
    page.get_by_label("Board", exact=True).select_option(BOARD)
    page.reload()
    expect(page).to_have_title("ward: readmission")


def test_a_heading_sorts_by_number_and_then_in_reverse(page, address):
    page.goto(f"{address}#{BOARD}")
    table = page.locator("table:visible").first
    for order in (["gbdt", "erm", "dfc"], ["dfc", "erm", "gbdt"]):
        table.get_by_role("button", name="AUROC").click()
        expect(table.locator("tbody th")).to_have_text(order)


def test_a_long_table_is_filtered_by_every_word(page, address):
    page.goto(f"{address}#{BOARD}")
    page.get_by_text("Every metric", exact=True).click()
    detail = page.locator("details[open]")
    detail.get_by_placeholder("Filter rows").fill("DFC brier")
    expect(detail.locator("tbody tr:visible")).to_have_count(1)


def test_on_a_phone_the_table_scrolls_under_its_method_names_and_the_page_does_not(page, address):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{address}#{BOARD}")
    table = page.locator(".scroll:visible").first
    before = table.locator("tbody th").first.bounding_box()["x"]
    assert table.evaluate("table => { table.scrollLeft = 999; return table.scrollLeft }") > 0
    assert table.locator("tbody th").first.bounding_box()["x"] == before
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
