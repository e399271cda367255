import numpy as np
import pytest
import tensorflow as tf
import toy
from ai_edge_litert.interpreter import Interpreter
from hypothesis import given
from hypothesis import strategies as st

from gnmt_tf.vocab.vocabulary import FIRST_BYTE, Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer
from gnmt_tf.vocab.wordpiece_trie import WordpieceTrie

PAIRS = [*toy.PAIRS, *[("Room 2024 costs 2024 euros.", "2024号房间很贵。")] * 20]
VOCABULARY = Vocabulary.learn(PAIRS, 32000)
PIECES = st.sampled_from(VOCABULARY.pieces[FIRST_BYTE + 256 :])
BYTES = st.lists(PIECES | st.binary(max_size=3) | st.text(max_size=2).map(str.encode)).map(b"".join)


@pytest.fixture(scope="module")
def tokenizer():
    return WordpieceTokenizer(VOCABULARY)


@pytest.fixture(scope="module")
def lite():
    module = tf.Module()
    module.split = tf.function(WordpieceTrie(VOCABULARY).__call__)
    traced = module.split.get_concrete_function(tf.TensorSpec([None], tf.int32, "text"))
    converted = tf.lite.TFLiteConverter.from_concrete_functions([traced], module).convert()
    run = Interpreter(model_content=converted).get_signature_runner()
    return lambda text: run(text=text)["output_0"]


def greedy(text):
    ids = []
    while text:
        piece = max((p for p in VOCABULARY.pieces if text.startswith(p)), key=len)
        ids.append(VOCABULARY.pieces.index(piece))
        text = text[len(piece) :]
    return ids


@given(text=BYTES)
def test_both_tokenisers_are_greedy_longest_match_on_any_bytes(tokenizer, lite, text):
    text += b"\x01"
    numbers = np.array(list(text), np.int32)
    assert tokenizer(tf.constant(numbers)).numpy().tolist() == greedy(text)
    assert lite(numbers).tolist() == greedy(text)


@given(
    sentences=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\x01")), max_size=3)
)
def test_any_text_comes_back_whole(tokenizer, sentences):
    assert [VOCABULARY.decode(ids) for ids in tokenizer.pad(sentences).numpy()] == sentences


def test_a_very_long_word_is_not_replaced_by_an_unknown_mark(tokenizer):
    word = "é" * 50_000
    assert VOCABULARY.decode(tokenizer.encode([f" {word}"]).values.numpy()) == word


def test_digits_are_split_and_common_words_are_whole():
    assert " voiture" in VOCABULARY.learned
    assert not any(char.isdigit() for piece in VOCABULARY.learned for char in piece)


@pytest.mark.parametrize("size", [300, 350, 32000])
def test_the_size_is_an_upper_bound(size):
    assert 259 < len(Vocabulary.learn(PAIRS, size)) <= min(size, 1000)


def test_more_characters_than_ids_still_gives_a_vocabulary():
    pairs = [("one two", chr(code) * 2) for code in range(0x4E00, 0x5000)]
    assert len(Vocabulary.learn(pairs, 300)) <= 300


def test_every_writable_id_spells_whole_characters():
    writable = set(range(len(VOCABULARY))) - set(VOCABULARY.suppressed)
    assert {"œ", "房"} <= {VOCABULARY.pieces[i].decode() for i in writable}
