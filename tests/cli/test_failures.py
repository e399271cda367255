"""What each command says, and leaves behind, when it cannot do its work."""

import resource
import shutil
import subprocess
from pathlib import Path

import pytest
import toy

from gnmt_tf import UserError
from gnmt_tf.cli.main import app
from gnmt_tf.data.folder import LEARNED_FILES
from gnmt_tf.folder import ModelFolder
from gnmt_tf.workflows.prepare import prepare
from gnmt_tf.workflows.train import train

# Each command with a corpus and a model that it can use. The first words name it.
COMMANDS = {
    "translate": "-i {corpus} -m {model} -o out.txt",
    "corpus": "{corpus}",
    "distill": "{text} --without {corpus} --teacher {model} -o out.tsv",
    "prepare": "{corpus} -o data",
    "train": "{corpus} --from {model} -o run",
    "refine": "{corpus} -m {model} -o run",
    "evaluate": "{corpus} -m {model}",
    "score": "{corpus} -m {model}",
    "tune": "{corpus} -m {model} --alpha 0.8 --beta 0 --beam 4 --plot out.pdf",
    "export": "{model} -o models --glossary {corpus}",
    "inspect": "{model}",
    "serve": "-m {model} --port 0 --rest-port 0",
    "plot length": "{corpus} -m {model} -o out.png",
}


def using(word):
    return [name for name, arguments in COMMANDS.items() if word in arguments]


@pytest.fixture
def failure(tmp_path, toy_corpus, shipped):
    """Runs a command in an empty folder, checks that it fails cleanly, and gives its last line."""
    (folder := tmp_path / "work").mkdir()
    (text := tmp_path / "text.en").write_text("The door is open.\n")

    def run(name, more="", room=resource.RLIM_INFINITY, stdout=subprocess.PIPE, **paths):
        paths = {"corpus": toy_corpus, "model": shipped.folder.path, "text": text} | paths
        words = [word.format(**paths) for word in f"{name} {COMMANDS.get(name, '')} {more}".split()]
        done = subprocess.run(
            [*toy.COMMAND, *words],
            cwd=folder,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=300,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        *progress, line = done.stderr.splitlines()
        assert done.returncode in (1, 2)
        assert line.startswith("gnmt-tf: ")
        assert all(
            x.startswith(("read", "kept", "held", "learned", "export", "best")) for x in progress
        )
        run.left = sorted(path.name for path in folder.rglob("*") if path.is_file())
        assert not list(folder.rglob(".staging*"))
        return line

    return run


def test_every_command_is_tried():
    registered = {command.callback.__name__ for command in app.registered_commands}
    assert {name.split()[0] for name in COMMANDS} == {*registered, "plot"}


@pytest.mark.parametrize("name", using("corpus"))
def test_a_missing_file(failure, name):
    assert failure(name, corpus="nowhere.tsv") == "gnmt-tf: nowhere.tsv: No such file or directory"
    assert not failure.left


@pytest.fixture(scope="module")
def truncated(shipped, tmp_path_factory):
    """A model whose large files were cut off in copying."""
    path = shutil.copytree(shipped.folder.path, tmp_path_factory.mktemp("cut") / "1")
    for file in path.rglob("*"):
        if file.is_file() and file.stat().st_size > 1_000_000:
            file.write_bytes(file.read_bytes()[:1_000_000])
    return path


@pytest.mark.parametrize("name", using("model"))
def test_a_corrupt_model(failure, name, truncated):
    line = failure(name, model=truncated)
    assert str(truncated) in line
    assert line.endswith("damaged")
    assert not failure.left


def test_a_few_changed_weights_are_noticed(failure, shipped, tmp_path):
    folder = ModelFolder(shutil.copytree(shipped.folder.path, tmp_path / "1"))
    with folder.tflite_file.open("rb+") as file:
        file.seek(3_000_000)
        file.write(bytes(range(100)))
    assert failure("translate", model=folder.path).endswith("model.tflite is missing or damaged")


@pytest.fixture(scope="module")
def prepared(toy_corpus, tmp_path_factory):
    return prepare(toy_corpus, tmp_path_factory.mktemp("prepared"), preset="tiny")


@pytest.mark.parametrize(
    "name", ["data.json", "dev.json", "pairs.npy", "pairs.txt", *LEARNED_FILES]
)
def test_data_that_was_cut_off(name, prepared, tmp_path):
    file = shutil.copytree(prepared, tmp_path / "data") / name
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(UserError, match=f"data/{name} is damaged"):
        train(file.parent, tmp_path / "run", preset="tiny")


@pytest.mark.parametrize("name", COMMANDS)
def test_an_unknown_setting(failure, name):
    line = failure(name, "--set beem=2")
    assert "did you mean 'beam'" in line or "No such option: --set" in line
    assert not failure.left


@pytest.mark.parametrize("name", ["translate", "tune", "plot length", "train"])
def test_a_full_disk(failure, name):
    assert failure(name, room=1000).endswith(": File too large")
    assert not failure.left


def test_a_disk_that_fills_during_an_export(failure, tmp_path):
    terms = toy.write(tmp_path / "terms.tsv", [("cat", "matou")])
    assert failure("export", room=100_000, corpus=terms) == "gnmt-tf: models/1: File too large"
    assert not failure.left


def test_a_disk_that_fills_during_training(failure):
    line = failure("train {corpus} -o run --preset tiny --set steps=2", room=100_000)
    assert line == "gnmt-tf: run/best.npz: File too large"
    assert not {"best.npz", "checkpoint.npz"} & set(failure.left)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["translate Hi", "corpus", "evaluate", "inspect"])
def test_a_full_disk_behind_stdout(failure, name):
    with Path("/dev/full").open("wb") as full:
        assert failure(name, stdout=full) == "gnmt-tf: No space left on device"


def test_a_reader_that_leaves_early_is_no_error_to_report(toy_corpus):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*toy.COMMAND, "translate", "-i", toy_corpus], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
