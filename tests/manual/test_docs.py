"""The manual's examples, each page's in order, in a folder with the files that they name.

They really run, in this process. Only their budgets change: a new network is `tiny`, and a run
other than the README's takes three steps.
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

from gnmt_tf import Translator
from gnmt_tf.cli.main import app
from gnmt_tf.folder import ModelFolder

ROOT = toy.ROOT
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "saved_models/en-fr/README.md"]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Their figures come from public corpora, which are not in the repository.
NEED_DATA = {"benchmarks.md", "reproductions.md", "en-fr/README.md"}
INSTALLING = re.compile(r"^(pip|uv run --extra|\.ci/|bazel|docker|export )")
ONLY_PARSED = re.compile(r"https://|--strategy|gnmt-tf serve|--teacher google")
BRIEF = "preset='tiny', settings={'steps': 3, 'evaluations': 1, "

TABLE = "".join(f"{source}\t{target}\n" for source, target in toy.PAIRS)
ENGLISH, FRENCH = ("\n".join(side) + "\n" for side in zip(*toy.PAIRS, strict=True))
UNIT = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="fr"><seg>{}</seg></tuv></tu>'
UNITS = "".join(UNIT.format(*pair) for pair in toy.PAIRS)
FILES = {
    "pairs.tsv test.tsv": TABLE,
    "dev.tsv": "".join(TABLE.splitlines(True)[::30]),
    "terms.tsv": "bicycle\tbiclou\n",
    "pairs.csv": TABLE.replace("\t", ",") + "Yes.,Oui.\n",
    "book.txt chat.log test.en": ENGLISH,
    "test.fr second.fr ours.fr theirs.fr": FRENCH,
    "more.en": "I am tired.\nWe have a house.\n",
    "list.nbest": "0 ||| Le chat voit une voiture rouge. ||| ||| -1\n",
    "page.html site/en/index.html": "<p>I have a <b>dog</b>.</p>",
    "messages.pot": 'msgid "I have a dog."\nmsgstr ""\n',
    "terms.tmx": f'<tmx><header srclang="en"/><body>{UNITS}</body></tmx>',
}


def named(page):
    return page.relative_to(ROOT).as_posix()


def shortened(words):
    """A command with a toy's budget."""
    if "--minutes" not in words:
        return words
    at = words.index("--minutes")
    new = words[0] == "train" and "--from" not in words
    brief = words[words.index("-o") + 1] != "runs/en-de"
    words = [*words[:at], *words[at + 2 :], "--set=evaluations=1"]
    return words + ["--preset=tiny"] * new + ["--set=steps=3"] * brief


@pytest.fixture(scope="module")
def folder(tmp_path_factory, shipped):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path := tmp_path_factory.mktemp("manual"))
        patch.syspath_prepend(path)
        for names, text in FILES.items():
            for name in names.split():
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_text(text, "utf-8")
        Path("train.en.gz").write_bytes(gzip.compress(ENGLISH.encode()))
        Path("train.fr.gz").write_bytes(gzip.compress(FRENCH.encode()))
        Path("model.tflite").symlink_to(shipped.folder.tflite_file)
        Path("translator.py").symlink_to(ROOT / "serving/device/translator.py")
        run_line(re.search("gnmt-tf train .*", (ROOT / "README.md").read_text())[0], False)
        shutil.unpack_archive(ROOT / "tests/released/format-4.tar.xz", filter="data")
        Path("run").rename("runs/a")
        for name in ("b", "teacher"):
            Path("runs", name).symlink_to(shipped.folder.path)
        yield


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
    command = command.replace("--langs en de", "--langs en fr")  # the toy corpus is French
    words = shlex.split(command, comments=True)
    if only_parse or ONLY_PARSED.search(line):
        parse(words)
        return
    if "|" in before:
        assert toy.gnmt(*words, stdin=ENGLISH.encode()) == (0, FRENCH, "")
        return
    result = CliRunner().invoke(app, shortened(words), catch_exceptions=False)
    assert result.exit_code == 0, (line, result.output)
    assert result.stdout or "-o" in words, line
    if words[0] in ("train", "refine", "export"):
        assert Translator.load(result.stdout.strip()).translate(["The cat."])[0].text
    if words[0] == "tune":
        tuned = ModelFolder.find(words[words.index("-o") + 1]).metadata()["settings"]
        assert tuned["beam"] == 1  # the toy is as easy for a greedy search
    if output:
        Path(output).write_text(result.stdout, "utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=named)
def test_the_examples_run(page, folder, server):
    text = page.read_text("utf-8").replace("localhost:8500", server.target)
    text = text.replace("localhost:8501", server.url)
    only_parse = named(page).endswith(tuple(NEED_DATA))
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(re.sub(r"minutes=\d+, settings={", BRIEF, code), {})
        else:
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, only_parse)


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "code", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles], path


def test_the_settings_page_is_up_to_date():
    written = runpy.run_path(str(ROOT / "docs/write_settings.py"))["page"]()
    assert (ROOT / "docs/settings.md").read_text("utf-8") == f"{written}\n"
