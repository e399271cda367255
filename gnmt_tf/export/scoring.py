"""The `translation_probability` signature, which gives each exported file's perplexity."""

from typing import Any

import tensorflow as tf

from gnmt_tf.config import SearchSettings
from gnmt_tf.search.decoder import Decoder
from gnmt_tf.search.scoring import score
from gnmt_tf.text.vocabulary import PAD


def probability_of(
    model: Decoder, settings: SearchSettings, *, width: int | None = None, xla: bool = False
) -> Any:
    """A function from padded pairs of ids to log P(Y|X). A fixed `width` lets a server batch it."""

    def trimmed(ids: tf.Tensor) -> tf.Tensor:
        return ids[:, : tf.math.count_nonzero(tf.reduce_any(ids > PAD, 0))] if width else ids

    def scored(source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        return {
            "log_probability": score(model, settings, *map(trimmed, (source, target))).log_probs
        }

    specs = [tf.TensorSpec([None, width], tf.int32, name) for name in ("source", "target")]
    return tf.function(scored, specs, autograph=False, jit_compile=xla or None)
