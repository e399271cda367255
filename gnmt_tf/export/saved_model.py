"""The SavedModel: strings in and out, with the batch as dimension 0 of every tensor."""

import dataclasses
from pathlib import Path

import tensorflow as tf

from gnmt_tf.export.graph import TranslationGraph
from gnmt_tf.limits import MAX_BEAM, MAX_ROW_BYTES, Status
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.models.weights import named_weights
from gnmt_tf.search.beam import BeamSearch
from gnmt_tf.text.arrays import find, previous
from gnmt_tf.text.characters import ROW_END
from gnmt_tf.text.wordpiece import WordpieceTokenizer, to_bytes

_SEARCH_BATCH = 32
_TEXT = tf.TensorSpec([None], tf.string, "text")


class ServingModule(tf.Module):
    """The signatures, and the float weights under their names."""

    def __init__(self, model: TrainedModel, graph: TranslationGraph) -> None:
        super().__init__()
        self.weights = named_weights(model.network)
        tokenizer = WordpieceTokenizer(model.codec.vocabulary)
        self._graph = lambda text, search: graph(text, tokenizer, search, _SEARCH_BATCH)
        self._search = graph.search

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
        tf.saved_model.save(self, str(path), signatures)

    def _run(self, text: tf.Tensor, search: BeamSearch) -> tuple[tf.Tensor, ...]:
        """Translations and scores, [rows, n], and each row's count and status."""
        too_long = tf.strings.length(text) > MAX_ROW_BYTES
        # One more row, so that the graph has something to read even when the batch is empty.
        rows = to_bytes(tf.concat([tf.where(too_long, "", text), [""]], axis=0))
        ends = tf.fill([rows.nrows(), 1], ROW_END)
        result = self._graph(tf.concat([rows, ends], axis=1).values, search)

        limits = find(tf.equal(result.text, ROW_END))
        starts = previous(limits + 1, 0)
        characters = tf.constant([bytes([byte]) for byte in range(256)] + [b"\n"])
        joined = tf.strings.reduce_join(tf.gather(characters, result.text))
        translations = tf.strings.substr(joined, starts, limits - starts)
        translations = tf.transpose(tf.reshape(translations, [search.n_best, -1]))[:-1]

        status = tf.where(too_long, int(Status.TOO_LONG), result.status[:-1])
        refused = too_long | tf.equal(status, Status.INVALID_UTF8)
        return (
            tf.where(refused[:, None], "", translations),
            tf.where(refused[:, None], 0.0, result.scores[:-1]),
            tf.where(refused, 1, result.found[:-1]),
            status,
        )
