"""Copies a CTranslate2 model and gives it a vocabulary map, learned as our shortlist is."""

import shutil
from pathlib import Path
from typing import Annotated

import numpy as np
import sentencepiece
import typer

from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.data.batches import Sentences
from gnmt_tf.system import native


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
    sides = zip(
        *(pieces.encode([row.source, row.target]) for _, row in Corpus(corpus)), strict=True
    )
    both = [Sentences(np.concatenate(rows), np.array(list(map(len, rows)))) for rows in sides]
    learned = learn_lexical_table([both], len(pieces), np.array([], int))
    lists = {"": learned.common[:common].tolist()}
    for piece, others in enumerate(learned.table[:, :partners].tolist()):
        lists[pieces.id_to_piece(piece)] = [piece, *filter(None, others)]
    lines = (f"{key}\t{' '.join(pieces.id_to_piece(ids))}\n" for key, ids in lists.items())
    (output / "vmap.txt").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    typer.run(main)
