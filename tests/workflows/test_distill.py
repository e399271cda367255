"""`distill`. The sentences are model-written."""

import json
import os
import subprocess
import sys
import time

import pytest
import toy

from gnmt_tf import UserError
from gnmt_tf.training.teachers.filters import faults
from gnmt_tf.training.teachers.teacher import TeacherOutput
from gnmt_tf.workflows.distill import CHUNK_LINES, distill

SOURCES = [source for source, _ in toy.PAIRS]


def text(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def pairs_in(path):
    return [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    ("source", "target", "fault"),
    [
        ("We wash.", "Nous nous lavons.", None),
        ("A period of mourning", "Une période de deuil", None),
        ("No, no, no!", "Non, non, non !", None),
        ("It costs 1,200.50 euros.", "Il coûte 1 200,50 euros.", None),
        ("Pages 10-12, 07 May", "Pages 10 à 12, le 7 mai", None),
        ("I have 25.", "عندي ٢٥.", None),
        ("I read The Lord of the Rings.", "J'ai lu The Lord of the Rings.", None),
        ("Cancel it", "Annuler Annuler", "loop"),
        ("A very long word", "Un mot lolololong", "loop"),
        ("Log out now!", "log out now", "copy"),
        ("He said that we would be late.", "Il a dit that we would be late.", "copy"),
        ("It rose to 239,000.", "Il est monté à 229 000.", "changed number"),
        ("It is -12 degrees.", "Il fait 12 degrés.", "changed number"),
        ("It weighs 3.5 kg.", "Il pèse 35 kg.", "changed number"),
        ("He left, although all of us had begged him to stay.", "Il est parti.", "odd length"),
        ("Come here.", "", "odd length"),
    ],
)
def test_what_a_teacher_gets_wrong_is_named(source, target, fault):
    sources, targets = zip((source, target), *toy.PAIRS[:9], strict=True)
    assert faults(sources, list(map(TeacherOutput, targets))) == [fault, *[None] * 9]


def test_lengths_are_judged_by_the_language_pairs_own_ratio():
    sources = ["My older sister bought a red car at the market yesterday."] * 3
    targets = ["我姐姐昨天在市场买了一辆红色的车。"] * 2 + ["我。"]
    assert faults(sources, list(map(TeacherOutput, targets))) == [None, None, "odd length"]


def test_every_line_is_a_pair_or_is_counted(tmp_path, shipped):
    lines = [*SOURCES[:5], "", f" {SOURCES[0]}\r", "Left out", "a " * 2000, "2024"]
    without, output = text(tmp_path / "test.en", ["left OUT!"]), tmp_path / "new" / "taught.tsv"
    command = "distill", text(tmp_path / "a.en", lines), "--teacher=included", "-o", output
    code, out, err = toy.gnmt(*command, "--without", without)
    assert (code, out, err.splitlines()[0]) == (0, "", "kept 5 pairs, dropped 4")
    assert set(err.splitlines()[1:]) == {
        f"  {reason}: 1" for reason in ("duplicate", "excluded", "too long", "copy")
    }
    expected = [one.text for one in shipped.translate(SOURCES[:5])]
    assert pairs_in(output) == list(zip(SOURCES, expected, strict=False))


def test_a_run_that_is_killed_equals_an_unbroken_one(tmp_path):
    lines = [f"{n} days ago: {SOURCES[n % 300]}" for n in range(2 * CHUNK_LINES + 500)]
    source, output = text(tmp_path / "a.en", [*lines, lines[0]]), tmp_path / "killed.tsv"
    command = [*toy.COMMAND, "distill", source, "--teacher=included", "--beam=1", "-o", output]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (output.exists() and output.stat().st_size):
            assert process.poll() is None
            time.sleep(0.005)
        with pytest.raises(UserError, match="another process"):
            distill(source, "included", output, beam=1)
        process.kill()
    assert len(pairs_in(output)) <= 2 * CHUNK_LINES
    os.truncate(output, output.stat().st_size - 1001)  # as a kill during a write leaves it
    resumed = distill(source, "included", output, beam=1)
    assert resumed == distill(source, "included", tmp_path / "unbroken.tsv", beam=1)
    assert output.read_bytes() == (tmp_path / "unbroken.tsv").read_bytes()
    assert resumed.kept + resumed.dropped.total() == len(lines) + 1


def test_more_text_extends_the_pairs_and_any_other_change_is_refused(tmp_path):
    first, second = text(tmp_path / "a", SOURCES[:3]), text(tmp_path / "b", SOURCES[2:6])
    output = tmp_path / "taught.tsv"
    distill(first, "included", output)
    distill([first, second], "included", output)
    assert [source for source, _ in pairs_in(output)] == SOURCES[:6]
    with pytest.raises(UserError, match="started with another text"):
        distill([second, first], "included", output)
    with pytest.raises(UserError, match="started with beam None, not 2"):
        distill([first, second], "included", output, beam=2)
    output.write_bytes(edited := output.read_bytes() + b"Mine\tLe mien\n")
    with pytest.raises(UserError, match="has changed since"):
        distill([first, second], "included", output)
    assert output.read_bytes() == edited


def test_a_corpus_is_neither_overwritten_nor_taken_for_text(toy_corpus, tmp_path):
    source, own = text(tmp_path / "a", SOURCES[:3]), toy.write(tmp_path / "a.tsv", toy.PAIRS)
    with pytest.raises(UserError, match="exists, and has no"):
        distill(source, "included", own)
    with pytest.raises(UserError, match="looks like a corpus"):
        distill(toy_corpus, "included", tmp_path / "b.tsv")
    with pytest.raises(UserError, match="translates en to fr"):
        distill(source, "included", tmp_path / "b.tsv", languages=("en", "de"))
    assert pairs_in(own) == toy.PAIRS


def test_each_hugging_face_family_teaches_the_language_that_is_asked_for(tmp_path):
    program = toy.ROOT / "tests/teachers.py"
    environment = os.environ | {"HF_HOME": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, program, tmp_path], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    for family in ("t5", "marian", "m2m100", "nllb"):
        assert pairs_in(tmp_path / f"{family}.fr.tsv")[:3] == toy.PAIRS[:3]
        assert pairs_in(tmp_path / f"{family}.de.tsv")[2][1] == "Sie sieht das Buch."
        assert pairs_in(tmp_path / f"{family}.beam.tsv")[0][1].startswith("Le chat")
        listed = [target for _, target in pairs_in(tmp_path / f"{family}.listed.tsv")]
        assert listed[-1] == "Sie sieht das Buch."
        assert "Haus" in (tmp_path / f"{family}.de.tsv").read_text("utf-8")
        assert "H" not in "".join(listed)
        dropped = json.loads((tmp_path / f"{family}.fr.tsv.progress").read_bytes())["dropped"]
        assert dropped == {"too long": 1, "unknown piece": 1}, family
    assert len(list((tmp_path / "cache").rglob("model.bin"))) == 4
