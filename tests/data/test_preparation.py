"""What is learned from a corpus before any training."""

import numpy as np
import pytest
import toy

from gnmt_tf.data.batches import Sentences
from gnmt_tf.data.cooccurrence import learn_lexical_table
from gnmt_tf.data.examples import Tokenizers
from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.profiling import learn_profile, usages
from gnmt_tf.data.word_aligner import WordAligner
from gnmt_tf.text.profile import Usage
from gnmt_tf.vocab.lexical_table import ALWAYS_SHORTLISTED
from gnmt_tf.vocab.vocabulary import Vocabulary

VOCABULARY = Vocabulary.learn(toy.PAIRS, 1000)


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        (["Oui\u202f!", "Quoi?", "Dis : « non »", '"Bon?"'], "Il dit : « l'eau ? » à 2:30 !"),
        ([*["Yes!", "What?", 'Say: "no"'] * 3, "Well ?"], 'Il dit: "l\'eau?" à 2:30!'),
    ],
)
def test_targets_take_the_corpuss_typography(corpus, expected):
    assert HouseStyle.learn(corpus)("Il dit: “l’eau\u2009?” à 2:30!") == expected


def profile_of(pairs):
    aligner, style = WordAligner.learn(pairs), HouseStyle.learn([target for _, target in pairs])
    return learn_profile(pairs, VOCABULARY, aligner, style, annotated=True)


def test_the_profile_comes_from_the_corpus():
    named = [
        (f"See Mr. Hugo of the US, {n}th, 1{n}km", f"« M. Hugo », {n}e, 1{n} km") for n in range(9)
    ]
    profile = profile_of([*toy.PAIRS, *named, *[("Ask Mr Hugo.", "M. Hugo.")] * 50])
    assert (profile.spaced_target, profile.quotes) == (True, ("« ", " »"))
    assert profile.number_endings == ["e", "th"]
    assert "H" in profile.alphabet
    assert "œ" not in profile.alphabet

    def having(usage):
        return {word for word, own in profile.words.items() if usage in own}

    assert (having(Usage.ABBREVIATION), having(Usage.ACRONYM)) == ({"mr"}, {"us"})
    assert "cat" in having(Usage.COMMON)
    assert "hugo" in having(Usage.SEEN) - having(Usage.COMMON)
    assert not profile_of([("Hi.", "你好。")]).spaced_target


def test_plurals_are_the_endings_that_change_with_the_translations():
    nouns = {"city": "ville", "lady": "dame", "body": "chose", "army": "armée"}
    nouns |= {x: f"{x}o" for x in ["hand", "table", "book", "wall", "room", "lamp", "door", "boat"]}
    nouns |= {x[0].swapcase().lower() * 2 + x: y + "a" for x, y in list(nouns.items())} | {
        f"re{x}": f"ri{y}" for x, y in nouns.items()
    }
    pairs = [*nouns.items(), *((f"{x}s".replace("ys", "ies"), f"{y}s") for x, y in nouns.items())]
    assert profile_of(pairs * 3).plurals == [("", "s"), ("y", "ies")]


def test_a_shortlist_can_reach_every_target_piece():
    sides = Tokenizers(VOCABULARY, VOCABULARY)([(f" {x}", f" {y}") for x, y in toy.PAIRS])
    common, table, _ = learn_lexical_table([sides], len(VOCABULARY), np.array([9]))
    assert common[0] == 9
    rows = [np.arange(len(toy.PAIRS))]
    for source, target in zip(*(next(side.padded(rows)) for side in sides), strict=True):
        assert set(target) <= {0, *common[:ALWAYS_SHORTLISTED], *table[source].flat}


def test_a_small_corpus_adds_its_terms_to_a_table_and_not_its_chance_meetings():
    def table(pairs, base=None):
        sides = (list(side) for side in zip(*pairs, strict=True))
        chunk = [Sentences(np.concatenate(x), np.array(list(map(len, x)))) for x in sides]
        return learn_lexical_table([chunk], 400, np.arange(ALWAYS_SHORTLISTED), base)

    # 200 is seldom 301. Then it comes once, beside 20 pieces, and 201 five times as 302.
    base = table([([200], [300])] * 90 + [([200], [301])] * 10 + [([202], [303])] * 900)
    others = [([202], range(310, 330))] * 5 + [([202], [303])] * 200
    merged = table([([200], range(310, 330)), *[([201], [302])] * 5, *others], base)
    assert merged.table[200, :2].tolist() == [300, 301]
    assert merged.table[201, 0] == 302
    assert merged.weights[201, 0] > merged.weights[200, 1] > merged.weights[200, 2]


def test_a_long_word_that_is_seldom_in_capitals_is_no_acronym():
    words = usages("they never tell us\n" * 100 + "they NEVER see the US or SWIFT\n" * 2)
    assert {word for word, own in words.items() if Usage.ACRONYM in own} == {"us", "swift"}
