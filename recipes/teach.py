"""Translates the lines of stdin with a T5 model in CTranslate2's format, and writes pairs as TSV.

python recipes/teach.py t5-small "translate English to French: " < english.txt > taught.tsv
"""

import os
import sys
from pathlib import Path

import ctranslate2
import sentencepiece
import typer
from more_itertools import chunked


def main(folder: Path, prefix: str) -> None:
    """Leave out what the teacher cannot spell: T5 has no piece for some letters, such as Ç."""
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
    teacher = ctranslate2.Translator(
        str(folder), compute_type="int8", inter_threads=os.cpu_count(), intra_threads=1
    )
    for lines in chunked((" ".join(line.split()) for line in sys.stdin), 2048):
        sources = [[*pieces.encode(prefix + line, out_type=str), "</s>"] for line in lines]
        results = teacher.translate_batch(
            sources, max_batch_size=64, beam_size=4, length_penalty=0.6
        )
        for line, result in zip(lines, results, strict=True):
            if "<unk>" not in result.hypotheses[0]:
                print(line, pieces.decode(result.hypotheses[0]), sep="\t")


if __name__ == "__main__":
    typer.run(main)
