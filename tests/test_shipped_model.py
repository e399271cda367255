"""The shipped model through `Translator` and as bare files. The sentences are model-written."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import toy
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given
from hypothesis import strategies as st
from networks import int8_bytes_for_each_weight, operators

from gnmt_tf import Status, Translator, UserError
from gnmt_tf.limits import LITE_INPUT_BYTES, MAX_BEAM, MAX_ROW_BYTES
from gnmt_tf.runtime.interpreter import LiteWorker

SERVING = Path(__file__).parent.parent / "serving"
SHORT, LONG = "The door is open.", "My brother thinks that we should leave early tomorrow morning."


@pytest.fixture(scope="module")
def saved_model(shipped):
    return Translator.load(runtime="savedmodel")


@pytest.fixture(scope="module", params=["shipped", "saved_model"])
def translator(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def lite(shipped):
    run = Interpreter(str(shipped.folder.tflite_file)).get_signature_runner("translate")

    def call(text, length=None):
        buffer = np.frombuffer(text[:LITE_INPUT_BYTES].ljust(LITE_INPUT_BYTES, b"\xff"), np.uint8)
        length = min(len(text), LITE_INPUT_BYTES) if length is None else length
        out = run(text=buffer, length=np.array([length], np.int32))
        translation = out["translation"][: out["length"][0]].tobytes().decode()
        return translation, out["consumed"][0], out["status"][0]

    return call


def texts(translator, sources, **options):
    return [result.text for result in translator.translate(sources, **options)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (SHORT, ["La porte est ouverte."]),
        ("THE DOOR IS OPEN.", ["LA PORTE EST OUVERTE."]),
        ("the door is open", ["porte est ouverte"]),
        ("It is cold.\r\n\r\n\tWe have a house. ", ["froid", "\r\n\r\n\t", "maison. "]),
        ("She has 215 books and 4 dogs.", ["215 livres", "4 chiens"]),
        ("Send the letter to {name} tomorrow.", ["lettre", " {name}", "demain"]),
        (
            "I found it on https://example.net/blue-sky yesterday.",
            ["https://example.net/blue-sky", "hier"],
        ),
        ("My uncle lives in Kraków.", ["oncle", "Kraków"]),
        ("Marisol is my friend.", ["Marisol"]),
        ("I read <keep>Red River</keep> every year.", [" Red River "]),
    ],
)
def test_translations(translator, source, expected):
    [result] = translator.translate([source])
    assert result.status == Status.OK
    assert [result.text.count(part) for part in expected] == [1] * len(expected), result.text


def test_a_text_is_translated_alike_alone_and_in_any_batch(translator):
    sources = [SHORT, LONG, "", f"{LONG} {SHORT}", *(source for source, _ in toy.PAIRS[::7])]
    alone = {source: texts(translator, [source])[0] for source in sources}
    random.Random(0).shuffle(sources)
    assert texts(translator, sources) == [alone[source] for source in sources]
    assert alone[f"{LONG} {SHORT}"] == f"{alone[LONG]} {alone[SHORT]}"


def test_the_tflites_two_signatures_give_the_same_results(shipped):
    rows = [SHORT, "", LONG * 3, "A 5 <b>é</b>.\nNo!", *(source for source, _ in toy.PAIRS[::3])]
    rows = [*map(str.encode, rows), b"\xff", b"a" * (MAX_ROW_BYTES + 5)]
    worker = LiteWorker(shipped.folder)
    for together, alone in zip(worker.together(rows), map(worker.alone, rows), strict=True):
        assert (together.text, together.status) == (alone.text, alone.status)
        assert together.score == pytest.approx(alone.score, abs=1e-5)


def test_bad_rows_are_flagged_and_harm_no_other(translator):
    rows = [
        SHORT,
        "a " * MAX_ROW_BYTES,
        b"caf\xe9",
        "lone \ud800",
        "1 " * (MAX_ROW_BYTES // 2),
        SHORT,
    ]
    results = translator.translate(rows)
    assert [r.status for r in results] == [0, Status.TOO_LONG, *[Status.INVALID_UTF8] * 2, 0, 0]
    assert [r.text for r in results] == [results[0].text, "", "", "", rows[4], results[0].text]


def test_text_longer_than_the_buffer_loses_no_sentence(translator):
    [one] = texts(translator, [SHORT])
    assert texts(translator, [f"{SHORT} " * 300]) == [f"{one} " * 300]
    assert texts(translator, [f"{SHORT}\u2003" * 300]) == [f"{one}\u2003" * 300]


def test_an_endless_line_is_translated_in_pieces(translator):
    words = " ".join(f"we saw {number} dogs and" for number in range(1000, 2000))
    many_words, no_spaces, short = translator.translate([words, "x" * 20_000, SHORT])
    assert all(many_words.text.count(str(number)) == 1 for number in range(1000, 2000))
    assert no_spaces.text
    assert no_spaces.status in (Status.OK, Status.CUT_SHORT)
    assert [short.text] == texts(translator, [SHORT])


@given(data=st.binary(max_size=20) | st.text(max_size=40).map(str.encode))
def test_any_bytes_give_text_or_a_status(translator, data):
    [result] = translator.translate([data])
    valid = data.decode(errors="ignore").encode() == data
    assert (result.status == Status.INVALID_UTF8) == (not valid)
    assert bool(result.text) == bool(valid and data)


SPANS = st.sampled_from(
    ["https://a.example/x", "ann@b.example", "%1$s", "{n}", "<i>", "🚲", "Łuk", "90210"]
)


@given(spans=st.lists(SPANS, unique=True), words=st.permutations(LONG.split()))
def test_every_protected_span_survives(shipped, spans, words):
    mixed = [word for pair in zip(words, [*spans, *[""] * 10], strict=False) for word in pair]
    [text] = texts(shipped, [" ".join(mixed)])
    assert [text.count(span) for span in spans] == [1] * len(spans)


def test_options_that_the_tflite_lacks_move_to_the_saved_model(shipped, saved_model):
    [best], [four] = saved_model.translate([LONG]), shipped.translate([LONG], n_best=4)
    assert four.text == best.text
    scores = [one.score for one in (four, *four.alternatives)]
    assert 1 < len(scores) <= 4
    assert scores == sorted(scores, reverse=True)
    assert texts(shipped, [SHORT], beam=MAX_BEAM) == texts(shipped, [SHORT], beam=1)
    with pytest.raises(UserError, match=r"the .tflite gives one translation"):
        Translator.load(runtime="litert").translate([SHORT], beam=2)


def test_one_translator_serves_several_threads(translator):
    sources = [source for source, _ in toy.PAIRS[:20]]
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(translator.translate, [sources] * 8))
            == [translator.translate(sources)] * 8
        )


def test_a_bare_string_is_not_taken_for_a_list_of_letters(shipped):
    with pytest.raises(TypeError, match="list of texts"):
        shipped.translate(SHORT)


def test_the_saved_model_can_be_batched_by_a_server(shipped):
    signatures = tf.saved_model.load(str(shipped.folder.path)).signatures
    for signature in signatures.values():
        specs = [
            *signature.structured_input_signature[1].values(),
            *signature.structured_outputs.values(),
        ]
        assert all(spec.shape[0] is None and spec.shape[1:].is_fully_defined() for spec in specs)

    def n_best(rows):
        columns = map(tf.constant, zip(*rows, strict=True))
        out = signatures["n_best"](**dict(zip(["text", "beam", "n_best"], columns, strict=True)))
        return list(
            zip(
                *(out[k].numpy().tolist() for k in ("translations", "count", "status")), strict=True
            )
        )

    rows = [(LONG, 6, 3), (b"\xff", 2, 2), (SHORT, 1, 1), (LONG, -5, 999)]
    assert n_best(rows) == [n_best([row])[0] for row in rows]
    assert signatures["serving_default"](text=tf.constant([], tf.string))["translation"].shape == [
        0
    ]
    assert b"XlaMustCompile" not in (shipped.folder.path / "saved_model.pb").read_bytes()


def test_the_tflite_has_built_in_ops_only_and_about_a_byte_for_each_weight(shipped):
    assert "CUSTOM" not in operators(shipped.folder)
    # The vectors of the pieces that every shortlist holds are also a matrix of their own.
    assert 0.98 < int8_bytes_for_each_weight(shipped.folder) < 1.06


def test_an_interpreter_keeps_nothing_between_calls(lite):
    first, _, blank, again = (
        lite(text.encode()) for text in (SHORT, f"{LONG} 5 %s " * 9, "", SHORT)
    )
    assert first == again == ("La porte est ouverte.", len(SHORT), 0)
    assert blank == ("", 0, 0)


@pytest.mark.parametrize(
    "ending", ["Is the café open", "See https://a.example/x.Y", '<a title="A. B">Hi']
)
def test_a_full_buffer_is_consumed_up_to_its_last_whole_sentence(lite, ending):
    for shown in range(1, len(ending.encode())):
        start = f"{SHORT} Yes.".ljust(LITE_INPUT_BYTES - shown, "\n")
        translation, consumed, status = lite((start + ending).encode())
        assert status == Status.OK
        # A tag in front of a sentence is not part of it.
        assert consumed in (len(f"{SHORT} "), len(start), len(start) + ending.find(">") + 1)
        assert translation.startswith("La porte est ouverte. ")


def test_a_length_outside_the_buffer_gets_a_status(lite):
    assert lite(b"Hi.", LITE_INPUT_BYTES + 1) == lite(b"Hi.", -1) == ("", 0, Status.TOO_LONG)


@pytest.mark.parametrize(
    ("example", "barred"),
    [("tflite_example.py", "gnmt_tf tensorflow"), ("saved_model_example.py", "gnmt_tf tf_keras")],
)
def test_each_file_translates_without_this_package(shipped, example, barred, monkeypatch):
    monkeypatch.delenv("TF_USE_LEGACY_KERAS", raising=False)  # which importing tfmot sets
    program = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({barred.split()}));"
        f"runpy.run_path({str(SERVING / example)!r}, run_name='__main__')"
    )
    path = shipped.folder.tflite_file if "tflite" in example else shipped.folder.path
    done = subprocess.run(
        [sys.executable, "-c", program, path, SHORT], capture_output=True, check=True
    )
    assert done.stdout.decode() == "La porte est ouverte.\n"
