"""From a spooled corpus to a vocabulary and a tokenised cache. It happens once a run."""

import json
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tqdm

from gnmt_tf.config import Settings, TextSettings
from gnmt_tf.corpus.spool import Pair, Spool
from gnmt_tf.data.augment import Augmenter
from gnmt_tf.data.cooccurrence import learn_lexical_table
from gnmt_tf.data.dataset import Dataset
from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.piece_dropout import PieceDropout
from gnmt_tf.data.word_aligner import WordAligner
from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import versions
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.text.profile import TextProfile
from gnmt_tf.text.typography import clean
from gnmt_tf.vocab.lexical_table import LexicalTable
from gnmt_tf.vocab.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 30_000_000
"""The vocabulary and the text rules are learned from at most this much of the corpus."""
_VARIED_BYTES = 200_000_000
"""Variants stop at this much text in all. A larger corpus is seldom gone through many times."""


class PreparedData:
    """A folder that holds what training reads."""

    def __init__(self, folder: Path) -> None:
        self.assets = TextAssets.read(folder)
        vocabularies = self.assets.source, self.assets.vocabulary
        variants = [folder, *versions(folder)]
        self._datasets = [Dataset(variant, vocabularies) for variant in variants]
        with reading(dev := folder / "dev.json"):
            self.dev: list[Pair] = json.loads(dev.read_bytes())

    def dataset(self, epoch: int) -> Dataset:
        """The variant of the corpus whose turn it is."""
        return self._datasets[epoch % len(self._datasets)]


def prepare(
    folder: Path, spool: Spool, dev: list[Pair], settings: Settings, base: TextAssets | None = None
) -> None:
    """Create `folder` for `PreparedData` to read. With `base` assets, their vocabulary is kept."""
    sample = list(spool.pairs(_SAMPLE_BYTES / spool.size))
    style = HouseStyle.learn([target for _, target in sample])

    def styled(pair: Pair) -> Pair:
        return clean(pair[0]), style(pair[1])

    sample = list(map(styled, sample))
    source, vocabulary = (base.source, base.vocabulary) if base else _learn(sample, settings.text)
    separate = source is not vocabulary
    both = f"{len(source)} and {len(vocabulary)}" if separate else len(vocabulary)
    log.info("%s a vocabulary of %s pieces", "kept" if base else "learned", both)
    text, most = settings.text, settings.text.max_pieces
    aligner = WordAligner(sample, source, vocabulary) if text.augment else None
    rate = text.piece_dropout * (text.segmenter == "wordpiece")

    def write(variant: int, place: Path) -> tuple[int, int]:
        seed = settings.training.seed + (variant << 32)
        pairs: Iterator[Pair] = filter(all, map(styled, spool.pairs()))
        pairs = Augmenter(aligner, seed)(pairs) if aligner else pairs
        place.mkdir()
        shown = tqdm.tqdm(pairs, "tokenising", unit=" pairs", leave=False, disable=None)
        respell = PieceDropout(source, rate if variant else 0, seed)
        return Dataset.write(place, shown, (source, vocabulary), most, respell)

    kept, too_long = write(0, folder)
    if not kept:
        raise UserError(f"every pair is longer than max_pieces={most}")
    if too_long:
        log.info("dropped %d pairs longer than max_pieces=%d", too_long, most)
    if text.augment:
        for variant in range(1, min(text.variants, _VARIED_BYTES // spool.size)):
            if not write(variant, place := folder / str(variant))[0]:
                shutil.rmtree(place)
    dataset = Dataset(folder, (source, vocabulary))
    profile = TextProfile.learn(sample, source, dataset.source_lengths)
    profile = base.profile.joined(profile) if base else profile
    lexical_table = LexicalTable(*np.zeros((3, 0)))
    if settings.text.can_shortlist:
        lexical_table = learn_lexical_table(
            dataset, len(vocabulary), base.lexical_table if base else None
        )
    TextAssets(vocabulary, profile, lexical_table, source if separate else None).write(folder)
    (folder / "dev.json").write_text(json.dumps(dev), "utf-8")


def _learn(sample: list[Pair], settings: TextSettings) -> tuple[Vocabulary, Vocabulary]:
    """The source's vocabulary and the target's, which may be one and the same."""
    segmenter, size = settings.segmenter, settings.vocabulary_size
    if not settings.source_vocabulary_size:
        shared = Vocabulary.learn(sample, size, segmenter)
        return shared, shared
    return (
        Vocabulary.learn([pair[:1] for pair in sample], settings.source_vocabulary_size, segmenter),
        Vocabulary.learn([pair[1:] for pair in sample], size, segmenter),
    )
