"""Takes docs/page.png again, with the included model. It needs `chromium` on PATH."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

_TEXT = "The black cat is sleeping in the kitchen. We will leave at 9:30 tomorrow morning."
_SERVE = [sys.executable, "-m", "gnmt_tf", "serve", "--port", "0", "--rest-port", "0"]


def take(url: str, picture: Path) -> None:
    """The page with two sentences translated, and the pointer on a word."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 400})
        page.goto(url)
        page.locator("#source").fill(_TEXT)
        page.locator("#source-words").get_by_text("black").hover()
        expect(page.locator("#target-words .lit").first).to_be_visible()
        page.screenshot(path=picture, full_page=True)


if __name__ == "__main__":
    with subprocess.Popen(_SERVE, stderr=subprocess.PIPE, text=True) as server:
        try:
            take(
                re.findall(r"http://\S+", server.stderr.readline())[0],
                Path(__file__).with_name("page.png"),
            )
        finally:
            server.kill()
