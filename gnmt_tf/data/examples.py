"""From stored pairs to the ids that a network trains on."""

import functools
import random
import re
from collections.abc import Sequence

import numpy as np
import regex
import tensorflow as tf

from gnmt_tf.config import TextSettings
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.source import Pair
from gnmt_tf.data.augment import Augmenter
from gnmt_tf.data.batches import Sentences
from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.piece_dropout import PieceDropout
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.text.pairs import PairPreprocessor
from gnmt_tf.vocab.placeholders import SENTENCE_MARK
from gnmt_tf.vocab.vocabulary import Vocabulary
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

_LINE_FEED = ord("\n")
_RULED_AT_ONCE = 1000
"""Pairs. The rules' arrays for more would fall out of the cache."""


class Tokenizers:
    """For both sides of pairs."""

    def __init__(self, source: Vocabulary, target: Vocabulary) -> None:
        self._both = list(map(functools.cache(WordpieceTokenizer), (source, target)))

    def __call__(self, pairs: Sequence[Pair]) -> list[Sentences]:
        """Sources and targets. Each text starts with its own space."""
        with tf.device("CPU"):
            sides = [one.encode([x[side] for x in pairs]) for side, one in enumerate(self._both)]
            return [Sentences(x.values.numpy(), np.diff(x.row_splits.numpy())) for x in sides]


class ExampleMaker:
    """Styles, masks, augments and tokenises pairs. Threads may share it."""

    def __init__(
        self,
        assets: TextAssets,
        settings: TextSettings,
        languages: Languages | None,
        style: HouseStyle,
        augment: Augmenter | None,
    ) -> None:
        self._assets, self._languages, self._style, self._augment = (
            assets,
            languages,
            style,
            augment,
        )
        self._tokenize, self._most = (
            Tokenizers(assets.source, assets.vocabulary),
            settings.max_pieces,
        )
        rate = settings.piece_dropout * (settings.augment and settings.segmenter == "wordpiece")
        self._respell = PieceDropout(assets.source, rate) if rate else None
        lower, upper = (
            f"[{re.escape(''.join(filter(case, assets.profile.alphabet + 'aA')))}]"
            for case in (str.islower, str.isupper)
        )
        word = rf"""[("]?(?:{upper}?{lower}+|{upper}+)(?:['-]{upper}?{lower}+)*[,.;:?!)"']*"""
        self._prose = regex.compile(f"(?={upper}.*{lower})(?:(?>{word})(?: |$))++").fullmatch
        """Most sources are plain words, which the rules would take long to leave as they are."""

    def __call__(self, pairs: Sequence[Pair], seed: Sequence[int]) -> list[Sentences]:
        """Sources and targets, without the pairs that have more than `max_pieces`."""
        read = self.read(pairs)
        if self._augment:
            read = list(self._augment(read, random.Random(str(seed))))
        sources, targets = self._tokenize(read)
        if self._respell:
            sources = self._respell(sources, np.random.default_rng(seed))
        fits = np.maximum(sources.lengths, targets.lengths) <= self._most
        return [sources.kept(fits), targets.kept(fits)]

    def read(self, pairs: Sequence[Pair]) -> list[Pair]:
        """The pairs as the text rules read them, in another order."""
        read, waiting = [], []
        for source, target in self._style.pairs(pairs):
            if self._prose(source):
                read.append((f" {source}", f" {target}"))
            else:
                waiting.append(f"{source}\n{target}\n")
        for first in range(0, len(waiting), _RULED_AT_ONCE):
            text = np.frombuffer(
                "".join(waiting[first : first + _RULED_AT_ONCE]).encode(), np.uint8
            )
            with tf.device("CPU"):
                reading = self._rules(
                    tf.constant(np.where(text == _LINE_FEED, np.int32(ROW_END), text))
                )
            texts = (
                reading.clean.numpy().astype(np.uint8).tobytes().decode().split(chr(SENTENCE_MARK))
            )
            rows = dict(zip(reading.rows.numpy()[:-1].tolist(), texts[1:-1], strict=True))
            read += [(rows[row], rows[row + 1]) for row in rows if not row % 2 and row + 1 in rows]
        return read

    @functools.cached_property
    def _rules(self) -> PairPreprocessor:
        assets = self._assets
        return PairPreprocessor(assets.profile, assets.vocabulary, self._languages)
