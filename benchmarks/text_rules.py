"""What the text rules cost: beside only wordpieces and search, and on lines of awkward shapes."""

import random
import string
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
from gnmt_tf.reports.tables import table
from gnmt_tf.runtime.interpreter import LiteWorker
from gnmt_tf.system import native, process
from gnmt_tf.text.typography import clean

app = typer.Typer()
_Corpus = Annotated[list[str], typer.Argument(help="A test set.")]
_Model = Annotated[str | None, typer.Option("--model", "-m")]
_REPEATED = [
    *["<b>", "<b>cat</b> ", "<a ", "{{", "{", "<keep>", "<term>a<to>", "<term>cat<to>chat</term> "],
    *["\\(", "[a](", "*a", "a=", "$a ", "`", "a/", "a.", "a-", "a@", "&amp;", "&#39;", "%s "],
    *["1", "0 ", "1, a ", "a", "a ", "A. ", "Go. ", '"a ', "\n", "a\n", " ", "é", "e\u0301", "😀"],
    *["a\u200b", "я ", "東", "{n, plural, one {a} "],
]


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
        def __call__(self, text, tokenize, search, batch_size, batch_pieces=0):  # noqa: ANN001, ANN204
            if batch_size > 1:
                return super().__call__(text, tokenize, search, batch_size, batch_pieces)
            ids = tokenize(tf.concat([[ord(" ")], text[:-1], [1]], axis=0))
            found = search(tf.concat([ids[:-1], [EOS]], axis=0)[None])
            written = tf.concat([splice(pool, pieces.take(found.ids))[1:], [0]], axis=0)
            return Translated(written, found.scores, *tf.constant([[1], [0]]), tf.ones([1]))

    with process.silenced():
        return convert(model, Bare.of(model), Path(tempfile.gettempdir()))


@app.command()
def cost(corpus: _Corpus, model: _Model = None) -> None:
    """Print the time a line on one thread, and BLEU, with and without the rules."""
    rows, shipped = [row for _, row in Corpus(corpus)], ModelFolder.find(model)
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


@app.command()
def shapes(corpus: _Corpus, model: _Model = None) -> None:
    """Print the time of one line of 10 KB and of 100 KB on one thread, for each kind of text."""
    chance, worker = random.Random(0), LiteWorker(ModelFolder.find(model))
    lines = {
        "prose": " ".join(row.source for _, row in Corpus(corpus)),
        "random words": "".join(chance.choices(string.ascii_lowercase + " " * 5, k=100_000)),
        "random ASCII": "".join(chance.choices(string.printable[:95], k=100_000)),
    } | {repr(unit): unit * 100_000 for unit in _REPEATED}

    def seconds(line: str, size: int) -> float:
        text, began = line.encode()[:size].decode(errors="ignore").encode(), time.thread_time()
        worker.translate_batch([text])
        return time.thread_time() - began

    times = {
        name: (min(seconds(line, 10_000) for _ in range(2)), seconds(line, 100_000))
        for name, line in lines.items()
    }
    rows = [[name, a, b, b / a, b / times["prose"][1]] for name, (a, b) in times.items()]
    print(table(["Line", "10 KB, s", "100 KB, s", "Growth", "Times prose"], rows))


if __name__ == "__main__":
    app()
