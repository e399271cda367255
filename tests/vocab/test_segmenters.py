import functools
import string
from typing import NamedTuple

import numpy as np
import pytest
import tensorflow as tf
import toy
from hypothesis import given
from hypothesis import strategies as st

from gnmt_tf.config import SearchSettings
from gnmt_tf.data.examples import Tokenizers
from gnmt_tf.graph.strings import StringGraph
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.text.assets import LexicalTable, TextAssets
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.text.typography import clean
from gnmt_tf.vocab.segmenter import Segmenter
from gnmt_tf.vocab.vocabulary import EOS, FIRST_LEARNED, Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer
from gnmt_tf.vocab.wordpiece_trie import WordpieceTrie

TEXT = st.text(st.sampled_from("cat The é'.,1猫œŁ")).map(clean)


@functools.cache
def learned(segmenter):
    vocabulary = Vocabulary.learn([*toy.PAIRS, ("猫, Mi", "k")], 1000, segmenter)
    return vocabulary, WordpieceTokenizer(vocabulary), WordpieceTrie(vocabulary)


@pytest.mark.parametrize(
    ("segmenter", "expected"),
    [
        ("mixed", "_The _cat <B>M <M>i <M>k <E>i , <B>c <M>a <M>t <E>s ."),
        ("word", "_The _cat _UNK , _UNK ."),
        ("char", " ".join("_The_cat_Miki,_cats.")),
    ],
)
def test_a_rare_word_is_spelled_or_unknown(segmenter, expected):
    vocabulary, tokenizer, _ = learned(segmenter)
    [ids] = tokenizer.encode([" The cat Miki, cats."]).to_list()
    assert " ".join(map(vocabulary.name, ids)) == expected


@pytest.mark.parametrize("segmenter", ["mixed", "char", "word"])
@given(text=TEXT)
def test_both_matchers_agree_and_only_unknown_words_are_lost(segmenter, text):
    vocabulary, tokenizer, trie = learned(segmenter)
    raw = f"\x01 {text}\x01".encode()
    ours, twin = (Segmenter(vocabulary)(tf.constant(list(raw)), x) for x in (tokenizer, trie))
    np.testing.assert_array_equal(ours, twin)
    spans = np.split(np.frombuffer(raw, np.uint8), np.cumsum(ours.sizes))
    assert not spans.pop().size
    for index, span in zip(ours.ids.numpy(), spans, strict=True):
        assert index in vocabulary.unknown or vocabulary.pieces[index] == span.tobytes()


class Backwards:
    """Attends to the source's pieces from last to first, and writes an unknown word for each."""

    attends = True

    def __init__(self, vocabulary):
        self.size, self.unknown = len(vocabulary), vocabulary.unknown[1]

    def encode(self, source, listed=None):
        return Width(source), tf.reduce_sum(tf.cast(source > EOS, tf.int32), 1) - 1

    def step(self, ids, place, memory, rows):
        logits = 50 * tf.one_hot(tf.where(place < 0, EOS, self.unknown), self.size)
        return logits, place - 1, rows.spread(tf.one_hot(place, tf.shape(memory.source)[1]))


class Width(NamedTuple):
    source: tf.Tensor

    def take(self, sources):
        return Width(tf.gather(self.source, sources))


def test_an_unknown_word_becomes_the_source_word_that_it_attends_to():
    vocabulary = learned("word")[0]
    profile = TextProfile(string.ascii_letters + " .é", {}, True, 60)
    assets = TextAssets(vocabulary, profile, LexicalTable(*np.zeros((3, 0))))
    search = BeamSearch.of(Backwards(vocabulary), SearchSettings(beam=2, beta=0), assets)
    translate = StringGraph(TranslationGraph(assets, {}))
    out = translate(tf.constant(["Zoé sees Quux", "The cat. Go 12"]), search)["translation"]
    # Punctuation, a bare space and a placeholder are not copied.
    assert [x.decode() for x in out.numpy()] == ["Quux sees Zoé", "UNK cat The UNK UNK Go 12"]


def test_examples_hold_ids_past_16_bits():
    words = [f"\x02{a}{b}{c}\x03" for a in "ab" for b in string.ascii_letters for c in "cd"]
    filler = tuple(f" \x02z{n}\x03" for n in range(70_000))
    large = Vocabulary((" \x02", *filler, *(f" {word}" for word in words)), "word")
    both = large, learned("char")[0]
    source, target = Tokenizers(*both)([(" aac", " hi")])
    assert source.ids.tolist() == [FIRST_LEARNED + 70_001]
    assert both[1].decode(target.ids) == "hi"
