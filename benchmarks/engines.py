"""The translators that get timed. Each takes a list of lines and returns a list of lines."""

from collections.abc import Callable
from pathlib import Path

from gnmt_tf.system import native

Engine = Callable[[list[str]], list[str]]


def ours(model: str | None, runtime: str) -> Engine:
    """`Translator`, with the model's own settings."""
    from gnmt_tf import Translator

    translator = Translator.load(model, runtime=runtime)
    return lambda lines: [result.text for result in translator.translate(lines)]


def ctranslate2(folder: Path, compute_type: str, beam: int, prefix: str) -> Engine:
    """A CTranslate2 model whose folder also holds its SentencePiece model, one worker a core."""
    import ctranslate2
    import sentencepiece

    (pieces_file,) = folder.glob("*.model")
    pieces = sentencepiece.SentencePieceProcessor(str(pieces_file))
    mapped = (folder / "vmap.txt").exists()
    translator = ctranslate2.Translator(
        str(folder), compute_type=compute_type, inter_threads=native.cores(), intra_threads=1
    )

    def translate(lines: list[str]) -> list[str]:
        sources = pieces.encode([prefix + line for line in lines], out_type=str, num_threads=1)
        results = translator.translate_batch(
            [[*source, "</s>"] for source in sources],
            max_batch_size=32,
            beam_size=beam,
            length_penalty=0.6,
            use_vmap=mapped,
        )
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate
