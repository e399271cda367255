"""What is learned from a sample of the pairs before training, and reading that back."""

import dataclasses
import itertools
import json
import logging
from collections.abc import Mapping, Sequence

import numpy as np
from more_itertools import sliced

from gnmt_tf.config import Settings, TextSettings
from gnmt_tf.corpus.source import Pair
from gnmt_tf.data.augment import Augmenter
from gnmt_tf.data.batches import Sentences
from gnmt_tf.data.cooccurrence import learn_lexical_table
from gnmt_tf.data.examples import ExampleMaker, Tokenizers
from gnmt_tf.data.folder import REWRITING_FILE, DataFolder
from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.mixture import Mixture
from gnmt_tf.data.profiling import learn_profile
from gnmt_tf.data.store import PairStore
from gnmt_tf.data.stream import BatchStream
from gnmt_tf.data.word_aligner import WordAligner
from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import languages_of
from gnmt_tf.system import workers
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.bigrams import NO_BIGRAMS, count_bigrams
from gnmt_tf.vocab.lexical_table import LexicalTable
from gnmt_tf.vocab.placeholders import ERASE, SLOTS, Kind, placeholder
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, Vocabulary

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 30_000_000
"""The vocabulary and the text rules are learned from this much text, and shortlists from twice."""
_STYLE_PAIRS, _AUGMENTED_PAIRS, _PAIRS_AT_ONCE = 30_000, 10_000, 10_000
_UNPROMPTED = [ERASE, *(ord(placeholder(Kind.NAME, slot)) for slot in range(SLOTS))]
"""Bytes that an annotated model may write though its source lacks them."""


class PreparedData:
    """What a run trains on: its `own` folder's vocabulary and dev sets, and some folder's pairs."""

    def __init__(
        self, own: DataFolder, pairs: DataFolder, weights: Mapping[str, float], settings: Settings
    ) -> None:
        self.assets, self.dev = TextAssets.read(own.path), own.dev()
        with reading(path := own.path / REWRITING_FILE):
            stored = json.loads(path.read_bytes())
            style, aligner = HouseStyle(**stored["style"]), WordAligner(**stored["aligner"])
        self.mixture = Mixture(pairs.parts(), weights, settings.training.seed)
        examples = _examples(self.assets, settings.text, pairs, style, aligner)
        self.batches = BatchStream(PairStore(pairs.path), self.mixture, examples, settings)


def learn(
    folder: DataFolder,
    pairs: DataFolder,
    weights: Mapping[str, float],
    settings: TextSettings,
    base: TextAssets | None = None,
    *,
    fixed: bool = False,
) -> None:
    """Write the `LEARNED_FILES` into `folder`. `base` assets are added to, unless `fixed`."""
    mixture = Mixture(pairs.parts(), weights)
    raw = PairStore(pairs.path).read(mixture.sample(2 * _SAMPLE_BYTES))
    style = HouseStyle.learn([target for _, target in raw[:_STYLE_PAIRS]])
    styled = list(itertools.chain(*workers.mapped(style.pairs, sliced(raw, _PAIRS_AT_ONCE // 2))))
    sample = styled[: len(mixture.sample(_SAMPLE_BYTES))]
    if base:
        target = base.vocabulary if fixed else base.vocabulary.with_letters(x for _, x in sample)
        source = base.source_vocabulary or target
    else:
        source, target = _vocabularies(sample, settings)
    sizes = len(target) if source is target else f"{len(source)} and {len(target)}"
    log.info("%s a vocabulary of %s pieces", "kept" if base else "learned", sizes)
    aligner = WordAligner.learn(sample, source, target)
    rewriting = {"style": dataclasses.asdict(style), "aligner": dataclasses.asdict(aligner)}
    (folder.path / REWRITING_FILE).write_text(json.dumps(rewriting), "utf-8")
    if base and fixed:
        base.write(folder.path)
        return

    profile = learn_profile(sample, source, aligner, style, annotated=settings.augment)
    profile = base.profile.joined(profile) if base else profile
    blank = LexicalTable(*np.zeros((3, 0)))
    assets = TextAssets(target, profile, blank, None if source is target else source)
    rewritten = _examples(assets, settings, pairs, style, aligner)(raw[:_AUGMENTED_PAIRS], [0])
    if not len(lengths := rewritten[0].lengths):
        raise UserError(f"every pair is longer than max_pieces={settings.max_pieces}")
    longest = max(int(np.quantile(lengths, 0.999, method="higher")), profile.longest)
    assets = dataclasses.replace(assets, profile=dataclasses.replace(profile, longest=longest))
    chunks = [rewritten, *_tokenised(styled, assets, settings)]
    if settings.can_shortlist:
        unprompted = np.add(_UNPROMPTED, FIRST_BYTE)[: None if profile.annotated else 0]
        earlier = base.lexical_table if base else None
        table = learn_lexical_table(chunks, len(target), unprompted, earlier)
        assets = dataclasses.replace(assets, lexical_table=table)
    # Bigrams of a fine-tuning corpus alone would pass for those of all that the model knows.
    if not base or len(base.bigrams):
        counted = count_bigrams([x for x, _ in chunks], base.bigrams if base else NO_BIGRAMS)
        assets = dataclasses.replace(assets, bigrams=counted)
    assets.write(folder.path)


def _tokenised(
    sample: Sequence[Pair], assets: TextAssets, settings: TextSettings
) -> list[list[Sentences]]:
    tokenize = Tokenizers(assets.source, assets.vocabulary)
    parts = sliced(sample, _PAIRS_AT_ONCE)
    chunks = [tokenize([(f" {x}", f" {y}") for x, y in part]) for part in parts]
    longer = np.concatenate([np.maximum(*(side.lengths for side in chunk)) for chunk in chunks])
    if share := np.mean(longer > settings.max_pieces):
        log.info("%.2g%% of pairs are longer than max_pieces=%d", 100 * share, settings.max_pieces)
    return chunks


def _examples(
    assets: TextAssets,
    settings: TextSettings,
    pairs: DataFolder,
    style: HouseStyle,
    aligner: WordAligner,
) -> ExampleMaker:
    size = sum(part.bytes for part in pairs.parts())
    augment = Augmenter(aligner, assets.profile, size) if settings.augment else None
    return ExampleMaker(assets, settings, languages_of(pairs.facts()), style, augment)


def _vocabularies(sample: list[Pair], settings: TextSettings) -> tuple[Vocabulary, Vocabulary]:
    """The source's and the target's, which may be one and the same."""
    segmenter, size = settings.segmenter, settings.vocabulary_size
    if not settings.source_vocabulary_size:
        shared = Vocabulary.learn(sample, size, segmenter)
        return shared, shared
    return (
        Vocabulary.learn([pair[:1] for pair in sample], settings.source_vocabulary_size, segmenter),
        Vocabulary.learn([pair[1:] for pair in sample], size, segmenter),
    )
