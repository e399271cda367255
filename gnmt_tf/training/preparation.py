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
from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import versions
from gnmt_tf.text.codec import Codec, Partners
from gnmt_tf.text.house_style import HouseStyle
from gnmt_tf.text.profile import Profile
from gnmt_tf.text.typography import clean
from gnmt_tf.text.vocabulary import Vocabulary
from gnmt_tf.training.augment import Augmenter
from gnmt_tf.training.dataset import Dataset
from gnmt_tf.training.lexicon import Lexicon
from gnmt_tf.training.partners import learn_partners
from gnmt_tf.training.piece_dropout import PieceDropout

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 30_000_000
"""The vocabulary and the text rules are learned from at most this much of the corpus."""
_VARIED_BYTES = 200_000_000
"""Variants stop at this much text in all. A larger corpus is seldom gone through many times."""


class Prepared:
    """A folder that holds what training reads."""

    def __init__(self, folder: Path) -> None:
        self.codec = Codec.read(folder)
        vocabularies = self.codec.source, self.codec.vocabulary
        variants = [folder, *versions(folder)]
        self._datasets = [Dataset(variant, vocabularies) for variant in variants]
        with reading(dev := folder / "dev.json"):
            self.dev: list[Pair] = json.loads(dev.read_bytes())

    def dataset(self, epoch: int) -> Dataset:
        """The variant of the corpus whose turn it is."""
        return self._datasets[epoch % len(self._datasets)]


def prepare(
    folder: Path, spool: Spool, dev: list[Pair], settings: Settings, base: Codec | None = None
) -> None:
    """Create `folder` for `Prepared` to read. A `base` keeps its vocabulary and all it knows."""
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
    lexicon = Lexicon(sample, source, vocabulary) if text.augment else None
    rate = text.piece_dropout * (text.segmenter == "wordpiece")

    def write(variant: int, place: Path) -> tuple[int, int]:
        seed = settings.training.seed + (variant << 32)
        pairs: Iterator[Pair] = filter(all, map(styled, spool.pairs()))
        pairs = Augmenter(lexicon, seed)(pairs) if lexicon else pairs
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
    profile = Profile.learn(sample, source, dataset.source_lengths)
    profile = base.profile.joined(profile) if base else profile
    partners = Partners(*np.zeros((3, 0)))
    if settings.text.can_shortlist:
        partners = learn_partners(dataset, len(vocabulary), base.partners if base else None)
    Codec(vocabulary, profile, partners, source if separate else None).write(folder)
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
