"""From stored pairs to what a network is shown."""

import random
import re

import numpy as np
import pytest
import toy
from stand_ins import PROFILE

from gnmt_tf.config import TextSettings
from gnmt_tf.data.augment import Augmenter
from gnmt_tf.data.examples import ExampleMaker, Tokenizers
from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.piece_dropout import PieceDropout
from gnmt_tf.data.word_aligner import WordAligner
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.vocabulary import Vocabulary

RARE = [("The man sees a horse.", "L'homme voit un cheval.")] * 3
RARE += [("The man finds horses.", "L'homme trouve des chevaux.")] * 3
RARE += [
    ("A child has a blue pen.", "Un enfant a un stylo bleu."),
    ("Pen", "Stylo"),
    ("Blue", "Bleu"),
] * 3
PAIRS = [*toy.PAIRS, *RARE, *[("Mr. Hugo likes the key.", "M. Hugo aime la clé.")] * 20]
PAIRS += [("The man has some.", "L'homme a des choses."), ("He has a car.", "Il a un bus.")] * 20
VOCABULARY = Vocabulary.learn(PAIRS, 1000)
AUGMENT = Augmenter(WordAligner.learn(PAIRS), PROFILE, 1000)
SPAN = "[\x08-\x1f]"


def augmented(pairs):
    return list(AUGMENT([(f" {x}", f" {y}") for x, y in pairs], random.Random(0)))


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("Pay 1,250.50 or 1", "Payez 1 250,50 ou 1"), (" Pay \x085 or \t1", " Payez \x08 ou \t")),
        (
            ("See 5 of 7 or 5", "Voir 7 et 5 ou 5"),
            (" See \x085 of \t5 or \n5", " Voir \t et \x08 ou \n"),
        ),
        (("See 3.11", "Voir 3.11"), (" See \x085", " Voir \x10")),
        (("At 5:30 pm", "À 17h30"), (" At \x087", " À \x08")),
        (
            ("Pay 4M or 3", "Payez 4 millions ou trois"),
            (" Pay 4M or 3", " Payez 4 millions ou trois"),
        ),
        (
            ("A <b>red</b> a_b", "Un a_b <b>rouge</b>"),
            (" A\x18 red\x19 \x12", " Un \x12\x18 rouge\x19"),
        ),
        (("THE CAT", "LE CHAT"), (" The cat", " Le chat")),
    ],
)
def test_what_both_sides_share_is_masked_as_translation_would_mask_it(pair, expected):
    assets, style = TextAssets(VOCABULARY, PROFILE, None), HouseStyle('""', [""] * 3)
    assert ExampleMaker(assets, TextSettings(), ("en", "fr"), style, None).read([pair]) == [
        expected
    ]


def test_augmentation_treats_both_sides_alike():
    rewritten = augmented(PAIRS * 30)
    held = [[sorted(re.findall(SPAN, text)) for text in pair] for pair in rewritten]
    assert all(source == target for source, target in held)
    assert {symbol for source, _ in held for symbol in source} >= set(map(chr, range(16, 32)))
    names = [(m[1], t) for s, t in rewritten if (m := re.fullmatch(r" Mr\. (\w+) likes .*", s))]
    assert len({name for name, _ in names}) > 30
    assert all(name.lower() in target.lower() for name, target in names)


def test_a_marked_word_keeps_its_marks_where_it_moves():
    rewritten = augmented([RARE[6]] * 1000)
    rewritten = [pair for pair in rewritten if len(re.findall(SPAN, pair[0])) == 2]
    marked = [(m[0], t) for s, t in rewritten if (m := re.search(f"{SPAN} blue{SPAN}", s))]
    assert marked
    assert all(word.replace("blue", "bleu") in target for word, target in marked)


def test_a_term_is_shown_in_its_dictionary_form_and_written_with_its_ending():
    wanted = " The man finds \x10 horses\x05 cheval\x06.", " L'homme trouve des \x10\x07ux."
    assert wanted in augmented([RARE[3]] * 500)


def test_a_lone_quotation_mark_becomes_a_mark():
    rewritten = augmented([('"Go', "« Va"), ('Go," he said', "Va », dit-il")] * 20)
    assert {("\x18 Go", "\x18 Va"), (" Go,\x18 he said", " Va\x18, dit-il")} <= set(rewritten)


def test_piece_dropout_changes_the_pieces_and_not_the_text():
    ids, _ = Tokenizers(VOCABULARY, VOCABULARY)([(f" {x}", y) for x, y in PAIRS])
    none, some, most = (
        PieceDropout(VOCABULARY, rate)(ids, np.random.default_rng(0)) for rate in (0, 0.2, 0.9)
    )
    assert len(ids.ids) == len(none.ids) < len(some.ids) < len(most.ids)
    [rows] = most.padded([np.arange(len(PAIRS))])
    assert list(map(VOCABULARY.decode, rows)) == [source for source, _ in PAIRS]
