import json
import subprocess
import sys

import pytest
import toy
from toy import gnmt

from gnmt_tf.formats.limits import MAX_ROW_BYTES

ENGLISH, FRENCH = "The door is open.", "La porte est ouverte."


def test_arguments_are_translated_and_nothing_else_is_printed():
    assert gnmt("translate", ENGLISH, "17") == (0, f"{FRENCH}\n17\n", "")


@pytest.mark.parametrize(
    "arguments",
    [["translate", ENGLISH, "--n-best", "2"], ["score", "a.tsv"], ["inspect"], ["train", "--help"]],
)
def test_the_default_path_never_imports_tensorflow(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.write(tmp_path / "a.tsv", [(ENGLISH, FRENCH)])
    command = [sys.executable, "-X", "importtime", *toy.COMMAND[1:], *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "gnmt_tf.cli" in imports
    assert " tensorflow" not in imports


def test_line_n_out_answers_line_n_in():
    lines = [ENGLISH, "", *(f"{ENGLISH}{inner}{ENGLISH}" for inner in "\r\u2028\x85\f"), ENGLISH]
    code, out, _ = gnmt("translate", stdin=("\ufeff" + "\r\n".join(lines)).encode())
    assert (code, out) == (0, "".join(line.replace(ENGLISH, FRENCH) + "\n" for line in lines))


def test_bad_lines_are_named_and_the_others_are_unharmed():
    lines = [ENGLISH.encode(), b"a" * (MAX_ROW_BYTES + 1), b"\xff", ENGLISH.encode()]
    code, out, err = gnmt("translate", stdin=b"\n".join(lines))
    assert (code, out) == (1, f"{FRENCH}\n\n\n{FRENCH}\n")
    assert [line[:17] for line in err.splitlines()] == ["line 2: too long ", "line 3: not UTF-8"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_utf16_is_refused_by_name(encoding):
    code, out, err = gnmt("translate", stdin=f"Привет\n{ENGLISH}\n".encode(encoding))
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert "stdin is UTF-16" in err


def test_the_included_model_can_be_the_other_system(tmp_path):
    corpus = toy.write(tmp_path / "a.tsv", [(ENGLISH, FRENCH)] * 2)
    code, out, _ = gnmt("evaluate", corpus, "--against", "included", "--json")
    assert (code, json.loads(out)["bleu_against"]["other"]) == (0, pytest.approx(100))


def test_a_pipe_is_answered_before_it_closes():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*toy.COMMAND, "translate"], bufsize=0, **pipes) as process:
        for _ in range(2):
            process.stdin.write(f"{ENGLISH}\n".encode())
            assert process.stdout.readline().decode() == f"{FRENCH}\n"


def test_a_file_can_be_translated_onto_itself(tmp_path):
    (path := tmp_path / "a.txt").write_text(f"{ENGLISH}\n" * 3)
    assert gnmt("translate", "-i", path, "-o", path) == (0, "", "")
    assert path.read_text() == f"{FRENCH}\n" * 3


def test_n_best_and_alignment_as_json():
    code, out, err = gnmt("translate", "You are tired.", "--n-best", 3, "--beam", 6, "--align")
    record = json.loads(out)
    assert (code, err, record["status"], len(record["alternatives"])) == (0, "", "ok", 2)
    words = {"You are tired."[slice(*a)]: record["text"][slice(*b)] for a, b in record["alignment"]}
    assert words["tired"].startswith("fatigu")


def test_tensorflow_starts_in_silence():
    assert gnmt("translate", ENGLISH, "--runtime", "savedmodel") == (0, f"{FRENCH}\n", "")


def test_inspect_shows_the_same_facts_as_text_and_as_json():
    facts, (code, text, err) = json.loads(gnmt("inspect", "--json")[1]), gnmt("inspect")
    assert (code, err, facts["name"], facts["languages"]) == (0, "", "en-fr", ["en", "fr"])
    assert facts["saved_model_signatures"]["serving_default"]["in"] == ["text string[?]"]
    for fact in ("en, fr", "dev_bleu", f"{facts['bytes']['tflite']:,}", "text uint8[4096]"):
        assert fact in text


def test_the_shell_completes_commands_and_options(monkeypatch):
    monkeypatch.setenv("_GNMT_TF_COMPLETE", "complete_bash")
    for line, expected in {
        "gnmt-tf tran": "translate\n",
        "gnmt-tf train --min": "--minutes\n",
    }.items():
        monkeypatch.setenv("COMP_WORDS", line)
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
        assert gnmt() == (0, expected, "")


def test_corpus_prints_the_pairs_and_a_report(tmp_path):
    (path := tmp_path / "a.csv").write_text("fr;en\r\nOui;Yes\r\nOui;Yes\r\nNon;\r\n")
    code, out, err = gnmt("corpus", path, "--langs", "en", "fr")
    assert (code, out) == (0, "Yes\tOui\n")
    assert "kept 1 pairs, dropped 2" in err


def test_corpus_drops_what_another_corpus_has_on_either_side(tmp_path):
    pairs = [
        ("It's a cafe\u0301!", "Un"),
        ("Two", "LE CHAT"),
        ("Trois", "Three"),
        ("Four", "Quatre"),
    ]
    corpus, dev = (
        toy.write(tmp_path / "a.tsv", pairs),
        toy.write(tmp_path / "b.tsv", [pairs[2][::-1]]),
    )
    (tmp_path / "test.en").write_text("its a café\nThe cat.\n")
    (tmp_path / "test.fr").write_text("\nLe chat.\n")
    others = [f"--without={path}" for path in (dev, tmp_path / "test.en", tmp_path / "test.fr")]
    code, out, err = gnmt("corpus", corpus, *others)
    assert (code, out) == (0, "Four\tQuatre\n")
    assert "excluded: 3" in err


def test_evaluate_prints_both_scores_with_signatures(tmp_path):
    code, out, _ = gnmt("evaluate", toy.write(tmp_path / "a.tsv", [(ENGLISH, FRENCH)] * 2))
    assert code == 0
    assert [line.split()[:2] for line in out.splitlines()] == [
        ["BLEU", "100.00"],
        ["chrF", "100.00"],
    ]
    assert "tok:13a" in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("translate -i nowhere.txt", "nowhere.txt: No such file"),
        ("translate Hi -m nowhere", "nowhere does not exist"),
        ("translate Hi --beam 0", "beam must be from 1"),
        ("translate --bean 2", "No such option"),
        ("translate Hi -m http://localhost/en-fr", "not of the form grpc[s]://"),
        ("translate Hi --timeout 5", "are for a server's address"),
        ("evaluate a.tsv --ca-file a.pem", "are for a server's address"),
        ("evaluate a.tsv --translations a.fr --runtime xla", "--runtime is for a model's folder"),
        ("distill a.en --teacher included -o a.csv", "needs the extension .tsv"),
        ("inspect nowhere", "nowhere does not exist"),
        ("inspect -m a -m b", "takes one model"),
        ("inspect grpc://localhost/en-fr", "not the address"),
        ("serve --port 0 --cert a.pem", "both a certificate and a key"),
        ("corpus nowhere.tsv", "nowhere.tsv: No such file"),
        ("train a.tsv -o run --preset huge", "unknown preset 'huge'"),
        ("train a.tsv -o run --set unit=3", "did you mean 'units'"),
        ("train a.tsv -o run --set units", "KEY=VALUE"),
        ("train a.tsv -o run --minutes 0", "minutes must be"),
        ("train a.tsv", "Missing option"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, err = gnmt(*arguments.split())
    assert code != 0
    assert (out, err.count("\n")) == ("", 1)
    assert cause in err
    assert not list(tmp_path.iterdir())
