"""Compares the exported files with the Keras model that they were made from."""

import random

import numpy as np
import tensorflow as tf

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.pipeline.served import ServingModule
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.runtime.saved_model import SavedModelEngine
from gnmt_tf.runtime.xla import XlaEngine
from gnmt_tf.signatures import DEFAULT
from gnmt_tf.text.codec import Codec
from gnmt_tf.text.vocabulary import FIRST_LEARNED

_PROBES = 16
_XLA_PROBES = 7
"""Fewer, because XLA's integer products are slow on a CPU."""
_SPAN = "https://example.org/a?b=1"
_FLOAT_TOLERANCE = 1e-3
_INT8_TOLERANCE = 0.15


def check(folder: ModelFolder, module: ServingModule, texts: list[bytes]) -> None:
    """Refuse unless each file, loaded as users load it, scores `probes` as `module` does.

    Scores are compared, not words: rounding can swap two translations that are almost tied.
    """
    expected = module.translate(tf.constant(texts))["score"].numpy()
    lite, every, few = LiteWorker(folder), {"text": texts}, {"text": texts[-_XLA_PROBES:]}
    trials = [
        ("SavedModel", SavedModelEngine(folder).run(DEFAULT, every), _FLOAT_TOLERANCE),
        (".tflite", lite.alone(texts), _INT8_TOLERANCE),
        (".tflite", lite.together(texts), _INT8_TOLERANCE),
        (".tflite", lite.run("align", every), _INT8_TOLERANCE),
        ("fixed-point model", XlaEngine(folder).run(DEFAULT, few), _INT8_TOLERANCE),
    ]
    for name, outputs, tolerance in trials:
        _compare(name, outputs["score"], expected[-len(outputs["score"]) :], tolerance)
        if outputs["translation"][-1].decode().count(_SPAN) != 1:
            raise UserError(f"export failed: the {name} does not keep protected text")
    pairs = {"source": texts, "target": trials[0][1]["translation"]}
    forced = module.score(*map(tf.constant, pairs.values()))["score"].numpy()
    _compare(".tflite", lite.run("score", pairs)["score"], forced, _INT8_TOLERANCE)


def _compare(name: str, scores: list[float], wanted: np.ndarray, tolerance: float) -> None:
    error = np.median(np.abs(scores - wanted) / (1 + np.abs(wanted)))
    if not error <= tolerance:
        raise UserError(f"export failed: the {name}'s scores are {error:.0%} off the model's")


def probes(codec: Codec) -> list[bytes]:
    """Runs of the source language's commonest pieces: the corpus need not be at hand."""
    alphabet, chance = set(codec.profile.alphabet), random.Random(0)
    pieces = [piece for piece in codec.source.texts[FIRST_LEARNED:] if alphabet.issuperset(piece)]
    pieces = [piece for piece in pieces if piece.strip()][:500] or sorted(alphabet)
    texts = ["".join(chance.choices(pieces, k=1 + n % 4)).strip() for n in range(_PROBES)]
    return [text.encode() for text in [*texts, f"{texts[2]} {_SPAN} {texts[3]}"]]
