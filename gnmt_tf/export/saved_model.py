"""The SavedModel: strings in and out, with the batch as dimension 0 of every tensor."""

import dataclasses
import functools
from pathlib import Path

import tensorflow as tf

from gnmt_tf.export.scoring import probability_of
from gnmt_tf.limits import MAX_BEAM, MAX_IDS
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.models.weights import named_weights
from gnmt_tf.pipeline.graph import TranslationGraph
from gnmt_tf.pipeline.strings import translate_strings
from gnmt_tf.search.alternatives import with_alternatives
from gnmt_tf.search.beam import BeamSearch, Hypotheses
from gnmt_tf.text.arrays import find

_TEXT = tf.TensorSpec([None], tf.string, "text")


class _SequentialSearch(BeamSearch):
    """The search as one op, whose many small ops run in order with no scheduling between them.

    It stays on one device, and out of oneDNN, which compiles a kernel for each new shape. It must
    hold no `tf.cond`: this executor would then wait for a thread, and a busy server has none.
    """

    def __call__(self, source: tf.Tensor) -> Hypotheses:
        whole = tf.function(super().__call__, experimental_attributes={"_noinline": True})
        with tf.device("CPU"), tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            found: Hypotheses = whole(source)
        return found


class ServingModule(tf.Module):
    """The signatures, and the float weights under their names."""

    def __init__(self, model: TrainedModel, graph: TranslationGraph) -> None:
        super().__init__()
        self.weights = named_weights(model.network)
        self._graph, self._narrow = graph, model.settings.model.narrow
        kind = _SequentialSearch if self._narrow else BeamSearch
        self._search = kind.of(model.network, model.settings.search, model.codec)

    @tf.function(input_signature=[_TEXT])
    def translate(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """`serving_default`: the best translation, with the model's own search settings."""
        translations, scores, _, status = self._run(text, self._search)
        return {"translation": translations[:, 0], "score": scores[:, 0], "status": status}

    @tf.function(
        input_signature=[
            _TEXT,
            tf.TensorSpec([None], tf.int32, "beam"),
            tf.TensorSpec([None], tf.int32, "n_best"),
        ]
    )
    def n_best(self, text: tf.Tensor, beam: tf.Tensor, n_best: tf.Tensor) -> dict[str, tf.Tensor]:
        """Each row's `n_best` translations at its own `beam`, padded to `MAX_BEAM` columns."""
        beam = tf.where(beam > 0, tf.minimum(beam, MAX_BEAM), self._search.settings.beam)
        n_best = tf.clip_by_value(n_best, 1, MAX_BEAM)
        # Merged requests may differ in their options. Rows that agree are searched together.
        options, groups = tf.unique(beam * (MAX_BEAM + 1) + n_best)
        rows = tf.size(text)
        outputs = (
            tf.fill([rows, MAX_BEAM], ""),
            tf.zeros([rows, MAX_BEAM]),
            tf.zeros([rows], tf.int32),
            tf.zeros([rows], tf.int32),
        )
        for group in tf.range(tf.size(options)):
            members = find(tf.equal(groups, group))
            width, n = options[group] // (MAX_BEAM + 1), options[group] % (MAX_BEAM + 1)
            search = dataclasses.replace(self._search, width=width, n_best=n)
            translations, scores, found, status = self._run(tf.gather(text, members), search)
            real, padding = tf.sequence_mask(found, n), [[0, 0], [0, MAX_BEAM - n]]
            translations = tf.pad(tf.where(real, translations, ""), padding, constant_values="")
            results = translations, tf.pad(tf.where(real, scores, 0.0), padding), found, status
            outputs = tf.nest.map_structure(
                lambda old, new, at=members[:, None]: tf.tensor_scatter_nd_update(old, at, new),
                outputs,
                results,
            )
        return dict(zip(["translations", "scores", "count", "status"], outputs, strict=True))

    def save(self, path: Path) -> None:
        """Write `saved_model.pb` and `variables/` into `path`."""
        signatures = {"serving_default": self.translate, "n_best": self.n_best}
        signatures["translation_probability"] = probability_of(
            self._search.model, self._search.settings, width=MAX_IDS
        )
        # Weights that a server put on a GPU would draw the sequential search after them.
        policy = "save_variable_devices" if self._narrow else None
        options = tf.saved_model.SaveOptions(experimental_variable_policy=policy)
        tf.saved_model.save(self, str(path), signatures, options)

    def _run(self, text: tf.Tensor, search: BeamSearch) -> tuple[tf.Tensor, ...]:
        listing = functools.partial(with_alternatives, search)
        return translate_strings(self._graph, text, listing, search.n_best)
