"""The text rules around stand-ins for a network, whose output is known."""

import dataclasses
import functools
import string

import numpy as np
import tensorflow as tf
import toy

from gnmt_tf.formats.limits import Status
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.search.beam import Hypotheses
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.profile import TextProfile, Usage
from gnmt_tf.vocab import placeholders
from gnmt_tf.vocab.lexical_table import LexicalTable
from gnmt_tf.vocab.vocabulary import EOS, FIRST_BYTE, PAD, Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

VOCABULARY = Vocabulary.learn([*toy.PAIRS, ("我很累。狗饿了！他，猫", "É«»")], 1000)
ALPHABET = string.ascii_letters + string.digits + " .,!?:;'\"-/()$%é我很累。狗饿了！他，猫"
GLOSSARY = {"red car": "bolide", "Acme": "ACME S.A.", "it's": "c'est", "狗": "Rex"}
GLOSSARY |= {"horse": "cheval", "city": "école"}
_COMMON = "rains stay well maybe wait open shut fine old man young red car must never come see here"
_COMMON += " now go then café cat dog why costs met left asked said need look chairs twenty ready"
WORDS = dict.fromkeys(_COMMON.split(), Usage.SEEN | Usage.COMMON)
_FUNCTION = "the a it we is he she not and do you"
WORDS |= dict.fromkeys(_FUNCTION.split(), Usage.SEEN | Usage.COMMON | Usage.FUNCTION)
WORDS |= dict.fromkeys(["mr", "etc"], Usage.SEEN | Usage.ABBREVIATION)
WORDS["us"] = Usage.SEEN | Usage.COMMON | Usage.ACRONYM
PROFILE = TextProfile(ALPHABET, WORDS, True, 60, quotes=("« ", " »"), annotated=True)


def byte(char):
    return FIRST_BYTE + ord(char)


def bracket(source):
    """Copies the source, less its hints, between a bracket with a space in front and another."""
    rows = tf.shape(source)[0]
    digits = (source >= byte("0")) & (source <= byte("9"))
    # A term's own words and its translation lie between its placeholder and its end mark.
    ends = tf.cumsum(
        tf.cast(source == FIRST_BYTE + placeholders.TERM_END, tf.int32), 1, reverse=True
    )
    held = tf.cumsum(tf.cast(is_placeholder(source), tf.int32), 1, reverse=True)
    next_end = tf.reduce_max(
        tf.where(
            (source[:, None] == FIRST_BYTE + placeholders.TERM_END)
            & (ends[:, None] == ends[:, :, None]),
            held[:, None],
            -1,
        ),
        axis=2,
    )
    body = tf.where(digits | (source == EOS) | (next_end == held), PAD, source)
    edges = tf.tile([[byte(" "), byte("[")]], [rows, 1]), tf.fill([rows, 1], byte("]"))
    return tf.concat([edges[0], body, edges[1]], 1)


def hide(source):
    """Shows what the network reads, with a star for each placeholder, and drops the spans."""
    return bracket(tf.where(is_placeholder(source), byte("*"), source))


def reverse(source):
    return tf.reverse(bracket(source)[:, 2:-1], [1])


def babble(source):
    """Any mixture of placeholders, wanted or not, letters, spaces and what numbers are made of."""
    choices = [*range(placeholders.ERASE, placeholders.END), *b"zzzz    ,.-+77"]
    shape, seed = [tf.shape(source)[0], 30], [tf.reduce_sum(source), 0]
    drawn = tf.random.stateless_uniform(shape, seed, 0, len(choices), tf.int32)
    return FIRST_BYTE + tf.gather(choices, drawn)


@dataclasses.dataclass(frozen=True)
class Says:
    """Writes this text, whatever the source."""

    text: str

    def __call__(self, source):
        return tf.tile([[FIRST_BYTE + b for b in self.text.encode()]], [tf.shape(source)[0], 1])


@functools.cache
def rules(glossary=False, languages=("en", "fr")):
    lexical_table = LexicalTable(np.array([]), *np.zeros((2, len(VOCABULARY), 0)))
    assets = TextAssets(VOCABULARY, PROFILE, lexical_table)
    return TranslationGraph(assets, GLOSSARY if glossary else {}, languages)


@functools.cache
def _translator(write, glossary, languages):
    graph, tokenizer = rules(glossary, languages), WordpieceTokenizer(VOCABULARY)

    def search(source):
        ids = tf.concat([write(source), tf.fill([tf.shape(source)[0], 1], EOS)], axis=1)
        return Hypotheses(ids[:, None], tf.fill([tf.shape(source)[0], 1], -1.0))

    def translate(text):
        return graph(text, tokenizer, search, batch_size=4)

    if isinstance(write, Says) or glossary or languages != ("en", "fr"):  # too few calls to trace
        return translate
    return tf.function(translate, [tf.TensorSpec([None], tf.int32)], autograph=False)


def run(text, write=bracket, glossary=False, languages=("en", "fr")):
    row = tf.constant([*(text if isinstance(text, bytes) else text.encode()), ROW_END])
    return _translator(write, glossary, languages)(row)


def through(text, *arguments, **options):
    result = run(text, *arguments, **options)
    assert Status(result.status[0].numpy()) == Status.OK
    return bytes(result.text.numpy()[:-1].tolist()).decode().replace("[ ", "[")


def read(text):
    """What the network is given: `#` is a number's placeholder, `@` a name's and `^` a mark's."""
    clean = bytes(rules(True).read(tf.constant([*text.encode(), ROW_END])).clean.numpy().tolist())
    symbols = {1: "|", 5: " =", 6: ";", 8: "#", 16: "@", 24: "^"}
    return clean.decode().translate(symbols)[1:-1].replace("| ", "|").lstrip()
