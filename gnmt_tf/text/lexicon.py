"""What is known of each source word, looked up in the graph by a perfect hash."""

import itertools
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from gnmt_tf.text.characters import Characters
from gnmt_tf.text.profile import Usage

_HASHES = 1 << 25
_FLAGS = 1 << len(Usage)
_PLACES = 32
_WORDS_IN_A_BUCKET, _FEWEST_BUCKETS = 3, 4096


class Lexicon:
    """A word's hash sums a random number for each letter times one for its place, in any case.

    It is stored by hashing and displacing (Belazzougui et al. 2009).
    """

    def __init__(self, words: Mapping[str, Usage], characters: Characters) -> None:
        random = np.random.default_rng(0)
        lower = [characters.number(char.lower()[0]) for char in characters.examples]
        self._by_letter = random.integers(1, 1 << 13, len(lower), np.int32)[lower]
        self._by_place = random.integers(1, 1 << 12, _PLACES, np.int32)
        self._by_place[-1] = 0  # the rest of a long token
        hashed: dict[int, Usage] = {}
        for word, usage in words.items():
            letters = self._by_letter[list(map(characters.number, word[:_PLACES]))]
            # Of two words with one hash, the first is the commoner.
            hashed.setdefault(int(letters @ self._by_place[: len(letters)]) % _HASHES, usage)
        buckets = max(len(hashed) // _WORDS_IN_A_BUCKET, _FEWEST_BUCKETS)
        size = max(len(hashed) * 4 // 3, _HASHES // buckets + 1)  # so a bucket's keys never meet
        members = defaultdict(list)
        for key in hashed:
            members[key % buckets].append(key)
        self._shifts = np.zeros(buckets, np.int32)
        entries, shifts = [0] * size, itertools.cycle(random.permutation(size).tolist())
        for bucket, keys in sorted(members.items(), key=lambda item: -len(item[1])):
            slots = {key // buckets: key for key in keys}
            shift = next(n for n in shifts if not any(entries[(x + n) % size] for x in slots))
            self._shifts[bucket] = shift
            for slot, key in slots.items():
                entries[(slot + shift) % size] = key * _FLAGS + hashed[key]
        self._entries = np.array(entries, np.int32)

    def __call__(self, characters: tf.Tensor, places: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
        """Each token's `Usage`, from each character's number, place in its token, and token."""
        terms = tf.gather(self._by_letter, characters)
        terms *= tf.gather(self._by_place, tf.minimum(places, _PLACES - 1))
        keys = tf.math.unsorted_segment_sum(terms, owners, owners[-1] + 1) % _HASHES
        buckets = len(self._shifts)
        slots = (keys // buckets + tf.gather(self._shifts, keys % buckets)) % len(self._entries)
        entries = tf.gather(self._entries, slots)
        return tf.where(tf.equal(entries // _FLAGS, keys), entries % _FLAGS, 0)
