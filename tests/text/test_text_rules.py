"""The rules around the network, with stand-ins for it whose output is known."""

import dataclasses
import functools
import string

import numpy as np
import pytest
import tensorflow as tf
import toy
from hypothesis import given
from hypothesis import strategies as st

from gnmt_tf.formats.limits import Status
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.search.beam import Hypotheses
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.vocab.lexical_table import LexicalTable
from gnmt_tf.vocab.vocabulary import EOS, FIRST_BYTE, PAD, Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

VOCABULARY = Vocabulary.learn([*toy.PAIRS, ("我很累。狗饿了！他，猫", "É")], 1000)
ALPHABET = string.ascii_letters + string.digits + " .,!?:'\"-$%é我很累。狗饿了！他，猫"
GLOSSARY = {"red car": "bolide", "Acme": "ACME S.A.", "it's": "c'est", "狗": "Rex"}


def byte(char):
    return FIRST_BYTE + ord(char)


def bracket(source):
    """Copies the source, between a bracket with a space in front and a closing bracket."""
    rows = tf.shape(source)[0]
    body = tf.where(source[:, 1:] > PAD, source[:, :-1], PAD)
    return tf.concat(
        [tf.tile([[byte(" "), byte("[")]], [rows, 1]), body, tf.fill([rows, 1], byte("]"))], 1
    )


def hide(source):
    """Shows what the network reads, with a star for each placeholder, and drops the spans."""
    return bracket(tf.where(is_placeholder(source), byte("*"), source))


def reverse(source):
    return tf.reverse(tf.where(source == EOS, PAD, source), [1])


def babble(source):
    """Any mixture of placeholders, wanted or not, and letters."""
    ids = tf.random.stateless_uniform(
        [tf.shape(source)[0], 30], [tf.reduce_sum(source), 0], 8, 40, tf.int32
    )
    return FIRST_BYTE + tf.where(ids > 32, ord("z"), ids)


@dataclasses.dataclass
class StandIn:
    write: object

    def __call__(self, source):
        ids = tf.concat([self.write(source), tf.fill([tf.shape(source)[0], 1], EOS)], axis=1)
        return Hypotheses(ids[:, None], tf.fill([tf.shape(source)[0], 1], -1.0))


@functools.cache
def rules(glossary):
    lexical_table = LexicalTable(np.array([]), *np.zeros((2, len(VOCABULARY), 0)))
    assets = TextAssets(VOCABULARY, TextProfile(ALPHABET, ("Mr", "etc"), True, 60), lexical_table)
    return TranslationGraph(assets, GLOSSARY if glossary else {})


@functools.cache
def traced(write, glossary):
    graph, tokenizer = rules(glossary), WordpieceTokenizer(VOCABULARY)
    return tf.function(
        lambda text: graph(text, tokenizer, StandIn(write), batch_size=4),
        input_signature=[tf.TensorSpec([None], tf.int32)],
        autograph=False,
    )


def run(text, write=bracket, glossary=False):
    result = traced(write, glossary)(
        [*(text if isinstance(text, bytes) else text.encode()), ROW_END]
    )
    return bytes(result.text.numpy()[:-1].tolist()), Status(result.status[0].numpy())


def through(text, write=bracket, glossary=False):
    output, status = run(text, write, glossary)
    assert status == Status.OK
    return output.decode().replace("[ ", "[")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It rains. We stay!  Do you?", "[It rains.] [We stay!]  [Do you?]"),
        ("  One.\r\n\r\n\tTwo\u2028three\n", "  [One.]\r\n\r\n\t[Two]\u2028[Three]\n"),
        ("it rains. we stay.", "[It rains.] [We stay.]"),
        ("Mr. Lee and J. Doe met, e.g. here.", "[Mr. Lee and J. Doe met, e.g. here.]"),
        ('"Why?" he asked. "No." She left.', '["Why?" he asked.] ["No."] [She left.]'),
        ("Well... maybe. Wait… Go.", "[Well... maybe.] [Wait...] [Go.]"),
        ("It costs 3.50 now.", "[It costs 3.50 now.]"),
        ("1. Open it. 2. Shut it.", "1. [Open it.] 2. [Shut it.]"),
        ("<p>One.</p><p>Two</p>", "<p>[One.]</p><p>[Two]</p>"),
        ("🙂 Fine! 🙂🙂 Bye 🙂", "🙂 [Fine!] 🙂🙂 [Bye] 🙂"),
        ("Fine 🙂 Now go 🙂 home", "[Fine] 🙂 [Now go 🙂 home]"),
        ("我很累。狗饿了！", "[我很累。] [狗饿了！]"),
    ],
)
def test_sentences_are_split_and_what_lies_between_comes_back(text, expected):
    assert through(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", " \t\n", "42", "?!...", "🚀", "https://a.example/b", "{name}", "Ωμέγα", "\0\x01\x10"],
)
def test_text_without_known_words_is_copied(text):
    assert through(text) == text


SPANS = [
    *[
        "https://a.example/x_(y)?q=1&r=%20#top",
        "www.example.net/path",
        "example.com/a.b",
        "ftp://h/f",
    ],
    *["ann.lee+tag@mail.example.co.uk", "mailto:ann@example.org", "http://é.example/" + "a" * 1500],
    *["%s", "%1$s", "%(name)s", "%-5.2f", "%lld", "%@", "%PATH%", "$HOME", "`rm -r x. Y`"],
    *["{0}", "{}", "{user name}", "{{ a.b }}", "${total}", "%{count}", "{n, plural, one {x}}"],
    *["<b>", "</s>", '<a href="/x. Y">', "<img/>", "<!-- a note -->", "&nbsp;", "&#160;"],
    *["<code>let x</code>", '<span translate="no">Blue Sky</span>'],
    *["7", "0012345678901234567890", "٣٤", "👍🏽", "👨‍👩‍👧", "🇫🇷", "1️⃣", "™", "£"],
    *["Kraków", "Москва", "東京", "Nguyễn", "nai\u0308ve", "İstanbul"],
]


@pytest.mark.parametrize("span", SPANS)
def test_the_network_sees_one_placeholder_and_the_span_comes_back(span):
    assert through(f"See {span}, then go.", hide) == f"[See *, then go.] {span}"
    assert through(f"See {span} here.") == f"[See {span} here.]"


def test_unseen_characters_of_an_unspaced_script_are_protected_alone():
    assert through("我很饕餮了。", hide) == "[我很*了。] 饕餮"


def test_a_marked_span_comes_back_without_its_marks():
    assert through("Read <keep>It. The End</keep> and <keep>a<b</keep>.", hide) == (
        "[Read * and *.] It. The End a<b"
    )
    assert through("<keep>Blue Sky</keep>") == "Blue Sky"


@given(spans=st.lists(st.sampled_from(SPANS), min_size=1, max_size=20))
def test_every_span_survives_once_whatever_the_network_writes(spans):
    output = through("See " + " or ".join(spans) + " now.", babble)
    for span in sorted(spans, key=len, reverse=True):
        assert span in output
        output = output.replace(span, "\n", 1)
    assert set(output) <= set("z \n")


def test_tags_and_the_groups_of_a_number_keep_their_order():
    assert (
        through("A <i>x</i> 1,200 {a} {b} y", reverse).replace(" ", "") == "y{b}{a}1,200<i>x</i>A"
    )


def test_a_dropped_number_keeps_its_separators():
    assert through("It is 1,200.75 or 3 now.", hide) == "[It is *,*.* or * now.] 1,200.75 3"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We don’t say “no”.", '[We don\'t say "no".]'),
        ("A\u00a0cat \t\u2009 sle\xadeps", "[A cat sleeps]"),
        ("A cafe\u0301 is ﬁne", "[A café is fine]"),
        ("THE CAFÉ IS AT https://a.example/Xy!", "[THE CAFÉ IS AT https://a.example/Xy!]"),
        ('"the iPad is OK"', '["The iPad is OK"]'),
    ],
)
def test_typography_is_evened_out(text, expected):
    assert through(text) == expected


def test_capitals_reach_the_network_as_an_ordinary_sentence():
    def read(text):
        return rules(False)._read(tf.constant([*text.encode(), ROW_END])).clean.numpy().tolist()

    assert read("THE CAFÉ IS SHUT. WHY?") == read("The café is shut. Why?")


def test_a_long_sentence_is_cut_at_a_clause():
    clause = "the cat sees the dog " * 5
    assert through(f"My {clause.strip()}, {clause * 2}now.").startswith(
        f"[My {clause.strip()},] [the cat"
    )


@pytest.mark.parametrize(
    "text", ["Go " + "the cat " * 2500 + "now", "X" + "x" * 20_000, "我" * 500]
)
def test_nothing_of_an_endless_sentence_is_lost(text):
    parts = through(text)[1:-1].split("] [")
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")
    assert len(parts) > 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The red car is at Acme.", "[The bolide is at ACME S.A..]"),
        ("Red\u00a0car", "Bolide"),
        ("THE RED CAR", "[THE BOLIDE]"),
        ("The red carpet, acme and a bred car", "[The red carpet, acme and a bred car]"),
        ("So it’s at https://Acme.example", "[So c'est at https://Acme.example]"),
        ("我狗了", "[我Rex了]"),
    ],
)
def test_glossary_terms_are_replaced_as_whole_words(text, expected):
    assert through(text, glossary=True) == expected


WORDS = st.lists(st.sampled_from(["A", "Mr", "b", "etc", "OK", " ", " ", ", ", "'", "-", "."]))


@given(words=WORDS, stop=st.sampled_from(["", ".", "?", "!"]))
def test_the_short_cut_for_plain_text_changes_nothing(words, stop):
    # A glossary turns the short cut off, and none of its terms can occur here.
    text = "I" + "".join(words) + "a" * len(stop) + stop
    assert through(text) == through(text, glossary=True)


FRAGMENTS = st.sampled_from([b"\xed\xa0\x80", b"\xc0\xaf", b"\xf4\x90\x80\x80", b"e\xcc", b"cat. "])


@given(text=st.lists(st.binary(max_size=2) | st.text().map(str.encode) | FRAGMENTS, max_size=4))
def test_the_status_agrees_with_pythons_own_utf8_decoder(text):
    text = b"".join(text)
    output, status = run(text)
    valid = text.decode(errors="ignore").encode() == text
    assert status == (Status.OK if valid else Status.INVALID_UTF8)
    assert not valid or output.decode(errors="ignore").encode() == output
