"""What is learned from a corpus before any training."""

import re
import tempfile

import numpy as np
import pytest
import toy

from gnmt_tf.config import Settings
from gnmt_tf.corpus.spool import Spool
from gnmt_tf.data.augment import Augmenter
from gnmt_tf.data.cooccurrence import learn_lexical_table
from gnmt_tf.data.dataset import Dataset
from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.piece_dropout import PieceDropout
from gnmt_tf.data.preparation import PreparedData, prepare
from gnmt_tf.data.word_aligner import WordAligner
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.vocab.lexical_table import ALWAYS_SHORTLISTED
from gnmt_tf.vocab.vocabulary import EOS, Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

NAMED = [(f"Mr. Hugo has {n} cats.", f"M. Hugo a {n} chats.") for n in range(2, 200)]
NAMED += [("Mr. Lee has cats.", "M. Lee a des chats.")]
PAIRS = toy.PAIRS + NAMED
VOCABULARY = Vocabulary.learn(PAIRS, 1000)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    pairs = [*PAIRS, ("x" * 99, "y")]
    assert Dataset.write(folder, pairs, [VOCABULARY] * 2, 40) == (len(PAIRS), 1)
    return Dataset(folder, [VOCABULARY] * 2)


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        (["Oui\u202f!", "Quoi\xa0?", "Dis : « non »", "Bon?"], "Il dit : « l'eau ? » à 2:30 !"),
        (["Yes!", "What?", 'Say: "no"', "Well ?"], 'Il dit: "l\'eau?" à 2:30!'),
    ],
)
def test_targets_take_the_majoritys_typography(corpus, expected):
    assert HouseStyle.learn(corpus)("Il dit: “l’eau\u2009?” à 2:30!") == expected


def test_the_profile_comes_from_the_corpus():
    profile = TextProfile.learn(PAIRS, VOCABULARY, np.array([5, 20]))
    assert (profile.abbreviations, profile.spaced_target, profile.longest) == (("Mr",), True, 20)
    assert "H" in profile.alphabet
    assert "œ" not in profile.alphabet
    assert not TextProfile.learn([("Hi.", "你好。")], VOCABULARY, np.array([2])).spaced_target


def test_augmentation_treats_both_sides_alike():
    rewritten = list(Augmenter(WordAligner(PAIRS, VOCABULARY), seed=0)(PAIRS * 5))
    held = [[sorted(re.findall("[\x08-\x1f]", text)) for text in pair] for pair in rewritten]
    assert all(source == target for source, target in held)
    assert {symbol for source, _ in held for symbol in source} == set(map(chr, range(8, 32)))
    assert any(source.islower() and target.islower() for source, target in rewritten)
    names = [
        (m[1], t) for s, t in rewritten if (m := re.fullmatch(r"Mr\. ([A-Z]\w+) has \S+ cats.", s))
    ]
    assert len({name for name, _ in names}) > 50
    assert all(name in target for name, target in names)


def test_an_epoch_holds_each_pair_once_in_tight_batches(dataset):
    batches = [dataset.batch(pairs) for pairs in dataset.plan(200, seed=0, epoch=0)]
    decoded = [
        tuple(map(VOCABULARY.decode, pair)) for b in batches for pair in zip(*b, strict=True)
    ]
    assert sorted(decoded) == sorted(PAIRS)
    assert all(target.size <= 200 and (target == EOS).sum() == len(target) for _, target in batches)
    assert np.mean([(target > 0).mean() for _, target in batches]) > 0.95
    orders = [np.concatenate(dataset.plan(200, 0, epoch)).tolist() for epoch in (0, 0, 1)]
    assert orders[0] == orders[1] != orders[2]


def test_a_shortlist_can_reach_every_target_piece(dataset):
    common, table, _ = learn_lexical_table(dataset, len(VOCABULARY))
    for source, target in zip(*dataset.batch(np.arange(len(dataset))), strict=True):
        assert set(target) <= {0, *common[:ALWAYS_SHORTLISTED], *table[source].flat}


def test_a_marked_word_keeps_its_marks_where_it_moves():
    pairs = [pair for pair in toy.PAIRS if "red" in pair[0]][:3]
    pairs += [(f"{n} {s}", f"{n} {t}") for n in range(2) for s, t in toy.PAIRS if "red" not in s]
    pairs += [("A child sees a red hat.", "Un enfant voit un chapeau rouge.")]
    rewritten = Augmenter(WordAligner(pairs, VOCABULARY), seed=0)(pairs[:3] * 200)
    marked = [(m[0], t) for s, t in rewritten if (m := re.search("[\x18-\x1f]red[\x18-\x1f]", s))]
    assert marked
    assert all(f"voiture {word.replace('red', 'rouge')}" in target for word, target in marked)


def test_a_rare_word_gets_a_capital_in_the_source_alone():
    rare = ("The dog likes marmalade.", "Le chien aime la confiture.")
    rewritten = Augmenter(WordAligner([*PAIRS * 5, rare], VOCABULARY), seed=0)([rare] * 200)
    assert ("The dog likes Marmalade.", rare[1]) in set(rewritten)


def test_piece_dropout_changes_the_pieces_and_not_the_text():
    sources = [source for source, _ in PAIRS]
    ids = WordpieceTokenizer(VOCABULARY).encode(sources)
    none, some, most = (PieceDropout(VOCABULARY, rate, 0)(ids) for rate in (0, 0.2, 0.9))
    assert none.to_list() == ids.to_list()
    assert len(ids.values) < len(some.values) < len(most.values)
    assert list(map(VOCABULARY.decode, most.to_list())) == sources


def test_epochs_take_turns_among_the_variants(tmp_path):
    settings = Settings().override({"variants": 3, "piece_dropout": 0.3})
    with tempfile.TemporaryFile() as scratch:
        prepare(tmp_path / "data", Spool(PAIRS, scratch), [], settings)
    data, texts, whole = PreparedData(tmp_path / "data"), [], []
    for dataset in map(data.dataset, range(4)):
        sources, _ = dataset.batch(np.arange(len(dataset)))
        texts.append(list(map(data.assets.source.decode, sources)))
        whole.append(np.array_equal(WordpieceTokenizer(data.assets.source).pad(texts[-1]), sources))
    assert texts[0] == texts[3] != texts[1] != texts[2]
    assert whole == [True, False, False, True]
