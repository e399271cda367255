"""What the text rules cost: the shipped .tflite beside one with only wordpieces and search."""

import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import typer
from more_itertools import chunked

from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.folder import ModelFolder
from gnmt_tf.reports import metrics
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.system import native, process
from gnmt_tf.text.typography import clean


def _convert_without_rules(shipped: ModelFolder) -> bytes:
    native.start_tensorflow()
    import tensorflow as tf

    from gnmt_tf.export.tflite import convert
    from gnmt_tf.graph.translation import Translated, TranslationGraph
    from gnmt_tf.models.trained import TrainedModel
    from gnmt_tf.ops.arrays import pool_of, splice
    from gnmt_tf.vocab.vocabulary import EOS

    model = TrainedModel.load(shipped)
    pool, pieces = pool_of(model.assets.vocabulary.pieces)

    class Bare(TranslationGraph):
        def __call__(self, text, tokenize, search, batch_size):  # noqa: ANN001, ANN204
            if batch_size > 1:
                return super().__call__(text, tokenize, search, batch_size)
            ids = tokenize(tf.concat([[ord(" ")], text[:-1], [1]], axis=0))
            found = search(tf.concat([ids[:-1], [EOS]], axis=0)[None])
            written = tf.concat([splice(pool, pieces.take(found.ids))[1:], [0]], axis=0)
            return Translated(
                written, found.scores, tf.ones([1], tf.int32), tf.zeros([1], tf.int32)
            )

    with process.silenced():
        return convert(model, Bare(model.assets, {}), Path(tempfile.gettempdir()))


def main(corpus: Annotated[list[str], typer.Argument(help="A test set.")]) -> None:
    """Print the time a line on one thread, and BLEU, with and without the rules."""
    rows, shipped = [row for _, row in Corpus(corpus)], ModelFolder.find()
    with tempfile.TemporaryDirectory() as scratch:
        bare = ModelFolder(Path(scratch))
        bare.extras.mkdir()
        bare.tflite_file.write_bytes(_convert_without_rules(shipped))
        engines = {"with rules": LiteWorker(shipped), "without": LiteWorker(bare)}
    seconds, outputs = Counter(), defaultdict(list)
    for lines in chunked((clean(row.source).encode() for row in rows), 50):
        for name, engine in engines.items():
            began = time.perf_counter()
            outputs[name] += map(bytes.decode, engine.translate_each(lines)["translation"])
            seconds[name] += time.perf_counter() - began
    for name in engines:
        bleu = metrics.bleu(outputs[name], [row.target for row in rows], None).value
        print(f"{name}: {1000 * seconds[name] / len(rows):.2f} ms a line, BLEU {bleu:.2f}")


if __name__ == "__main__":
    typer.run(main)
