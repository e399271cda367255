"""The TypeScript wrapper and the static demo, in headless Chromium."""

import functools
import http.server
import runpy
import shutil
import subprocess
import threading

import flatbuffers
import pytest
import toy
from ai_edge_litert import schema_py_generated as schema
from playwright.sync_api import Error, expect, sync_playwright

from gnmt_tf.folder import ModelFolder

DEMO = toy.ROOT / "serving/browser"
PYTHON_WRAPPER = runpy.run_path(str(toy.ROOT / "serving/device/translator.py"))["Translator"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
LOADING = 60_000
# Platforms round differently, so these leave a model little choice.
SHORT = "The door is open."
LONG = f"{SHORT} See https://example.org/{'a' * 150}. " * 25

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and (DEMO / "node_modules").is_dir()),
    reason="needs chromium on PATH, and `npm ci` in serving/browser",
)


def serve(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server, f"http://127.0.0.1:{server.server_port}/"


def stop(server):
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run(["node", DEMO / "build.ts", "-o", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def run(browser, site):
    """Runs JavaScript in a page that has the wrapper's `Translator`, with LiteRT.js loaded."""
    script = """import { loadLiteRt } from "@litertjs/core";
        import { Translator } from "../device/Translator.ts";
        Object.assign(globalThis, { loadLiteRt, Translator });"""
    bundle = ["node_modules/.bin/esbuild", "--bundle", "--tsconfig=tsconfig.json"]
    bundled = subprocess.check_output(bundle, input=script, text=True, cwd=DEMO)
    (site / "blank.html").touch()
    server, url = serve(site)
    page = browser.new_page()
    page.goto(f"{url}blank.html")
    page.add_script_tag(content=bundled)
    page.evaluate("async () => void await loadLiteRt('./')")
    yield lambda code, x=None: page.evaluate(f"async (x) => {{ {code} }}", x)
    page.close()
    stop(server)


def test_the_types_check():
    subprocess.run(["npm", "run", "check"], check=True, cwd=DEMO)


def test_the_wrapper_answers_as_the_python_one_does(run, site):
    run("globalThis.model = await Translator.open('model.tflite')")
    with PYTHON_WRAPPER(site / "model.tflite") as python:
        assert run("return model.metadata()") == python.metadata()
        for text in ("", SHORT, "\ufeff🙂", LONG):
            expected = python.translate(text)
            assert run("return model.translate(x)", text) == {
                "text": expected.text,
                "status": "ok",
                "score": pytest.approx(expected.score, rel=0.1, abs=0.1),
                "confidence": pytest.approx(expected.confidence, abs=0.05),
            }
    refusal = {"text": "", "status": "invalid_utf8", "score": 0, "confidence": 0}
    assert run(r"return model.translate('a \ud800')") == refusal
    with pytest.raises(Error, match="TimeoutError"):
        run("await model.translate(x.repeat(20), { signal: AbortSignal.timeout(1) })", LONG)
    with pytest.raises(Error, match="deleted"):
        run("model.close(); await model.translate('')")


@pytest.mark.parametrize("version", [1, 4])
def test_earlier_releases_files_translate_whatever_their_signatures_order(
    run, site, tmp_path, version
):
    archive = toy.ROOT / f"tests/released/format-{version}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    model = schema.ModelT.InitFromPackedBuf(ModelFolder.find(tmp_path / "run").read_tflite())
    model.signatureDefs.reverse()
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    (site / f"{version}.tflite").write_bytes(builder.Output())
    source, target = toy.PAIRS[0]
    result, metadata, untouched = run(
        f"""const bytes = await (await fetch("{version}.tflite")).bytes();
        const before = bytes.toBase64();
        const model = await Translator.open(bytes);
        return [await model.translate(x), await model.metadata(), bytes.toBase64() === before];""",
        source,
    )
    assert (result["text"], result["confidence"], untouched) == (target, None, True)
    assert (metadata and metadata["format_version"]) == (None if version == 1 else version)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("'missing.tflite'", "HTTP 404"),
        ("'index.html'", "not a .tflite"),
        ("(await (await fetch('model.tflite')).bytes()).subarray(0, 100)", "damaged"),
        (
            "(await (await fetch('model.tflite')).bytes()).subarray(0, -1e6)",
            "damaged|Failed to load",
        ),
    ],
)
def test_a_wrong_file_is_named_as_such(run, model, message):
    with pytest.raises(Error, match=message):
        run(f"await Translator.open({model})")


def test_the_demo_translates_and_then_needs_no_server(browser, site, shipped):
    server, url = serve(site)
    context, urls, faults = browser.new_context(), [], []
    context.on("request", lambda request: urls.append(request.url))
    context.on("weberror", faults.append)
    page = context.new_page()
    source, output = page.get_by_label("English"), page.get_by_label("French")

    def shows_the_translation_of(text):
        expected = "\n".join(result.text for result in shipped.translate(text.split("\n")))
        expect(output).to_have_js_property("textContent", expected, timeout=LOADING)
        expect(output).to_have_attribute("aria-busy", "false")

    page.goto(url)
    source.fill(LONG * 8, timeout=LOADING)
    expect(output).to_have_attribute("aria-busy", "true")
    source.clear()
    source.press_sequentially(SHORT)
    shows_the_translation_of(SHORT)

    stop(server)
    page.reload()
    source.fill(text := f'<img src="x">\n\n{SHORT}', timeout=LOADING)
    shows_the_translation_of(text)
    expect(page.get_by_role("alert")).to_be_empty()
    assert all(requested.startswith(url) for requested in urls)
    assert not faults
    context.close()
