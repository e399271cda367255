"""The Colab notebook's cells, on the CPU. Drive and pip are mocks."""

import subprocess
import sys
import types

import matplotlib
import nbformat
import pytest
import toy

NOTEBOOK = nbformat.read(toy.ROOT / "notebooks" / "train.ipynb", 4)
FORM, FIND, INSTALL, PREPARE, TRAIN, PLOT, TUNE, EXPORT = (
    c.source for c in NOTEBOOK.cells if c.cell_type == "code"
)


@pytest.fixture
def installs(monkeypatch):
    calls, popen = [], subprocess.Popen

    def without_pip(command, **options):
        if command[1:3] == ["-m", "pip"]:
            calls.append(" ".join(command[3:]))
            command = ["true"]
        return popen(command, **options)

    colab = types.SimpleNamespace(drive=types.SimpleNamespace(mount=print))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    monkeypatch.setattr(subprocess, "Popen", without_pip)
    monkeypatch.setattr("shutil.which", lambda _: None)
    return calls


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_it_prepares_trains_plots_tunes_exports_and_can_be_run_again(
    installs, toy_corpus, tmp_path, capsys
):
    matplotlib.use("agg")
    names = {}
    exec(FORM, names)
    names |= {"CORPUS": toy_corpus, "RUN": tmp_path / "run", "MODEL": tmp_path / "model"}
    names |= {"PRESET": "tiny", "OPTIONS": "--set steps=300", "SAMPLE": "The cat sees the key."}
    names |= {"DATA": tmp_path / "data"}
    for cell in (FIND, INSTALL, PREPARE, TRAIN, PLOT, TUNE, PREPARE, TRAIN):
        exec(cell, names)
    exec(
        TUNE, names | {"TUNING_CORPUS": toy_corpus, "OPTIONS": "--set steps=2 --set evaluations=1"}
    )
    exec(EXPORT, names | {"result": f"{names['RUN']}-tuned"})
    assert installs == [f"install --quiet {names['PACKAGE']}"]
    assert [len(axis.lines[0].get_xdata()) for axis in names["axes"]] == [2, 2]
    shown = capsys.readouterr().out
    assert "is already prepared" in shown
    assert "training finished at step 300\n" in shown
    assert shown.endswith("Le chat voit la clé.\n")


def test_it_swaps_tensorflow_on_a_tpu(installs, monkeypatch):
    monkeypatch.setenv("TPU_ACCELERATOR_TYPE", "v5e-1")
    exec("\n".join([FORM, FIND, INSTALL]), names := {})
    assert names["strategy"] == "tpu"
    assert [call.split()[0] for call in installs] == ["install", "uninstall", "install"]
    assert "tensorflow-tpu==2.20.0" in installs[-1]
