"""The fixed-point model, compiled by XLA for the default device, inside the text rules."""

from collections.abc import Sequence

import tensorflow as tf

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import MAX_IDS
from gnmt_tf.pipeline.batch import SEARCH_BATCH
from gnmt_tf.pipeline.graph import TranslationGraph
from gnmt_tf.pipeline.strings import StringGraph
from gnmt_tf.runtime.saved_model import opening, run_function
from gnmt_tf.search.beam import Hypotheses
from gnmt_tf.signatures import DEFAULT, Columns
from gnmt_tf.text.codec import Codec
from gnmt_tf.text.vocabulary import EOS

# Each shape is compiled when it is first met, so input is padded to one of a few.
_ROWS = (1, 8, SEARCH_BATCH)
_WIDTHS = (16, 32, 64, 128, MAX_IDS)


class FixedPointSearch:
    """Ids to ids, at a bounded number of shapes."""

    def __init__(self, folder: ModelFolder) -> None:
        if not folder.fixed_point.exists():
            raise UserError(f"{folder.path} has no fixed-point model: export it again")
        with opening(folder.fixed_point):
            self.model = tf.saved_model.load(str(folder.fixed_point))

    def __call__(self, source: tf.Tensor) -> Hypotheses:
        rows, width = tf.unstack(tf.shape(source))
        source = tf.pad(source, [[0, 0], [0, _room(width, _WIDTHS)]])
        source = tf.pad(source, [[0, _room(rows, _ROWS)], [0, 0]], constant_values=EOS)
        found = self.model.translate(source)
        return Hypotheses(found["ids"][:rows, None], found["score"][:rows, None])


def _room(size: tf.Tensor, sizes: Sequence[int]) -> tf.Tensor:
    return tf.gather(sizes, tf.searchsorted(sizes, [size])[0]) - size


class XlaEngine:
    """Gives the best translation, at the exported search settings."""

    signatures = (DEFAULT,)

    def __init__(self, folder: ModelFolder) -> None:
        search = FixedPointSearch(folder)
        rules = TranslationGraph(Codec.read(folder.extras), folder.metadata()["glossary"])
        graph = StringGraph(rules)
        self._translate = tf.function(
            lambda text: graph(text, search),
            input_signature=[tf.TensorSpec([None], tf.string, "text")],
            autograph=False,
        )

    def run(self, signature: str, inputs: Columns) -> Columns:
        """As the SavedModel's `serving_default`."""
        return run_function(self._translate, inputs)
