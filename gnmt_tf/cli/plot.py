"""`gnmt-tf plot`."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from typer import Argument, Option, Typer

from gnmt_tf.cli import options
from gnmt_tf.errors import UserError
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.system import native

log = logging.getLogger(__name__)

app = Typer(help="Draw what a model does.", no_args_is_help=True, rich_markup_mode=None)

Output = Annotated[Path, Option("--output", "-o", help="A .png, .svg or .pdf file.")]
Texts = Annotated[list[str] | None, Argument(metavar="[TEXT]...")]
Input = Annotated[str | None, Option("--input", "-i", help="A file of them, one a line.")]


@app.command()
def attention(
    text: str,
    output: Output,
    model: options.Model = None,
    target: Annotated[str | None, Option(help="A translation, in place of the model's.")] = None,
) -> None:
    """Where the model looks as it translates a sentence."""
    _draw(output, lambda: _inside().attention(text, options.one(model), target=target))


@app.command()
def curves(runs: Annotated[list[Path], Argument(metavar="RUN...")], output: Output) -> None:
    """The loss and dev BLEU of training runs."""
    from gnmt_tf.workflows.plot_results import curves

    _draw(output, lambda: curves(runs))


@app.command()
def length(
    files: options.CorpusFiles,
    output: Output,
    model: options.ModelOrAddress = None,
    against: options.Against = None,
    langs: options.Langs = None,
) -> None:
    """BLEU on a test set, by the length of the source."""
    from gnmt_tf.workflows.plot_results import by_length

    _draw(output, lambda: by_length(files, _systems(model, against), languages=langs))


@app.command()
def rarity(
    files: options.CorpusFiles,
    output: Output,
    train: Annotated[list[str], Option(help="The training corpus; twice for two aligned files.")],
    model: options.ModelOrAddress = None,
    against: options.Against = None,
    langs: options.Langs = None,
) -> None:
    """BLEU on a test set, by how rare the source's words were in training."""
    from gnmt_tf.workflows.plot_results import by_rarity

    _draw(output, lambda: by_rarity(files, _systems(model, against), train, languages=langs))


@app.command()
def states(
    output: Output, texts: Texts = None, file: Input = None, model: options.Model = None
) -> None:
    """The encoder's summaries of sentences or phrases, in two dimensions."""
    _draw(output, lambda: _inside().states(_given(texts, file), options.one(model)))


@app.command()
def embeddings(
    output: Output, texts: Texts = None, file: Input = None, model: options.Model = None
) -> None:
    """The embeddings of words, by default common ones, in two dimensions."""
    _draw(output, lambda: _inside().embeddings(_given(texts, file), options.one(model)))


def _draw(path: Path, figure: Callable[[], Any]) -> None:
    from gnmt_tf.reports import plots

    plots.check_format(path)
    with warnings.catch_warnings(record=True) as caught:
        plots.save(figure(), path)
    if path.suffix != ".svg" and any("missing from" in str(one.message) for one in caught):
        log.warning("matplotlib's font lacks some of these characters: an .svg shows them all")


def _inside() -> ModuleType:
    native.start_tensorflow()
    from gnmt_tf.workflows import plot_network

    return plot_network


def _given(texts: list[str] | None, file: str | None) -> list[str]:
    from gnmt_tf.corpus.references import read_lines

    if texts and file:
        raise UserError("give texts or -i, not both")
    return read_lines(file) if file else texts or []


def _systems(model: list[str] | None, against: str | None) -> dict[str, Any]:
    from gnmt_tf.workflows.evaluate import opened

    ours = {" + ".join(model or ["the included model"]): Translator.load(model)}
    return ours | ({against: opened(against)} if against else {})
