import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins import rules

from gnmt_tf.ops.arrays import count
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.text.plain import is_plain
from gnmt_tf.text.tokens import Token

CAPITALS = ["The", "I", "A", "US", "Mr", "Red", "Car", "Zorg"]
WORDS = [*CAPITALS, "cat", "the", "a", "etc", "café", "it’s", "ca\u200bt", "(see)", "well,", "-"]
OTHERS = ["NEVER", "12", '"', "Go.", "<b>", " ", "\xa0", "я", "...", "a " * 30 + "a"]
ROWS = st.builds(
    lambda first, words, stop: " ".join([first, *words]) + stop,
    st.sampled_from([*CAPITALS * 3, "", "cat"]),
    st.lists(st.sampled_from(WORDS * 6 + OTHERS), max_size=5),
    st.sampled_from([".", ".", ".", "?!", " ?", "", ". "]),
)


def ended(rows):
    return tf.constant([byte for row in rows for byte in (*row.encode(), ROW_END)])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["I see the US, don’t I?", "", "The café is open.", ""], True),
        (["The cat.", "The 2 cats."], False),
        (["The Red Car."], False),
        (["You must NEVER go."], False),
        (["Go now. Come here."], False),
    ],
)
def test_ordinary_sentences_are_plain(rows, expected):
    tokens = rules().lexer(ended(rows))
    numbers = count(tf.equal(tokens.kinds, Token.ROW_END), exclusive=True)
    assert bool(is_plain(tokens, numbers)) == expected


@tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
def both_readings(text):
    return [rules().read(text, locate=locate) for locate in (False, True)]


@settings(max_examples=600)
@given(st.lists(ROWS | st.just(""), min_size=1, max_size=2))
def test_the_shortcut_reads_as_the_rules_do(rows):
    def facts(read):
        gaps = [read.pool.numpy()[x : x + n].tolist() for x, n in np.transpose(read.gaps)]
        others = read.clean, read.styles, read.rows, read.spans.kinds, read.familiarity
        return [gaps, *(x.numpy().tolist() for x in others)]

    short, full = map(facts, both_readings(ended(rows)))
    assert short == full
