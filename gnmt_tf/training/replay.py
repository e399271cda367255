"""Batches that keep a fine-tuned model's general skill, without the corpus that taught it.

This is pseudo-rehearsal (Robins 1995). Sentences are made up from that corpus's bigrams, and the
starting model translates them. On those, the network learns to give that model's probabilities:
with its translations as references, it would learn their faults too.
"""

import dataclasses
import logging
import math
from pathlib import Path

import numpy as np
import tensorflow as tf
import tqdm

from gnmt_tf.config import Settings
from gnmt_tf.data.batches import Batch, Sentences, batched
from gnmt_tf.errors import reading
from gnmt_tf.formats import atomic
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.training.distributed.devices import Devices
from gnmt_tf.vocab.bigrams import made_up
from gnmt_tf.vocab.vocabulary import BOS, EOS, POINTER

log = logging.getLogger(__name__)

_MOST_PIECES, _WIDTH, _BATCH = 400_000, 64, 128


def replayed(
    path: Path, base: TrainedModel, settings: Settings, devices: Devices, *, resumed: bool
) -> list[Batch]:
    """Batches, if there can be any. A run keeps their pairs in `path`, since `base` may change."""
    if resumed and path.exists():
        with reading(path), np.load(path) as stored:
            sides = stored["sides"]
    elif len(base.assets.bigrams) and not resumed:
        sides = _made(base, settings)
        with atomic.publish(path) as staged:
            np.savez_compressed(staged, sides=sides)
    else:
        log.warning("the starting model had no bigrams to replay: add its corpus, or it forgets")
        return []
    sides = devices.from_chief(sides)
    lengths = np.argmax(sides == EOS, axis=2)
    whole = (lengths > 0).all(axis=0)
    both = zip(sides[:, whole], lengths[:, whole], strict=True)
    sources, targets = (Sentences(x[np.arange(x.shape[1]) < n[:, None]], n) for x, n in both)
    recipe = settings.training
    return batched(sources, targets, recipe.batch_tokens, np.random.default_rng(recipe.seed))


def _made(base: TrainedModel, settings: Settings) -> np.ndarray:
    """[2, pairs, width]: no more than the run can use. A side without `EOS` was too long."""
    recipe, bigrams = settings.training, base.assets.bigrams
    pieces = min(recipe.steps * recipe.batch_tokens / 2 or _MOST_PIECES, _MOST_PIECES)
    count = math.ceil(pieces * bigrams[bigrams[:, 0] == BOS, 2].sum() / bigrams[:, 2].sum())
    width, random = min(_WIDTH, settings.text.max_pieces), np.random.default_rng(recipe.seed)
    sides = np.zeros((2, count, width), np.int32)
    sides[0] = made_up(bigrams, count, width, random)

    greedy = dataclasses.replace(base.settings.search, beam=1)
    search = BeamSearch.of(base.network, greedy, base.assets)
    specs = [tf.TensorSpec([None, None], tf.int32)]
    translate = tf.function(lambda ids: search(ids).ids[:, 0] % POINTER, specs, autograph=False)
    lengths = np.argmax(sides[0] == EOS, axis=1)
    order = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
    for first in tqdm.trange(0, len(order), _BATCH, desc="replay", leave=False, disable=None):
        rows = order[first : first + _BATCH]
        found = translate(sides[0, rows, : lengths[rows[-1]] + 1]).numpy()[:, :width]
        sides[1, rows, : found.shape[1]] = found
    return sides
