"""A vocabulary: wordpieces (section 4.1), characters, or words with or without their spellings."""

import dataclasses
import functools
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import regex
import sentencepiece

from gnmt_tf.formats.limits import MAX_VOCABULARY
from gnmt_tf.vocab import placeholders, words

PAD, BOS, EOS = 0, 1, 2
FIRST_BYTE = 3
"""Byte b has id `FIRST_BYTE + b`; the learned pieces follow."""
FIRST_LEARNED = FIRST_BYTE + 256
POINTER = MAX_VOCABULARY
"""A search adds this, times a source position from 1, to an unknown word that copies that one."""
UNKNOWN = "UNK"
"""What is written for an unknown word that copies none."""

_MOST_ADDED = 2000
_WORD_START = "\u2581"
# The replacement character stands for a piece that is part of a character.
_LETTERED = regex.compile(r"[\p{L}\d\ufffd]")


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """Three marks, the 256 bytes, and pieces learned from a corpus.

    A piece that starts a word starts with a space, and a sentence is spelled with one space in
    front, so joining the pieces gives the text back. Only the `word` segmenter loses anything.
    """

    learned: tuple[str, ...]
    """Keys of two bytes or more, each a whole number of characters."""
    segmenter: str = "wordpiece"

    @classmethod
    def learn(cls, pairs: Sequence[Sequence[str]], size: int, segmenter: str = "wordpiece") -> Self:
        """Learn at most `size` ids from both sides of clean pairs, or from one."""
        room, texts = size - FIRST_LEARNED, [text for pair in pairs for text in pair]
        characters = [c for c, _ in Counter("".join(texts)).most_common()]
        wide = [c for c in characters if not c.isascii() and c != _WORD_START]
        if segmenter == "char":
            return cls(tuple(wide[:room]), segmenter)
        wide = wide[: room * 3 // 4]
        spelled = [c for c in characters if c.isascii()] + wide
        if segmenter == "wordpiece":
            learned = _wordpieces(texts, characters, set(spelled), room)
        elif segmenter == "word":
            learned = [f" {words.BEGIN}", *wide, *words.common_words(texts)]
        else:
            letters = words.placed_letters(spelled)[: (room - len(wide)) // 2]
            learned = [*wide, *letters, *words.common_words(texts)]
        return cls(tuple(learned[:room]), segmenter)

    def with_letters(self, texts: Iterable[str]) -> Self:
        """With ids added for the characters of `texts` that it could not write."""
        own, room = set(self.learned), min(_MOST_ADDED, -len(self) % (1 << 16))
        seen = (char for char, _ in Counter("".join(texts)).most_common())
        new = [char for char in seen if not char.isascii() and char not in own]
        return dataclasses.replace(self, learned=(*self.learned, *new[:room]))

    def __len__(self) -> int:
        return FIRST_LEARNED + len(self.learned)

    @functools.cached_property
    def keys(self) -> list[bytes]:
        """The bytes that each id matches."""
        single_bytes = [bytes([byte]) for byte in range(256)]
        return [b""] * FIRST_BYTE + single_bytes + [piece.encode() for piece in self.learned]

    @functools.cached_property
    def pieces(self) -> list[bytes]:
        """The bytes that each id spells; the marks spell nothing."""
        marks = (words.BEGIN + words.END).encode()
        pieces = self.keys[:FIRST_LEARNED] + [
            k.translate(None, marks) for k in self.keys[FIRST_LEARNED:]
        ]
        for index in self.unknown:
            pieces[index] = self.keys[index][:-1] + UNKNOWN.encode()
        return pieces

    @functools.cached_property
    def texts(self) -> list[str]:
        """The same as text, with a replacement character for a part of a character."""
        return [piece.decode(errors="replace") for piece in self.pieces]

    @functools.cached_property
    def lettered(self) -> np.ndarray:
        """Whether each id spells a letter or a digit."""
        return np.array([bool(_LETTERED.search(text)) for text in self.texts])

    @property
    def unknown(self) -> list[int]:
        """The ids of an unknown word, without and with a space in front."""
        return [FIRST_BYTE + ord(words.BEGIN), FIRST_LEARNED] if self.segmenter == "word" else []

    @property
    def suppressed(self) -> list[int]:
        """Ids that a translation never holds. Without them, any sequence is valid UTF-8."""
        stray_bytes = [*range(placeholders.ERASE), *range(0x7F, 0x100)]
        return [
            i for i in (PAD, BOS, *(FIRST_BYTE + b for b in stray_bytes)) if i not in self.unknown
        ]

    def name(self, index: int) -> str:
        """A piece in the paper's notation, for people to read."""
        key, text = self.keys[index].decode(errors="backslashreplace"), self.texts[index]
        if index < FIRST_BYTE:
            return ("<pad>", "<s>", "</s>")[index]
        if placeholders.FIRST <= index - FIRST_BYTE < placeholders.END:
            kind = placeholders.Kind(
                (index - FIRST_BYTE - placeholders.FIRST) // placeholders.SLOTS
            )
            return f"<{kind.name.lower()}>"
        if self.segmenter == "mixed" and words.LETTER.fullmatch(text.strip()):
            marks = {(1, 0): "<B>", (0, 0): "<M>", (0, 1): "<E>", (1, 1): ""}
            return marks[key.count(words.BEGIN), key.count(words.END)] + text.strip()
        return text.replace(" ", "_")

    def decode(self, ids: Iterable[int]) -> str:
        """The sentence that `ids` spell. It does not follow pointers."""
        return b"".join(self.pieces[i % POINTER] for i in ids).decode().removeprefix(" ")


def _wordpieces(
    texts: Sequence[str], characters: Sequence[str], spelled: set[str], room: int
) -> list[str]:
    """By SentencePiece's BPE trainer, from those `characters` that are `spelled`."""
    unspelled = dict.fromkeys(map(ord, set(characters) - spelled), " ")
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text.translate(unspelled) for text in texts),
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
    return sorted((p for p in pieces if len(p.encode()) > 1), key=lambda p: len(p) > 1)
