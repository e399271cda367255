"""The .tflite in headless Chromium, in the demo's worker, beside Python.

Needs `chromium` and `node` on PATH, and `npm ci` in serving/browser.
"""

import contextlib
import functools
import http.server
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import typer
from agreement import ROOT, Agreement, Timed
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_TRANSLATE = """async (lines) => {
  const worker = new Worker("worker.js");
  const results = [];
  for (const request of [null, lines[0], ...lines]) {
    const { port1, port2 } = new MessageChannel();
    const began = performance.now();
    worker.postMessage(request, [port2]);
    const { data } = await new Promise((resolve) => (port1.onmessage = resolve));
    if (data.error) throw new Error(data.error);
    results.push([data.value?.text, (performance.now() - began) / 1000]);
  }
  return results;
}"""


@contextlib.contextmanager
def _serving(folder: str) -> Iterator[str]:
    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

    handler = functools.partial(Files, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def main(model: str, source: Path, reference: Path, lines: int = 200) -> None:
    """Print agreement, BLEU and times. Fail if the browser is not close to Python."""
    agreement = Agreement(model, source, reference, lines)
    with tempfile.TemporaryDirectory() as site, sync_playwright() as playwright:
        build = ["node", ROOT / "serving/browser/build.ts", agreement.tflite, "-o", site]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        Path(site, "blank.html").touch()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page = browser.new_page()
        with _serving(site) as url:
            page.goto(f"{url}/blank.html")
            timed = page.evaluate(_TRANSLATE, agreement.sources)
        name = f"Chromium {browser.version}"
    loaded, first, *results = map(Timed._make, timed)
    print(f"Loads in {loaded.seconds:.1f} s; first line {1000 * first.seconds:.0f} ms\n")
    raise typer.Exit(not agreement.report({name: results}))


if __name__ == "__main__":
    typer.run(main)
