"""From a spooled corpus to a vocabulary and a tokenised cache. It happens once a run."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path

import tqdm

from gnmt_tf.config import Settings
from gnmt_tf.corpus.spool import Pair, Spool
from gnmt_tf.errors import UserError
from gnmt_tf.text.codec import Codec
from gnmt_tf.text.house_style import HouseStyle
from gnmt_tf.text.profile import Profile
from gnmt_tf.text.typography import clean
from gnmt_tf.text.vocabulary import Vocabulary
from gnmt_tf.text.wordpiece import WordpieceTokenizer
from gnmt_tf.training.augment import Augmenter
from gnmt_tf.training.dataset import Dataset
from gnmt_tf.training.lexicon import Lexicon
from gnmt_tf.training.partners import learn_partners

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 30_000_000
"""The vocabulary and the text rules are learned from at most this much of the corpus."""


class Prepared:
    """A folder that holds what training reads."""

    def __init__(self, folder: Path) -> None:
        self.codec = Codec.read(folder)
        self.dataset = Dataset(folder)
        self.dev: list[Pair] = json.loads((folder / "dev.json").read_bytes())


def prepare(
    folder: Path, spool: Spool, dev: list[Pair], settings: Settings, base: Codec | None = None
) -> None:
    """Create `folder` for `Prepared` to read. A `base` keeps its vocabulary and all it knows."""
    sample = list(spool.pairs(_SAMPLE_BYTES / spool.size))
    style = HouseStyle.learn([target for _, target in sample])

    def styled(pair: Pair) -> Pair:
        return clean(pair[0]), style(pair[1])

    sample = list(map(styled, sample))
    vocabulary = (
        base.vocabulary if base else Vocabulary.learn(sample, settings.text.vocabulary_size)
    )
    log.info("%s a vocabulary of %d pieces", "kept" if base else "learned", len(vocabulary))
    pairs: Iterator[Pair] = filter(all, map(styled, spool.pairs()))
    if settings.text.augment:
        pairs = Augmenter(Lexicon(sample, vocabulary), settings.training.seed)(pairs)

    folder.mkdir()
    shown = tqdm.tqdm(pairs, "tokenising", unit=" pairs", leave=False, disable=None)
    most = settings.text.max_pieces
    kept, too_long = Dataset.write(folder, shown, WordpieceTokenizer(vocabulary), most)
    if not kept:
        raise UserError(f"every pair is longer than max_pieces={most}")
    if too_long:
        log.info("dropped %d pairs longer than max_pieces=%d", too_long, most)
    dataset = Dataset(folder)
    profile = Profile.learn(sample, vocabulary, dataset.source_lengths)
    partners = learn_partners(dataset, len(vocabulary), base.partners if base else None)
    Codec(vocabulary, base.profile.joined(profile) if base else profile, partners).write(folder)
    (folder / "dev.json").write_text(json.dumps(dev), "utf-8")
