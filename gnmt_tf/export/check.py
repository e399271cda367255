"""Compares the exported files with the Keras model that they were made from."""

import random

import numpy as np
import tensorflow as tf
from more_itertools import interleave

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.signatures import DEFAULT, Columns
from gnmt_tf.graph.fixed_point import FixedPointSearch
from gnmt_tf.graph.pairs import PairScorer
from gnmt_tf.graph.strings import StringGraph, flat_bytes
from gnmt_tf.graph.translation import Search, TranslationGraph
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.runtime.saved_model import SavedModelEngine
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.text.assets import TextAssets
from gnmt_tf.vocab.vocabulary import FIRST_LEARNED
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

_PROBES = 16
_XLA_PROBES = 7
"""Fewer, because XLA's integer products are slow on a CPU."""
_SPAN = "https://example.org/a?b=1"
_FLOAT_TOLERANCE = 1e-3
_INT8_TOLERANCE = 0.15


def check(
    folder: ModelFolder, model: TrainedModel, graph: TranslationGraph, texts: list[bytes]
) -> None:
    """Refuse unless each file, loaded as users load it, scores `probes` as `model` does eagerly.

    Scores are compared, not words: rounding can swap two translations that are almost tied.
    """

    def translated(search: Search, rows: list[bytes]) -> Columns:
        outputs = StringGraph(graph)(tf.constant(rows), search)
        return {name: column.numpy().tolist() for name, column in outputs.items()}

    expected = translated(BeamSearch.of(model.network, model.settings.search, model.assets), texts)
    lite, every = LiteWorker(folder), {"text": texts}
    trials = [
        ("SavedModel", SavedModelEngine(folder).run(DEFAULT, every), _FLOAT_TOLERANCE),
        (".tflite", lite.translate_each(texts), _INT8_TOLERANCE),
        (".tflite", lite.translate_batch(texts), _INT8_TOLERANCE),
        (".tflite", lite.run("align", every), _INT8_TOLERANCE),
    ]
    if folder.fixed_point.exists():
        fixed = FixedPointSearch(tf.saved_model.load(str(folder.fixed_point)))
        trials += [("fixed-point model", translated(fixed, texts[-_XLA_PROBES:]), _INT8_TOLERANCE)]
    for name, outputs, tolerance in trials:
        wanted = np.array(expected["score"][-len(outputs["score"]) :])
        _compare(name, outputs["score"], wanted, tolerance)
        if outputs["translation"][-1].decode().count(_SPAN) != 1:
            raise UserError(f"export failed: the {name} does not keep protected text")
    pairs = {"source": texts, "target": expected["translation"]}
    rows = flat_bytes(tf.constant(list(interleave(*pairs.values()))))
    forced = PairScorer(model, WordpieceTokenizer)(*rows)["score"].numpy()
    _compare(".tflite", lite.run("score", pairs)["score"], forced, _INT8_TOLERANCE)


def _compare(name: str, scores: list[float], wanted: np.ndarray, tolerance: float) -> None:
    error = np.median(np.abs(scores - wanted) / (1 + np.abs(wanted)))
    if not error <= tolerance:
        raise UserError(f"export failed: the {name}'s scores are {error:.0%} off the model's")


def probes(assets: TextAssets) -> list[bytes]:
    """Runs of the source language's commonest pieces: the corpus need not be at hand."""
    alphabet, chance = set(assets.profile.alphabet), random.Random(0)
    pieces = [piece for piece in assets.source.texts[FIRST_LEARNED:] if alphabet.issuperset(piece)]
    pieces = [piece for piece in pieces if piece.strip()][:500] or sorted(alphabet)
    texts = ["".join(chance.choices(pieces, k=1 + n % 4)).strip() for n in range(_PROBES)]
    return [text.encode() for text in [*texts, f"{texts[2]} {_SPAN} {texts[3]}"]]
