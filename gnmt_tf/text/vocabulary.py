"""One byte-lossless wordpiece vocabulary for both languages (section 4.1)."""

import dataclasses
import functools
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import sentencepiece

from gnmt_tf.text import placeholders

PAD, BOS, EOS = 0, 1, 2
FIRST_BYTE = 3
"""Byte b has id `FIRST_BYTE + b`; the learned pieces follow."""
FIRST_LEARNED = FIRST_BYTE + 256

_WORD_START = "\u2581"


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """Three marks, the 256 bytes, and pieces learned from a corpus.

    A piece that starts a word starts with a space, and a sentence is spelled with one space in
    front, so joining the pieces gives the text back.
    """

    learned: tuple[str, ...]
    """Pieces of two bytes or more, each a whole number of characters."""

    @classmethod
    def learn(cls, pairs: Sequence[tuple[str, str]], size: int) -> Self:
        """Learn at most `size` ids from clean pairs, by SentencePiece's BPE trainer."""
        room = size - FIRST_LEARNED
        counts = Counter("".join(source + target for source, target in pairs))
        wide = [c for c, _ in counts.most_common() if not c.isascii() and c != _WORD_START]
        spelled = {c for c in counts if c.isascii()} | set(wide[: room * 3 // 4])
        unspelled = dict.fromkeys(map(ord, counts.keys() - spelled), " ")
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(text.translate(unspelled) for pair in pairs for text in pair),
            model_writer=model,
            model_type="bpe",
            vocab_size=room + sum(map(str.isascii, spelled)) + 1,
            hard_vocab_limit=False,
            character_coverage=1.0,
            split_digits=True,
            normalization_rule_name="identity",
            max_sentence_length=1 << 16,
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        pieces = (trained.id_to_piece(i).replace(_WORD_START, " ") for i in range(1, len(trained)))
        # Single characters go first, so that the size limit never costs one.
        learned = sorted((p for p in pieces if len(p.encode()) > 1), key=lambda p: len(p) > 1)
        return cls(tuple(learned[:room]))

    def __len__(self) -> int:
        return FIRST_LEARNED + len(self.learned)

    @functools.cached_property
    def pieces(self) -> list[bytes]:
        """The bytes that each id spells; the marks spell nothing."""
        single_bytes = [bytes([byte]) for byte in range(256)]
        return [b""] * FIRST_BYTE + single_bytes + [piece.encode() for piece in self.learned]

    @property
    def unwritable(self) -> list[int]:
        """Ids that a translation never holds. Without them, any sequence is valid UTF-8."""
        stray_bytes = [*range(placeholders.FIRST), *range(0x7F, 0x100)]
        return [PAD, BOS, *(FIRST_BYTE + byte for byte in stray_bytes)]

    def decode(self, ids: Iterable[int]) -> str:
        """The sentence that `ids` spell."""
        return b"".join(self.pieces[i] for i in ids).decode().removeprefix(" ")
