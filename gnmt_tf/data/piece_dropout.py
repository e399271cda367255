"""Spells some common words in smaller pieces, as rare words are spelled (Provilkov et al. 2020)."""

import numpy as np
import tensorflow as tf

from gnmt_tf.vocab.vocabulary import Vocabulary

_SHORTEST = 4
"""In characters. Shorter pieces are mostly grammar, which is never rare."""


class PieceDropout:
    """BPE-dropout on ids: cuts a share of the sentences' pieces in two, keeping their text."""

    def __init__(self, vocabulary: Vocabulary, rate: float, seed: int) -> None:
        ids = {text: index for index, text in enumerate(vocabulary.texts)}
        cuts = [
            [
                (ids[text[:place]], ids[text[place:]])
                for place in range(2, len(text) * (len(text.strip()) >= _SHORTEST))
                if text[:place] in ids and text[place:] in ids
            ]
            for text in vocabulary.texts
        ]
        self._counts = np.array(list(map(len, cuts)))
        self._firsts = np.cumsum(self._counts) - self._counts
        self._halves = np.array([cut for own in cuts for cut in own], np.int32).reshape(-1, 2)
        self._rate, self._random = rate, np.random.default_rng(seed)

    def __call__(self, sentences: tf.RaggedTensor) -> tf.RaggedTensor:
        ids = sentences.values.numpy()
        cut = (self._counts[ids] > 0) & (self._random.random(len(ids)) < self._rate)
        chosen = self._firsts[ids[cut]] + self._random.integers(self._counts[ids[cut]])
        spelled, starts = np.repeat(ids, 1 + cut), np.append(0, np.cumsum(1 + cut))
        spelled[np.repeat(cut, 1 + cut)] = self._halves[chosen].ravel()
        splits = tf.cast(starts[sentences.row_splits], sentences.row_splits.dtype)
        return tf.RaggedTensor.from_row_splits(spelled, splits)
