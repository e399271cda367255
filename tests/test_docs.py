"""The manual's examples, each page's in order, in a folder with the files that they name.

Commands run in this process. To keep them quick, training stops before its first step, and an
export is a copy of the included model. Other tests cover those two.
"""

import gzip
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import toy
import typer.main
from typer.testing import CliRunner

from gnmt_tf.cli.main import app
from gnmt_tf.folder import ModelFolder, versions
from gnmt_tf.workflows.start import load_model

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "saved_models/en-fr/README.md"]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Their figures come from public corpora, which are not in the repository.
NEED_DATA = {"benchmarks.md", "reproductions.md", "en-fr/README.md"}
INSTALLING = re.compile(r"^(pip|uv run --extra|\.ci/|bazel|export )")
ONLY_PARSED = re.compile(r"https://|--strategy|gnmt-tf serve|--teacher google")

TABLE = "".join(f"{source}\t{target}\n" for source, target in toy.PAIRS)
ENGLISH, FRENCH = ("\n".join(side) + "\n" for side in zip(*toy.PAIRS, strict=True))
UNIT = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="fr"><seg>{}</seg></tuv></tu>'
UNITS = "".join(UNIT.format(*pair) for pair in toy.PAIRS)
FILES = {
    "pairs.tsv test.tsv": TABLE,
    "dev.tsv": "The door is open.\tLa porte est ouverte.\n",
    "terms.tsv": "bicycle\tbiclou\n",
    "pairs.csv": TABLE.replace("\t", ",") + "Yes.,Oui.\n",
    "book.txt chat.log test.en": ENGLISH,
    "test.fr second.fr ours.fr theirs.fr": FRENCH,
    "more.en": "I am tired.\nWe have a house.\n",
    "list.nbest": "0 ||| Le chat voit une voiture rouge. ||| ||| -1\n",
    "terms.tmx medical.tmx": f'<tmx><header srclang="en"/><body>{UNITS}</body></tmx>',
}


def named(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def folder(tmp_path, monkeypatch, shipped):
    def copy_of_shipped(_, parent):
        path = parent / str(len(versions(parent)) + 1)
        return ModelFolder(shutil.copytree(shipped.folder.path, path, copy_function=link))

    def link(source, target):
        Path(target).symlink_to(source)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gnmt_tf.export.publish.publish", copy_of_shipped)
    monkeypatch.setattr("gnmt_tf.training.trainer.Trainer.train", lambda _: None)
    monkeypatch.setattr(
        "gnmt_tf.workflows.train._exported", lambda run: copy_of_shipped(None, run.models)
    )
    monkeypatch.setattr("gnmt_tf.training.run.Run.best_model", lambda _: load_model(None))
    for names, text in FILES.items():
        for name in names.split():
            Path(name).write_text(text, "utf-8")
    Path("train.en.gz").write_bytes(gzip.compress(ENGLISH.encode()))
    Path("train.fr.gz").write_bytes(gzip.compress(FRENCH.encode()))
    link(shipped.folder.tflite_file, "model.tflite")
    link(ROOT / "serving/device/translator.py", "translator.py")
    monkeypatch.syspath_prepend(tmp_path)
    return lambda run: copy_of_shipped(None, Path(run))


def parse(words):
    name, *arguments = words
    typer.main.get_command(app).commands[name].make_context(name, arguments)


def run_line(line, only_parse):
    before, found, after = line.partition("gnmt-tf ")
    if INSTALLING.search(line) or (only_parse and not found):
        return
    if not found:
        line = re.sub("^python", sys.executable, line).replace("curl", "curl -f --noproxy '*'")
        assert subprocess.run(line, shell=True, check=True, capture_output=True).stdout
        return
    command, _, output = after.partition(" | ")[0].partition(" > ")
    words = shlex.split(command, comments=True)
    if only_parse or ONLY_PARSED.search(line):
        parse(words)
        return
    if "|" in before:
        assert toy.gnmt(*words, stdin=b"The door is open.\n") == (0, "La porte est ouverte.\n", "")
        return
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)
    assert result.stdout or "-o" in words, line
    if output:
        Path(output).write_text(result.stdout, "utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=named)
def test_the_examples_run(page, folder, server):
    text = page.read_text("utf-8").replace("localhost:8500", server.target)
    text = text.replace("localhost:8501", server.url)
    for run in set(re.findall(r"runs/[\w-]+", text)):
        if f"-o {run}" not in text and f'"{run}", languages' not in text:
            folder(run)
    only_parse = named(page).endswith(tuple(NEED_DATA))
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, {})
        else:
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, only_parse)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles], path


def test_the_settings_page_is_up_to_date():
    written = runpy.run_path(str(ROOT / "docs/write_settings.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text("utf-8") == f"{written}\n"
