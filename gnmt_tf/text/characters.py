"""Every Unicode character as the rules see it, and the automaton that reads them from UTF-8."""

import enum
import functools
import html.entities
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
import regex

from gnmt_tf.ops.automaton import Automaton
from gnmt_tf.text.glossary import TERM_MARKUP
from gnmt_tf.text.typography import FOLDS, INVISIBLES, SPACES, reads_as_text
from gnmt_tf.vocab.scripts import SPACED_LETTER

ROW_END = 256
"""Follows each row's bytes."""
OPEN_END = 257
"""Follows bytes that are only the start of a text."""

_CODE_POINTS = 0x110000
# Surrogates are never read from UTF-8, so they can name what is not a character.
INVALID_CHAR, ROW_END_CHAR, OPEN_END_CHAR = "\ud800", "\ud801", "\ud802"
TERM_TAGS = "\ud803\ud804\ud805"
"""Each of the three tags of `<term>window<to>fenêtre</term>` reads as one character."""


class Trait(enum.IntFlag):
    """What the rules can ask of a character."""

    KNOWN = enum.auto()
    LETTER = enum.auto()
    SPACED = enum.auto()
    LOWER = enum.auto()
    UPPER = enum.auto()
    DIGIT = enum.auto()
    SPACE = enum.auto()
    LINE_BREAK = enum.auto()
    STOP = enum.auto()
    WIDE_STOP = enum.auto()
    CLOSER = enum.auto()
    EMOJI = enum.auto()
    JOINER = enum.auto()


_JOINERS = r"\u200d\ufe0e\ufe0f\u20e3\U000e0020-\U000e007f"
_SETS = {
    Trait.LETTER: rf"[[\p{{L}}\p{{M}}]--[{_JOINERS}\u02bc]]",
    Trait.SPACED: rf"[[{SPACED_LETTER}]--[{_JOINERS}\u02bc]]",
    Trait.LOWER: r"\p{Ll}",
    Trait.UPPER: r"\p{Lu}",
    Trait.DIGIT: r"\p{Nd}",
    Trait.SPACE: f"[{regex.escape(SPACES)}]",
    Trait.LINE_BREAK: r"[\n\v\f\r\x85\u2028\u2029]",
    Trait.STOP: r"\p{Sentence_Terminal}",
    Trait.WIDE_STOP: "[。！？｡]",
    Trait.CLOSER: r"[\p{Pe}\p{Pf}\"'“‘]",
    Trait.EMOJI: r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]",
    Trait.JOINER: f"[{_JOINERS}]",
}


class Characters:
    """Numbers the characters. Those that nothing tells apart share a number.

    Number 0 is a byte that is not UTF-8.
    """

    def __init__(self, alphabet: str, named: Iterable[str] = ()) -> None:
        """`alphabet` is what the model knows; `named` characters also get their own numbers."""
        known = {c for char in alphabet for c in (char, char.lower(), char.upper()) if len(c) == 1}
        known |= {char for char, fold in FOLDS.items() if known.issuperset(fold)}
        self._traits = _unicode_traits().copy()
        self._traits[[ord(char) for char in known]] |= Trait.KNOWN
        own = known | set(named) | set(FOLDS) | set(INVISIBLES) | set(map(chr, range(128)))
        listed = [INVALID_CHAR, ROW_END_CHAR, OPEN_END_CHAR, *TERM_TAGS]
        listed += sorted(own := own.difference(listed))
        keys = self._traits + len(listed)
        keys[[ord(char) for char in listed]] = range(len(listed))
        _, firsts, self._numbers = np.unique(keys, return_index=True, return_inverse=True)
        self.examples = "".join(map(chr, firsts))
        """One character for each number."""
        self._own = own

    def number(self, char: str) -> int:
        """The label that the automaton gives this character."""
        return int(self._numbers[ord(char)])

    def traits(self, char: str) -> Trait:
        """What this character is."""
        return Trait(int(self._traits[ord(char)]))

    def automaton(self) -> Automaton:
        """Matches one well-formed character, or another spelling of one: with separate accents,
        as an entity, or escaped.
        """
        automaton = Automaton()
        leaves = np.array([automaton.add_state({}, n) for n in range(len(self.examples))])
        shared: dict[tuple[tuple[int, int], ...], int] = {}

        def state_for(row: list[int]) -> int:
            edges = tuple((0x80 + low, state) for low, state in enumerate(row) if state)
            if edges and edges not in shared:
                shared[edges] = automaton.add_state(dict(edges))
            return shared.get(edges, 0)

        # By the number of continuation bytes: the lowest lead byte and the code points covered.
        forms = [(0, 0, 0x80), (0xC0, 0x80, 0x800), (0xE0, 0x800, 0x10000)]
        for tail, (lead, low, high) in enumerate([*forms, (0xF0, 0x10000, _CODE_POINTS)]):
            states = np.zeros(-(-high // 64**tail) * 64**tail, int)
            states[low:high] = leaves[self._numbers[low:high]]
            states[0xD800:0xE000] = 0
            for _ in range(tail):
                rows = [row.tobytes() for row in states.reshape(-1, 64)]
                made = {
                    row: state_for(np.frombuffer(row, int).tolist()) for row in dict.fromkeys(rows)
                }
                states = np.array([made[row] for row in rows])
            automaton.edges[0] |= {lead + i: int(state) for i, state in enumerate(states) if state}
        for char in sorted(self._own):
            if len(decomposed := unicodedata.normalize("NFD", char)) > 1:
                automaton.add_word(decomposed.encode(), self.number(char))
        for entity, char in self._entities():
            automaton.add_word(entity.encode(), self.number(char))
        for tag, char in zip(TERM_MARKUP, TERM_TAGS, strict=True):
            automaton.add_word(tag.encode(), self.number(char))
        automaton.add_word(b"\\'", self.number("'"))
        automaton.add_word([ROW_END], self.number(ROW_END_CHAR))
        automaton.interrupt_on(OPEN_END, self.number(OPEN_END_CHAR))
        return automaton

    def _entities(self) -> Iterator[tuple[str, str]]:
        """HTML's spellings of what can be part of a word, and the characters that they mean."""
        named = {name: chr(code) for name, code in html.entities.name2codepoint.items()}
        named |= {"apos": "'", "ZeroWidthSpace": "\u200b"}
        yield from ((f"&{name};", char) for name, char in named.items() if reads_as_text(char))
        for char in filter(reads_as_text, sorted(self._own)):
            if ord(char) < 0x3000 or char in INVISIBLES:  # a whole script would only fill the table
                code = ord(char)
                forms = f"{code}", f"{code:03}", f"x{code:x}", f"x{code:X}", f"x{code:04X}"
                yield from ((f"&#{form};", char) for form in forms)


def every_set_of_traits() -> list[Trait]:
    """Those that some character has, whether a model knows it or not."""
    return [
        Trait(int(x)) | known for x in np.unique(_unicode_traits()) for known in (0, Trait.KNOWN)
    ]


@functools.cache
def _unicode_traits() -> np.ndarray:
    everything = "".join(map(chr, range(_CODE_POINTS)))
    traits = np.zeros(_CODE_POINTS, np.int32)
    for trait, members in _SETS.items():
        for run in regex.finditer(f"(?V1){members}+", everything):
            traits[run.start() : run.end()] |= trait
    return traits
