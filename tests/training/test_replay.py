import dataclasses
from collections import Counter

import numpy as np

from gnmt_tf.data.batches import Sentences
from gnmt_tf.data.examples import Tokenizers
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.training.distributed.devices import Devices
from gnmt_tf.training.replay import replayed
from gnmt_tf.vocab.bigrams import NO_BIGRAMS, count_bigrams, made_up
from gnmt_tf.vocab.vocabulary import BOS, EOS, PAD


def sentences(rows):
    return Sentences(np.concatenate(rows), np.array(list(map(len, rows))))


def texts(batches, side, vocabulary):
    rows = (row[row > EOS] for batch in batches for row in batch[side])
    return ["".join(vocabulary.texts[piece] for piece in row).strip() for row in rows]


def test_a_rare_sentence_leaves_no_trace_in_the_bigrams():
    table = count_bigrams([sentences([[7, 8]] * 3 + [[20, 21, 22]] * 4), sentences([[7, 8]] * 2)])
    assert table.tolist() == [[BOS, 7, 5], [7, 8, 5], [8, EOS, 5]]
    assert count_bigrams([sentences([[7]] * 6)], table)[:2].tolist() == [[BOS, 7, 11], [7, EOS, 6]]


def test_made_up_sentences_follow_the_counts():
    table = count_bigrams([sentences([[7, 8]] * 30 + [[7, 9, 8]] * 10)])
    drawn = Counter(map(tuple, made_up(table, 4000, 5, np.random.default_rng(0)).tolist()))
    assert drawn.keys() == {(7, 8, EOS, PAD, PAD), (7, 9, 8, EOS, PAD)}
    assert 900 < drawn[7, 9, 8, EOS, PAD] < 1100


def test_the_starting_model_translates_what_is_made_up_and_a_run_keeps_it(shipped, tmp_path):
    model, pair = TrainedModel.load(shipped.folder), ("The door is open.", "La porte est ouverte.")
    vocabulary, settings = model.assets.vocabulary, model.settings.override({"steps": 1})
    [sources, _] = Tokenizers(vocabulary, vocabulary)([(f" {pair[0]}", " ")] * 5)

    def replay(bigrams, resumed):
        base = dataclasses.replace(model, assets=dataclasses.replace(model.assets, bigrams=bigrams))
        batches = replayed(tmp_path / "replay.npz", base, settings, Devices(), resumed=resumed)
        return set(zip(*(texts(batches, side, vocabulary) for side in (0, 1)), strict=True))

    assert replay(count_bigrams([sources]), resumed=False) == {pair}
    assert replay(NO_BIGRAMS, resumed=True) == {pair}
    assert not replay(NO_BIGRAMS, resumed=False)
