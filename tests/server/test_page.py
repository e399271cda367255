"""The server's page, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, server):
    page, urls, faults = browser.new_page(), [], []
    page.on("request", lambda request: urls.append(request.url))
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.goto(server.url)
    yield page
    assert all(url.startswith(server.url) for url in urls)
    assert not faults


def test_typing_shows_the_translation_its_alternatives_and_its_alignment(page, shipped):
    text = "Éric’s black cat is tired."
    [expected] = shipped.translate([text], n_best=5, align=True)
    page.get_by_label("English").press_sequentially(text)
    expect(page.get_by_label("French")).to_have_text(expected.text)
    expect(page.locator("li bdi")).to_have_text([other.text for other in expected.alternatives])
    expect(page.locator("#links path")).to_have_count(len(expected.alignment))
    page.locator("#target-words").get_by_text("noir").hover()
    expect(page.locator("span.lit")).to_have_text(["black", "noir"])
    page.get_by_label("English").clear()
    expect(page.locator("#alignment")).to_be_hidden()


def test_markup_stays_text(page):
    tags = ['<img src="x" onerror="document.title=1">', "<b>", "</b>"]
    page.get_by_label("English").fill("You are {} very {}tired{}.".format(*tags))
    for tag in tags:
        for place in ("output", "li >> nth=0", "#source-words"):
            expect(page.locator(place)).to_contain_text(tag)
    expect(page.locator("#target-words")).to_contain_text("<img")
    assert not page.locator("main img, main b").count()
    assert page.title() == "gnmt-tf"


def test_a_status_is_explained(page):
    page.get_by_label("English").fill("a " * 60_000)
    expect(page.get_by_role("alert")).to_have_text("The text is too long.")
