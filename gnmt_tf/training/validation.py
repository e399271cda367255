"""Dev BLEU during training."""

from collections.abc import Sequence

import tensorflow as tf
from more_itertools import chunked

from gnmt_tf.corpus.languages import target_code
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.reports import metrics
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.text.typography import clean
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

_BATCH = 48


class Validator:
    """Scores the network's present weights on the dev set, by beam search on whole lines."""

    def __init__(self, model: TrainedModel, dev: Sequence[tuple[str, str]]) -> None:
        self._vocabulary = model.assets.vocabulary
        self._language = target_code(model.languages)
        self.dev = dev = sorted(dev, key=lambda pair: len(pair[0]))
        tokenizer = WordpieceTokenizer(model.assets.source)
        sources = chunked((clean(source) for source, _ in dev), _BATCH)
        self._batches = [tokenizer.pad(batch) for batch in sources]
        self._references = [clean(target) for _, target in dev]
        search = BeamSearch.of(model.network, model.settings.search, model.assets)
        self._search = tf.function(
            lambda source: search(source).ids[:, 0],
            input_signature=[tf.TensorSpec([None, None], tf.int32)],
            autograph=False,
        )

    def __call__(self) -> tuple[float, list[str]]:
        """BLEU, and the translations in the order of `dev`."""
        found = (ids for batch in self._batches for ids in self._search(batch).numpy())
        translations = [clean(self._vocabulary.decode(ids)) for ids in found]
        return metrics.bleu(translations, self._references, self._language).value, translations
