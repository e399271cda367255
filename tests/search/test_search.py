import itertools
from typing import NamedTuple

import numpy as np
import pytest
import tensorflow as tf
from networks import network, padded

from gnmt_tf.config import SearchSettings
from gnmt_tf.search.beam import ALIVE, BeamSearch
from gnmt_tf.search.custom import CustomSearch, Request
from gnmt_tf.search.scoring import attention_of, score
from gnmt_tf.search.shortlist import Shortlist
from gnmt_tf.text.assets import LexicalTable
from gnmt_tf.vocab.vocabulary import BOS, EOS, FIRST_BYTE, PAD

SOURCES = [[5, 9, 3, 7, EOS], [4, EOS], [8, 8, 6, 3, 10, 11, 4, EOS]]
A, B, C = 3, 4, 5


class Source(NamedTuple):
    ids: tf.Tensor

    def take(self, sources):
        return Source(tf.gather(self.ids, sources))


class Scripted:
    """The next id's probabilities depend on the last id alone. It attends to position 0 only."""

    attends = True

    def __init__(self, rows, size=6):
        self.steps = self.rows = 0
        self.table = np.full((size, size), 1e-9, np.float32)
        self.table[:, EOS] = 1
        for last, row in rows.items():
            self.table[last] = [row.get(piece, 1e-9) for piece in range(size)]

    def encode(self, source, listed=None):
        return Source(source), tf.zeros([len(source), 1])

    def step(self, ids, state, memory, rows):
        self.steps += 1
        self.rows += len(ids)
        attention = tf.one_hot(tf.zeros_like(rows.numbers), memory.ids.shape[1])
        return tf.math.log(tf.gather(self.table, ids)), state, attention


@pytest.fixture(scope="module", params=["gnmt-v2", "small"])
def model(request):
    model = network(request.param, 12, encoder_layers=2, decoder_layers=2)
    model.softmax.bias[EOS].assign(1.0)
    return model


def search(model, sources, n_best=1, shortlist=None, fixed=False, **settings):
    """For each source, its (ids, score) pairs."""
    searcher = BeamSearch(
        model, SearchSettings(**settings), shortlist=shortlist, n_best=n_best, fixed_shapes=fixed
    )
    if n_best > 1 and settings.get("threshold"):
        return asked(
            searcher, sources, [(searcher.settings.beam, n_best, -1.0, -1.0)] * len(sources)
        )
    return listed(searcher(padded(sources)))


def asked(searcher, sources, options):
    """The same, with each source's own beam, n_best, alpha and beta."""
    request = Request(*map(tf.constant, zip(*options, strict=True)), tf.zeros(len(sources), bool))
    return listed(CustomSearch(searcher, request)(padded(sources), tf.range(len(sources)))[0])


def listed(hypotheses):
    ids, scores = (x.numpy().tolist() for x in hypotheses)
    return [
        [([i for i in one if i], s) for one, s in zip(*row, strict=True) if s > ALIVE]
        for row in zip(ids, scores, strict=True)
    ]


def texts(found):
    return [ids for ids, _ in found]


def test_a_score_is_equation_14():
    model = Scripted({BOS: {A: 0.7, B: 0.3}, A: {C: 0.9, EOS: 0.1}})
    [[(ids, found)]] = search(model, [[A, EOS]], alpha=0.6, beta=0.01)
    assert ids == [A, C, EOS]
    # Position 0 is covered three times over, which counts as once; position 1 not at all.
    assert found == pytest.approx(np.log(0.63) / (8 / 6) ** 0.6 + 0.01 * np.log(1e-6), abs=1e-5)


def test_a_translation_is_never_empty_or_blank():
    space = FIRST_BYTE + ord(" ")
    rows = {BOS: {EOS: 0.9, space: 0.09, A: 0.01}, space: {EOS: 0.99, B: 0.01}}
    for beam in (1, 4):
        [found] = search(Scripted(rows, size=40), [[A, EOS]], n_best=4, beam=beam)
        assert found
        assert all({A, B} & set(ids) for ids in texts(found))


def test_a_greedy_model_lists_alternatives_unless_the_caller_chose_its_beam():
    rows = {BOS: {A: 0.5, B: 0.3, C: 0.2}}
    greedy = BeamSearch(Scripted(rows), SearchSettings(beam=1, beta=0))
    options = [(0, 3, -1.0, -1.0), (1, 3, -1.0, -1.0), (0, 1, -1.0, -1.0)]
    widened, chosen, single = map(texts, asked(greedy, [[A, EOS]] * 3, options))
    assert widened == [[A, EOS], [B, EOS], [C, EOS]]
    assert chosen == single == [[A, EOS]]


def test_scores_stay_finite_when_a_source_piece_gets_no_attention():
    [found] = search(Scripted({BOS: {A: 0.5, B: 0.5}}), [[A, B, C, EOS]], n_best=2, beta=1)
    assert len(found) == 2
    assert np.isfinite([s for _, s in found]).all()


def test_every_score_equals_forced_scoring(model):
    settings = {"beam": 5, "alpha": 0.7, "beta": 0.3, "margin": 0, "length_slack": 2}
    for source, found in zip(SOURCES, search(model, SOURCES, n_best=5, **settings), strict=True):
        forced = score(
            model, SearchSettings(**settings), padded([source] * 5), padded(texts(found))
        )
        np.testing.assert_allclose([s for _, s in found], forced.scores, atol=1e-4)


def test_forced_log_probabilities_equal_the_whole_sequence_pass(model):
    targets = [[6, 8, EOS], [11, 4, 4, 9, EOS], [3, EOS]]
    logits = model((padded(SOURCES), padded([[BOS, *ids[:-1]] for ids in targets])))
    log_probs = tf.nn.log_softmax(logits).numpy()
    expected = [log_probs[row, range(len(ids)), ids].sum() for row, ids in enumerate(targets)]
    forced = score(model, SearchSettings(), padded(SOURCES), padded(targets))
    np.testing.assert_allclose(forced.log_probs, expected, atol=1e-4)


@pytest.mark.parametrize("threshold", [0, 0.3])
def test_the_first_of_four_is_the_best_of_one(model, threshold):
    options = {"beam": 4, "alpha": 1.0, "threshold": threshold}
    one, four = (search(model, SOURCES, n_best=n, **options) for n in (1, 4))
    assert [found[0] for found in four] == [found[0] for found in one]
    assert all(
        [s for _, s in found] == sorted((s for _, s in found), reverse=True) for found in four
    )


def test_beam_1_is_greedy_search(model):
    for source, [(ids, _)] in zip(SOURCES, search(model, SOURCES, beam=1), strict=True):
        greedy = []
        while len(greedy) < 2 * len(source) and EOS not in greedy:
            logits = model((padded([source]), padded([[BOS, *greedy]])))[0, -1].numpy()
            logits[[PAD, BOS] if greedy else [PAD, BOS, EOS]] = -np.inf
            greedy.append(int(logits.argmax()))
        assert ids == greedy


@pytest.mark.parametrize(("alpha", "beta"), [(0, 0), (1.5, 0.4)])
def test_a_wide_unpruned_beam_is_exhaustive_search(alpha, beta):
    model, source = network("small", 5), [A, EOS]
    ended = [[*ids, EOS] for n in (1, 2, 3) for ids in itertools.product([A, B], repeat=n)]
    every = ended + [list(ids) for ids in itertools.product([A, B], repeat=4)]
    settings = {"beam": 32, "alpha": alpha, "beta": beta, "margin": 0}
    scores = score(model, SearchSettings(**settings), padded([source] * len(every)), padded(every))
    best = [every[i] for i in np.argsort(-scores.scores.numpy())]
    assert texts(search(model, [source], **settings)[0]) == best[:1]
    assert texts(search(model, [source], n_best=10, **settings)[0]) == best[:10]


@pytest.mark.parametrize("listed", [False, True])
def test_a_sentence_is_unaffected_by_its_batch(model, listed):
    lexical_table = LexicalTable(
        np.array([3]), (np.arange(12)[:, None] + [1, 5]) % 12, np.full((12, 2), 9)
    )
    options = {
        "n_best": 2,
        "beam": 3,
        "shortlist": Shortlist(7, 5, lexical_table, [PAD, BOS]) if listed else None,
    }
    alone = [texts(search(model, [source], **options)[0]) for source in SOURCES]
    assert list(map(texts, search(model, SOURCES, **options))) == alone
    assert list(map(texts, search(model, SOURCES[::-1], **options))) == alone[::-1]
    assert list(map(texts, search(model, SOURCES, fixed=True, **options))) == alone


def test_each_sentence_has_its_own_length_limit():
    endless = Scripted({BOS: {A: 1}, A: {A: 1}})
    found = search(endless, [[A, EOS], [A, B, C, EOS]], length_slack=1)
    assert [texts(row) for row in found] == [[[A] * 5], [[A] * 9]]


def test_the_margin_drops_unlikely_pieces():
    model = Scripted({BOS: {A: 0.9, B: 0.08, C: 0.02}})
    pruned, unpruned = (search(model, [[A, EOS]], 3, beta=0, margin=m)[0] for m in (3, 0))
    assert texts(pruned) == [[A, EOS], [B, EOS]]
    assert texts(unpruned) == [[A, EOS], [B, EOS], [C, EOS]]


def test_the_margin_drops_hypotheses_far_below_a_finished_one():
    rows, steps = {BOS: {A: 0.8, B: 0.2}, B: {B: 0.5, C: 0.5}, C: {B: 0.5, C: 0.5}}, {}
    for margin in (3, 0):
        model = Scripted(rows)
        [found] = search(model, [[A] * 9 + [EOS]], 2, beam=2, alpha=0, beta=0, margin=margin)
        assert texts(found)[0] == [A, EOS]
        steps[margin] = model.steps
    assert steps == {3: 4, 0: 20}


def test_the_threshold_saves_rows_and_leaves_the_alternatives():
    rows, work = {BOS: {A: 0.6, B: 0.3, C: 0.1}}, {}
    for threshold in (0, 1):
        model = Scripted(rows)
        assert texts(search(model, [[A, EOS]], beta=0, threshold=threshold)[0]) == [[A, EOS]]
        work[threshold] = model.rows
    assert work == {0: 1 + 3, 1: 1 + 2}
    [found] = search(Scripted(rows), [[A, EOS]], 3, beta=0, threshold=1)
    assert texts(found) == [[A, EOS], [B, EOS], [C, EOS]]


def test_a_finished_sentence_costs_no_more_rows():
    model = Scripted({BOS: {A: 1}, A: {A: 1}})
    search(model, [[A, EOS], [A, B, C, EOS]])
    assert model.rows == 4 + 8


@pytest.mark.parametrize("threshold", [0, 2])
def test_each_sources_own_options_equal_the_same_settings(model, threshold):
    options = [(5, 3, 0.0, 0.4), (1, 1, 1.5, 0.0), (3, 8, 0.7, 0.1)]
    merged = asked(BeamSearch(model, SearchSettings(threshold=threshold)), SOURCES, options)
    for source, found, (beam, n_best, alpha, beta) in zip(SOURCES, merged, options, strict=True):
        settings = {"beam": beam, "alpha": alpha, "beta": beta, "threshold": threshold}
        [alone] = search(model, [source], n_best, **settings)
        assert texts(found) == texts(alone)
        np.testing.assert_allclose([s for _, s in found], [s for _, s in alone], atol=1e-4)


def test_forced_attention_is_each_steps_own():
    class Diagonal(Scripted):
        def step(self, ids, state, memory, rows):
            return *super().step(ids, state, memory, rows)[:2], tf.one_hot(ids[:, None] % 3, 3)

    attention = attention_of(Diagonal({}), padded([[A, B, EOS]]), padded([[C, A, EOS]]))
    assert attention.numpy().argmax(2).tolist() == [[BOS % 3, C % 3, A % 3]]


def test_a_shortlist_takes_common_then_own_pieces_then_the_most_wanted_partners():
    table, weights = np.zeros((2, 20, 3), int)
    table[[5, 6]] = [[10, 11, 13], [12, 3, 13]]
    weights[[5, 6]] = [[200, 100, 90], [120, 99, 90]]
    shortlist = Shortlist(6, 4, LexicalTable(np.array([19, 3, 7]), table, weights), [PAD, BOS, 19])
    common, own, _ = shortlist(padded([[5, 6, EOS], [6, EOS]]))
    assert common.tolist() == [EOS, 3]
    assert own.numpy().tolist() == [[5, 6, 10, 13], [6, 12, 13, PAD]]


def test_a_short_source_gets_a_shorter_list_whatever_else_is_in_its_batch():
    random = np.random.default_rng(0)
    table = LexicalTable(np.arange(10, 20), *random.integers(20, 250, (2, 250, 30)))
    shortlist, sources = Shortlist(110, 100, table, [PAD, BOS]), [range(30, 35), range(30, 90)]
    own = shortlist(padded([list(x) for x in sources])).own.numpy()
    assert np.count_nonzero(own, axis=1).tolist() == [64, 100]
    alone = shortlist(padded([list(sources[0])]))
    assert (alone.own[0].numpy().tolist(), alone.used) == (own[0].tolist(), 64)
    assert all(set(source) <= set(row) for source, row in zip(sources, own, strict=True))
