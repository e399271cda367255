"""The twin of `WordpieceTokenizer` on TFLite's built-in ops."""

import tensorflow as tf

from gnmt_tf.ops import scanner
from gnmt_tf.ops.automaton import Automaton
from gnmt_tf.ops.transitions import DoubleArray
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, Vocabulary


class WordpieceTrie:
    """Greedy longest match, by walking a trie of the pieces."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        trie = Automaton()
        for index in range(FIRST_BYTE, len(vocabulary)):
            trie.add_word(vocabulary.keys[index], index)
        self._table = DoubleArray(trie, 256)

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        """Bytes, int32 [length], to ids. The last byte must be a control character."""
        return scanner.cut(scanner.longest_matches(self._table, text)).labels
