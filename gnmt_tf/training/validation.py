"""Dev BLEU during training."""

import tensorflow as tf
from more_itertools import sliced

from gnmt_tf.corpus.languages import target_code
from gnmt_tf.data.folder import DevSets
from gnmt_tf.graph.strings import StringGraph
from gnmt_tf.graph.translation import TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.reports import metrics
from gnmt_tf.search.beam import BeamSearch

_ROWS_AT_ONCE = 1000


class Validator:
    """Scores the network's present weights as its export would translate: through the text rules.

    The rules run eagerly, which costs less than tracing them.
    """

    def __init__(self, model: TrainedModel, dev: DevSets) -> None:
        self._dev, self._language = dev, target_code(model.languages)
        self._graph = StringGraph(TranslationGraph.of(model))
        search = BeamSearch.of(model.network, model.settings.search, model.assets)
        specs = [tf.TensorSpec([None, None], tf.int32)]
        self._search = tf.function(lambda source: search(source), specs, autograph=False)

    def __call__(self) -> tuple[dict[str, float], list[tuple[str, str, str]]]:
        """Each set's BLEU, and every source with its reference and its translation."""
        scores, rows = {}, list[tuple[str, str, str]]()
        for name, pairs in self._dev.items():
            sources, references = map(list, zip(*pairs, strict=True))
            translations = [
                text.decode()
                for part in sliced(sources, _ROWS_AT_ONCE)
                for text in self._graph(tf.constant(part), self._search)["translation"].numpy()
            ]
            scores[name] = metrics.bleu(translations, references, self._language).value
            rows += zip(sources, references, translations, strict=True)
        return scores, rows
