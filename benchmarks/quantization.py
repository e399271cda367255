"""Table 1 of the paper: float, int8 and fixed point, branching from one float model.

Both branches train for the same steps on the same batches, so only their arithmetic differs.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import engines
import numpy as np
import typer
from more_itertools import chunked, divide
from turns import TURNS, Contest

from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_IDS
from gnmt_tf.reports import metrics
from gnmt_tf.system import process
from gnmt_tf.text.typography import clean
from gnmt_tf.workflows.train import train


def _scorer(folder: ModelFolder, runtime: str) -> Callable[..., Any]:
    """The `translation_probability` signature of the file that a runtime uses."""
    import tensorflow as tf
    from ai_edge_litert.interpreter import Interpreter

    if runtime == "litert":
        with process.silenced():
            return Interpreter(str(folder.tflite_file)).get_signature_runner(
                "translation_probability"
            )
    loaded = tf.saved_model.load(str(folder.fixed_point if runtime == "xla" else folder.path))
    return lambda **ids: loaded.signatures["translation_probability"](
        **{k: tf.constant(v) for k, v in ids.items()}
    )


def _log_perplexity(folder: ModelFolder, runtime: str, pairs: list[tuple[str, str]]) -> float:
    """In nats for each wordpiece of the references, end marks included."""
    from gnmt_tf.text.assets import TextAssets
    from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

    assets, score = TextAssets.read(folder.extras), _scorer(folder, runtime)
    tokenizers = list(map(WordpieceTokenizer, (assets.source, assets.vocabulary)))
    total = pieces = 0
    for batch in chunked(sorted(pairs, key=lambda pair: len(pair[1])), 64):
        sides = [t.pad(list(map(clean, x))) for t, *x in zip(tokenizers, *batch, strict=True)]
        sides = [ids.numpy()[:, :MAX_IDS] for ids in sides]
        longest = max(ids.shape[1] for ids in sides)
        width = MAX_IDS if runtime == "savedmodel" else 1 << (longest - 1).bit_length()
        source, target = (np.pad(ids, [(0, 0), (0, width - ids.shape[1])]) for ids in sides)
        total -= np.sum(score(source=source, target=target)["log_probability"])
        pieces += np.count_nonzero(target)
    return total / pieces


def main(
    corpus: Annotated[list[str], typer.Argument(help="What the model was trained on.")],
    dev: Annotated[list[str], typer.Option(help="Chooses each branch's best weights.")],
    test: Annotated[tuple[str, str], typer.Option(help="Sentences and references.")],
    output: Annotated[Path, typer.Option(help="Gets the two runs. Finished ones are reused.")],
    model: Annotated[str, typer.Option(help="A model trained in float.")] = "included",
    steps: int = 500,
    learning_rate: float = 1e-4,
) -> None:
    """Print BLEU, log perplexity, and the time to translate the whole test set."""
    recipe = {"steps": steps, "learning_rate": learning_rate, "evaluations": 1}
    plain, aware = (
        train(corpus, output / name, dev=dev, base=model, settings=recipe | {"quantize": share})
        for name, share in {"float": 0, "aware": 1}.items()
    )
    rows = {
        "float": (plain, "savedmodel"),
        "int8 after training": (plain, "litert"),
        "int8, quantisation-aware": (aware, "litert"),
        "fixed point, quantisation-aware": (aware, "xla"),
    }
    pairs = [(row.source, row.target) for _, row in Corpus(test)]
    sources, references = map(list, zip(*pairs, strict=True))
    calls = list(map(list, divide(TURNS, sources)))
    makers = {name: partial(engines.ours, m.path, runtime) for name, (m, runtime) in rows.items()}
    timings = Contest(makers, [sources[::10]]).time(calls)
    print("| Arithmetic | Runtime | BLEU | Log perplexity | Seconds |\n|---|---|---|---|---|")
    for name, (folder, runtime) in rows.items():
        outputs = [line for lines in timings[name].results for line in lines]
        print(
            f"| {name} | `{runtime}` | {metrics.bleu(outputs, references, None).value:.2f} "
            f"| {_log_perplexity(folder, runtime, pairs):.4f} | {timings[name].seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
