"""The server's page, in headless Chromium."""

import re
import shutil

import pytest
import servers
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
SENTENCE = "Éric’s black cat is tired."
GIBBERISH = "Xqzt vrrkp wqxzl jjkqw zzxqv."

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def blank(browser):
    """A tab that must raise no error, and load nothing from elsewhere."""
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(has_touch=True, permissions=permissions) as context:
        page, urls, faults = context.new_page(), [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda x: "Failed to load" in x.text or faults.append(x.text))
        yield page
    assert all(url.startswith("http://127.0.0.1:") for url in urls)
    assert not faults


@pytest.fixture
def page(blank, server):
    blank.goto(server.url)
    return blank


def translated(page, text):
    page.locator("#source").fill(text)
    expect(box := page.locator("#translation")).to_have_attribute("aria-busy", "false")
    return box.text_content()


def test_an_answer_to_older_text_is_marked_until_the_new_one_comes(page, shipped):
    old, new = (one.text for one in shipped.translate(["It is late.", "It is late. Come in."]))
    assert translated(page, "It is late.") == old
    expect(page.locator("#details")).to_be_visible()
    held = []
    page.route("**/*:predict", lambda route: held.append(route))
    with page.expect_request("**/*:predict"):
        page.get_by_role("textbox", name="English").press_sequentially(" Come in.")
    expect(page.locator("#translation")).to_have_class("stale")
    expect(page.locator("#state")).to_have_text("Translating…")
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()
    page.unroute("**/*:predict")
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == new


def test_a_long_text_goes_in_parts_and_an_edit_sends_only_its_line(page, shipped):
    lines = [f"Room {n} is open.{' ' * 300}" for n in range(160)]
    sent = []
    page.on("request", lambda request: sent.append(request.post_data_json or {}))
    assert translated(page, "\n".join(lines)).split("\n") == [
        x.text for x in shipped.translate(lines)
    ]
    expect(page.locator("#size")).to_have_text("50 of 100 KB")
    assert max(len(str(one)) for one in sent) < 10_000
    assert page.locator("#details span").count() < 20
    sent.clear()
    translated(page, "\n".join([*lines, "Come in."]))
    assert [one["instances"] for one in sent if "signature_name" not in one] == [["Come in."]]


def test_the_limit_is_stated_before_and_after_it_is_passed(page):
    expect(page.locator("#size")).to_have_text("0 of 100 KB")
    assert translated(page, "a " * 60_000) == ""
    expect(page.get_by_role("alert")).to_contain_text("over 100 KB")


def test_it_outlives_a_stopped_server_and_a_reload(blank, shipped):
    with servers.running() as first:
        blank.goto(first.url)
        translated(blank, "Hello.")
    blank.locator("#source").fill(SENTENCE)
    expect(blank.get_by_role("alert")).to_have_text("The server cannot be reached. Trying again…")
    with servers.running("--rest-port", first.url.rpartition(":")[2]):
        expect(blank.locator("#translation")).to_have_text(shipped.translate([SENTENCE])[0].text)
        expect(blank.locator("#notice")).to_be_empty()
        blank.reload()
        expect(blank.locator("#source")).to_have_value(SENTENCE)
        expect(blank.locator("#translation")).to_have_text(shipped.translate([SENTENCE])[0].text)


def test_alignment_is_of_one_sentence_and_works_by_mouse_touch_and_keyboard(page, shipped):
    [expected] = shipped.translate([SENTENCE], align=True)
    translated(page, f"It is late. {SENTENCE}")
    expect(page.locator("#source-words")).to_have_text("It is late.")
    page.get_by_role("button", name="Translate a file").focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#source-words")).to_have_text(SENTENCE)
    words = page.locator("#target-words span")

    def check(number):
        link = expected.alignment[number]
        expect(page.locator(".lit")).to_have_text(
            [SENTENCE[link.source], expected.text[link.target]]
        )

    words.nth(0).hover()
    check(0)
    words.nth(1).tap()
    check(1)
    page.keyboard.press("ArrowRight")
    check(2)


def test_other_wordings_are_in_order_and_can_be_used(page, shipped):
    [expected] = shipped.translate([SENTENCE], n_best=5)
    others = [one.text for one in sorted(expected.alternatives, key=lambda one: -one.score)]
    translated(page, SENTENCE)
    expect(page.locator("li")).to_have_text(others)
    page.locator("li button").first.click()
    expect(page.locator("#translation")).to_have_text(others[0])
    expect(page.locator("li").first).to_have_text(expected.text)


def test_doubtful_sentences_are_marked_in_the_lines_own_translation(page, shipped):
    lines = [f"The door is open. {GIBBERISH} It is late.", "", ' He said: "Ask Dr. Lee. Go." ']
    assert translated(page, "\n".join(lines)).split("\n") == [
        x.text for x in shipped.translate(lines)
    ]
    sentences = page.locator(".sentence")
    expect(sentences.nth(0)).to_have_class("sentence")
    expect(sentences.nth(1)).to_have_class("sentence doubtful")
    expect(sentences.nth(1)).to_have_text(shipped.translate([GIBBERISH])[0].text)
    expect(page.locator("#state")).to_contain_text("to check")


def test_markup_stays_text(page):
    tags = ['<img src="x" onerror="document.title=1">', "<b>", "</b>"]
    translated(page, "You are {} very {}tired{}.".format(*tags))
    for tag in tags:
        for place in ("#translation", "li >> nth=0", "#source-words", "#target-words"):
            expect(page.locator(place)).to_contain_text(tag)
    assert not page.locator("main img, main b").count()
    assert page.title() == "gnmt-tf"


def test_a_file_goes_in_and_its_translation_comes_out(page, shipped, tmp_path):
    (file := tmp_path / "notes.md").write_text("# The door\n\nYou are *tired*.\n")
    shipped.translate_file(file, tmp_path / "expected.md")
    with page.expect_download() as download:
        page.locator("#file").set_input_files(file)
    assert download.value.suggested_filename == "notes.fr.md"
    assert download.value.path().read_bytes() == (tmp_path / "expected.md").read_bytes()
    page.locator("#file").set_input_files(file.rename(tmp_path / "notes.pdf"))
    expect(page.locator("#file-state")).to_contain_text("notes.pdf was not translated")


def test_a_key_a_choice_of_model_and_each_languages_direction(blank, tmp_path):
    (keys := tmp_path / "keys").write_text("open-sesame")
    other = servers.copy_of_included(tmp_path / "other", ["en", "ar"])
    with servers.running("-m", "included", "-m", other, "--api-keys", keys) as server:
        blank.goto(server.url)
        blank.get_by_label("API key").fill("open-sesame")
        blank.keyboard.press("Enter")
        assert translated(blank, "שלום is a greeting.")
        for box in ("#source", "#translation"):
            expect(blank.locator(box)).to_have_css("direction", "ltr")
        with blank.expect_request("**/other:predict"):
            blank.get_by_label("Model").select_option(label="English → Arabic (other)")
        expect(blank.get_by_role("group", name="Arabic")).to_have_css("direction", "rtl")


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = (int(value) / 255 for value in re.findall(r"\d+", colour))
    r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * r + 0.7152 * g + 0.0722 * b


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast_and_fits_a_phone(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 320, "height": 640})
    translated(page, f"{SENTENCE} See https://example.org/{'a' * 80}")
    page.locator("#target-words span").first.hover()
    colours = page.locator("body, body *").evaluate_all(
        """all => all.map(one => {
          let behind = one;
          while (getComputedStyle(behind).backgroundColor.startsWith("rgba"))
            behind = behind.parentElement;
          return [getComputedStyle(one).color, getComputedStyle(behind).backgroundColor];
        })"""
    )
    for pair in colours:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    assert page.evaluate("document.documentElement.scrollWidth") == 320
