"""The shipped model through `Translator` and as bare files. The sentences are model-written."""

import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
import toy
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given
from hypothesis import strategies as st
from networks import int8_bytes_for_each_weight, operators

from gnmt_tf import Status, Translator, UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import LITE_INPUT_BYTES, MAX_BEAM, MAX_ROW_BYTES
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.runtime.local import LocalModel, Runtime
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer
from gnmt_tf.workflows.inspect import inspect

SERVING = toy.ROOT / "serving"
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
    together, alone = worker.translate_batch(rows), worker.translate_each(rows)
    assert together.pop("score") == pytest.approx(alone.pop("score"), abs=1e-5)
    assert together == alone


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


def test_alternatives_follow_the_same_best_translation(translator):
    [best], [four] = translator.translate([LONG]), translator.translate([LONG], n_best=4)
    assert (four.text, four.score) == (best.text, pytest.approx(best.score, abs=1e-5))
    scores = [one.score for one in (four, *four.alternatives)]
    assert 1 < len(scores) <= 4
    assert scores == sorted(scores, reverse=True)
    assert texts(translator, [SHORT], beam=MAX_BEAM) == texts(translator, [SHORT], beam=1)


def test_alpha_and_beta_enter_the_score(translator):
    plain, normalised, covered = (
        translator.translate([SHORT], alpha=alpha, beta=beta)[0].score
        for alpha, beta in [(0, 0), (1, 0), (0, 1)]
    )
    assert normalised == pytest.approx(plain / ((5 + 6) / 6))  # five pieces and the end
    assert covered < plain


@pytest.mark.parametrize(
    ("source", "links"),
    [
        ("The black cat is sleeping.", "black=noir cat=chat .=."),
        ("Éric is here.\n  The CAFÉ is closed. My 12 dogs", "here=ici closed=fermé 12=12"),
        ("I sent <b>{n}</b> letters to Kraków.", "<b>=<b> {n}={n} letters=lettres Kraków=Kraków"),
    ],
)
def test_words_are_aligned(translator, source, links):
    _, result = translator.translate(["Où? Hello.", source], align=True)
    found = [f"{source[a]}={result.text[b]}" for a, b in result.alignment]
    assert set(links.split()) <= set(found)
    assert result.text == texts(translator, [source])[0]


@given(text=st.lists(st.sampled_from([*LONG.split(), *".?\n é’1🚲", "<i>", "ŁUK"])).map(" ".join))
def test_links_are_in_order_and_lie_on_words(shipped, text):
    [result] = shipped.translate([text], align=True)
    ends = [end for link in result.alignment for end in (link.target.start, link.target.stop)]
    assert ends == sorted(ends)
    for words in ((text[a], result.text[b]) for a, b in result.alignment):
        assert all(word and word == word.strip() for word in words)


def test_pairs_are_scored_as_the_network_would_read_them(shipped, saved_model):
    pairs = [(SHORT, "La porte est ouverte."), (SHORT.upper(), "la  porte est ouverte.")]
    pairs += [(f"I have {a} cats.", f"J’ai {b} chats.") for a, b in [(3, 3), (987, 987), (3, 4)]]
    pairs += [("word " * 300, "mot"), ("a", b"\xff")]
    door, loosely, three, many, wrong, long, invalid = saved_model.score(pairs)
    assert loosely.log_probability == pytest.approx(door.log_probability, abs=1e-4)
    assert many.log_probability == pytest.approx(three.log_probability, abs=1e-4)
    assert wrong.log_probability < three.log_probability - 3
    assert (long.status, invalid.status) == (Status.TOO_LONG, Status.INVALID_UTF8)

    assert np.isnan(long.log_probability)
    # What translation would set aside counts here.
    extra = saved_model.score((SHORT, f"La porte est ouverte. {x}") for x in ("Москва", "👍", "7"))
    assert all(one.log_probability < door.log_probability - 5 for one in extra)

    tokenizer = WordpieceTokenizer(TextAssets.read(shipped.folder.extras).vocabulary)
    network = TrainedModel.load(shipped.folder).network
    source, target = (tokenizer.pad([side]) for side in pairs[0])
    log_probs = tf.nn.log_softmax(
        network((source, tf.pad(target, [[0, 0], [1, 0]], "CONSTANT", 1)))
    )
    expected = log_probs.numpy()[0, range(door.pieces), target[0]].sum()
    assert door.log_probability == pytest.approx(expected, abs=1e-4)


def test_both_files_score_alike_and_alone_as_in_a_batch(shipped, saved_model):
    swaps = [(12, 21), (21, 12), (12, 121)]
    pairs = [("I have 12 cats and 21 dogs.", f"J'ai {a} chats et {b} chiens.") for a, b in swaps]
    pairs += [("", ""), ("<b>7</b>", "<b>7</b>"), ("word " * 300, "mot"), *toy.PAIRS[::40]]
    int8, floats = (
        np.array([(one.log_probability, one.pieces, one.status) for one in translator.score(pairs)])
        for translator in (shipped, saved_model)
    )
    np.testing.assert_allclose(int8, floats, rtol=0.03, atol=0.3)
    alone = [shipped.score([pair])[0].log_probability for pair in pairs]
    np.testing.assert_allclose(alone, int8[:, 0], atol=1e-4)
    assert int8[0, 0] > max(int8[1:3, 0]) + 1


def test_what_a_chosen_runtime_lacks_is_refused():
    with pytest.raises(UserError, match="xla has no score signature"):
        LocalModel(ModelFolder.find(), Runtime.XLA, None).run("score", {})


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


def test_the_tflite_holds_its_own_metadata(shipped):
    interpreter = Interpreter(str(shipped.folder.tflite_file))
    assert next(iter(interpreter.get_signature_list())) == "translate"
    run = interpreter.get_signature_runner("translation_metadata")
    metadata = json.loads(run(unused=np.zeros(1, np.int32))["json"].tobytes())
    assert metadata["languages"] == ["en", "fr"]
    assert metadata.items() <= inspect().items()


def test_the_tflite_has_built_in_ops_only_and_about_a_byte_for_each_weight(shipped):
    assert "CUSTOM" not in operators(shipped.folder)
    # The vectors of the pieces that every shortlist holds are also a matrix of their own.
    assert 0.98 < int8_bytes_for_each_weight(shipped.folder) < 1.06


def test_the_tflite_needs_no_later_runtime_than_ios_has(shipped):
    model = schema.Model.GetRootAs(shipped.folder.tflite_file.read_bytes())
    entries = {e.Name(): e.Buffer() for e in map(model.Metadata, range(model.MetadataLength()))}
    version = model.Buffers(entries[b"min_runtime_version"]).DataAsNumpy().tobytes()
    assert tuple(map(int, version.rstrip(b"\0").split(b"."))) <= (2, 17, 0)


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
        assert consumed in (len(f"{SHORT} "), *range(len(start.strip()), len(start) + 1))
        assert translation.startswith("La porte est ouverte. ")


def test_a_length_outside_the_buffer_gets_a_status(lite):
    assert lite(b"Hi.", LITE_INPUT_BYTES + 1) == lite(b"Hi.", -1) == ("", 0, Status.TOO_LONG)


@pytest.mark.parametrize(
    ("example", "barred"),
    [
        ("device/translator.py", "gnmt_tf tensorflow"),
        ("saved_model_example.py", "gnmt_tf tf_keras"),
    ],
)
def test_each_file_translates_without_this_package(shipped, example, barred, monkeypatch):
    monkeypatch.delenv("TF_USE_LEGACY_KERAS", raising=False)  # which importing tfmot sets
    program = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({barred.split()}));"
        f"runpy.run_path({str(SERVING / example)!r}, run_name='__main__')"
    )
    path = shipped.folder.tflite_file if "device" in example else shipped.folder.path
    done = subprocess.run(
        [sys.executable, "-c", program, path, SHORT], capture_output=True, check=True
    )
    assert done.stdout.decode() == "La porte est ouverte.\n"
