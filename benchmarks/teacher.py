"""Times `distill` beside a plain CTranslate2 script, with t5-small, from file to file."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import typer
from more_itertools import divide
from turns import TURNS, Contest

from gnmt_tf import api
from gnmt_tf.corpus.references import read_lines
from gnmt_tf.system import native
from gnmt_tf.training.teachers.hugging_face import converted

_TEACHER = "google-t5/t5-small"


def _ours(beam: int) -> Callable[[Path], object]:
    options = {"languages": ("en", "fr"), "beam": beam}
    return lambda text: api.distill(text, _TEACHER, text.with_suffix(".tsv"), **options)


def _plain(beam: int) -> Callable[[Path], object]:
    import ctranslate2
    import transformers

    def teach(text: Path) -> None:
        folder = converted(_TEACHER)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "tokenizer")
        engine = ctranslate2.Translator(
            str(folder), compute_type="int8", inter_threads=native.cores(), intra_threads=1
        )
        ids = tokenizer([f"translate English to French: {x}" for x in read_lines(text)]).input_ids
        sources = list(map(tokenizer.convert_ids_to_tokens, ids))
        results = engine.translate_batch(sources, max_batch_size=32, beam_size=beam)
        written = (tokenizer.convert_tokens_to_string(one.hypotheses[0]) for one in results)
        text.with_suffix(".out").write_text("\n".join(written), "utf-8")

    return teach


def main(text: Path, lines: int = 5000, beam: int = 1) -> None:
    """Print lines a second. Each turn loads the converted model, as a command would."""
    sources = read_lines(text)[:lines]
    with tempfile.TemporaryDirectory() as scratch:
        parts = [sources[:20], *divide(TURNS, sources)]
        files = [Path(scratch, f"{number}.txt") for number in range(len(parts))]
        for file, part in zip(files, parts, strict=True):
            file.write_text("\n".join(part), "utf-8")
        makers = {"distill": partial(_ours, beam), "plain script": partial(_plain, beam)}
        with Contest(makers, files[:1]) as contest:
            for name, timing in contest.time(files[1:]).items():
                print(f"{name}: {len(sources) / timing.seconds:.1f} lines a second")


if __name__ == "__main__":
    typer.run(main)
