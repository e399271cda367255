"""Translates English into French with T5, line for line, on a GPU.

    python recipes/gpu/teach.py T5_FOLDER english.txt > french.txt

A line is empty where T5 could not read the source or did not end. A character that it cannot write
comes out as U+2047. `recipes/taught_pairs.py` turns the result into pairs.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import typer
from sentencepiece import SentencePieceProcessor
from t5 import EOS, T5

PREFIX = "translate English to French: "
_CACHE_ENTRIES, _MOST_ROWS, _MAX_PIECES = 1_600_000, 32_000, 120
"""t5-base's caches take 37 kB an entry."""


def encoded(tokenizer: SentencePieceProcessor, lines: Sequence[str]) -> np.ndarray:
    """Padded ids. A row is all padding if its line is too long or has an unknown piece."""
    rows = tokenizer.encode([PREFIX + line for line in lines], add_eos=True, num_threads=-1)
    rows = [ids * (len(ids) <= _MAX_PIECES and tokenizer.unk_id() not in ids) for ids in rows]
    padded = np.zeros((len(rows), _MAX_PIECES), np.int16)
    real = np.arange(_MAX_PIECES) < np.array(list(map(len, rows)))[:, None]
    padded[real] = np.fromiter(itertools.chain.from_iterable(rows), np.int16)
    return padded


def translated(model: T5, sources: np.ndarray, beam: int, device: str = "cuda") -> np.ndarray:
    """Padded ids, in batches of like length."""
    lengths = np.count_nonzero(sources, axis=1)
    waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    targets = np.zeros((len(sources), 2 * _MAX_PIECES + 4), np.int16)
    while len(waiting):
        limit = 2 * (width := int(lengths[waiting[0]])) + 4
        size = min(_CACHE_ENTRIES // (limit * beam + width), _MOST_ROWS // beam)
        rows, waiting = waiting[:size], waiting[size:]
        source = torch.from_numpy(sources[rows, :width]).to(device).long()
        targets[rows, :limit] = model.translate(source, beam, limit).short().cpu().numpy()
    return targets


def decoded(tokenizer: SentencePieceProcessor, targets: np.ndarray) -> list[str]:
    """The text of each row that ends, and that has only pieces of the tokenizer's."""
    ends = (targets == EOS).argmax(axis=1) * (targets.max(axis=1) < len(tokenizer))
    texts = tokenizer.decode([row[:end].tolist() for row, end in zip(targets, ends, strict=True)])
    return [text.replace(" ⁇ ", "⁇") for text in texts]


def main(folder: Path, english: Path, beam: int = 4) -> None:
    """`folder` has the model's `model.safetensors` and `spiece.model`."""
    tokenizer, model = SentencePieceProcessor(str(folder / "spiece.model")), T5(folder, "cuda")
    with english.open(encoding="utf-8", newline="\n") as lines:
        for part in itertools.batched(lines, 250_000):  # noqa: B911
            print(*decoded(tokenizer, translated(model, encoded(tokenizer, part), beam)), sep="\n")


if __name__ == "__main__":
    typer.run(main)
