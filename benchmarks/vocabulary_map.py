"""Copies a CTranslate2 model and gives it a vocabulary map, learned as our shortlist is."""

import shutil
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import numpy as np
import sentencepiece
import typer

from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.system import native


class _Pieces:
    """A corpus in the peer's ids, offering what `learn_lexical_table` reads of a dataset."""

    def __init__(self, corpus: list[str], pieces: sentencepiece.SentencePieceProcessor) -> None:
        self._pairs = [pieces.encode([row.source, row.target]) for _, row in Corpus(corpus)]

    def __len__(self) -> int:
        return len(self._pairs)

    def batch(self, pairs: np.ndarray) -> list[np.ndarray]:
        sides = zip(*(self._pairs[pair] for pair in pairs), strict=True)
        return [np.array(list(zip_longest(*rows, fillvalue=0))).T for rows in sides]


def main(
    peer: Path,
    output: Path,
    corpus: Annotated[list[str], typer.Argument(help="What the peer was trained on.")],
    common: Annotated[int, typer.Option(help="Pieces that are always listed.")] = 500,
    partners: Annotated[int, typer.Option(help="Pieces that each source piece adds.")] = 20,
) -> None:
    """Write `vmap.txt`, which `compare.py` uses wherever it finds one."""
    native.start_tensorflow()
    from gnmt_tf.data.cooccurrence import learn_lexical_table

    shutil.copytree(peer, output, copy_function=shutil.copyfile)
    (pieces_file,) = peer.glob("*.model")
    pieces = sentencepiece.SentencePieceProcessor(str(pieces_file))
    learned = learn_lexical_table(_Pieces(corpus, pieces), len(pieces))
    lists = {"": learned.common[:common].tolist()}
    for piece, others in enumerate(learned.table[:, :partners].tolist()):
        lists[pieces.id_to_piece(piece)] = [piece, *filter(None, others)]
    lines = (f"{key}\t{' '.join(pieces.id_to_piece(ids))}\n" for key, ids in lists.items())
    (output / "vmap.txt").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    typer.run(main)
