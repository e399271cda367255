"""Spells some common words in smaller pieces, as rare words are spelled (Provilkov et al. 2020)."""

import numpy as np

from gnmt_tf.data.batches import Sentences
from gnmt_tf.vocab.vocabulary import Vocabulary

_SHORTEST = 4
"""In characters. Shorter pieces are mostly grammar, which is never rare."""


class PieceDropout:
    """BPE-dropout on ids: in half of the sentences, cuts a share of the pieces in two."""

    def __init__(self, vocabulary: Vocabulary, rate: float) -> None:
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
        self._rate = rate

    def __call__(self, sentences: Sentences, random: np.random.Generator) -> Sentences:
        ids, lengths = sentences
        rates = np.repeat(self._rate * random.integers(2, size=len(lengths)), lengths)
        cut = (self._counts[ids] > 0) & (random.random(len(ids)) < rates)
        chosen = self._firsts[ids[cut]] + random.integers(self._counts[ids[cut]])
        spelled, starts = np.repeat(ids, 1 + cut), np.append(0, np.cumsum(1 + cut))
        spelled[np.repeat(cut, 1 + cut)] = self._halves[chosen].ravel()
        return Sentences(spelled, np.diff(starts[np.cumsum(lengths)], prepend=0))
