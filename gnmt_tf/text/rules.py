"""The patterns that cut text into words, stops, spaces and protected spans."""

import enum
import re
from collections.abc import Sequence

from gnmt_tf.ops.automaton import Automaton, Rule
from gnmt_tf.text.characters import OPEN_END_CHAR, ROW_END_CHAR, Characters, Trait

KEEP_OPEN, KEEP_CLOSE = "<keep>", "</keep>"
NAMED_CHARACTERS = "»…"
"""Characters beyond ASCII that the patterns name."""


class Token(enum.IntEnum):
    """The kinds of stretch that a text is made of."""

    MARK = 0
    """A tag, or a symbol that the model does not know; whatever no rule matches."""
    EMOJI = enum.auto()
    """A mark that ends a sentence if a space and a capital follow."""
    NUMBER = enum.auto()
    NAME = enum.auto()
    """A URL, an address, a format field, code, or a word in unknown letters."""
    KEEP = enum.auto()
    """A span that the user marked. It comes back without the marks."""
    LOWER_WORD = enum.auto()
    UPPER_WORD = enum.auto()
    WORD = enum.auto()
    PUNCTUATION = enum.auto()
    STOP = enum.auto()
    """Ends a sentence if a space follows."""
    WEAK_STOP = enum.auto()
    """An ellipsis or a quoted stop: the same, unless the next word is in lower case."""
    WIDE_STOP = enum.auto()
    """Ends a sentence whatever follows."""
    SPACE = enum.auto()
    BREAK = enum.auto()
    """A line break or a block tag. No sentence runs across one."""
    ROW_END = enum.auto()
    OPEN_END = enum.auto()
    """The end of an unfinished text, from where what follows could change the reading."""


_BLOCK_TAGS = "p|br|hr|div|li|ul|ol|dt|dd|tr|td|th|table|h[1-6]|title|blockquote|option"
_DOMAINS = "com|org|net|edu|gov|io|dev|info"


def lexer(characters: Characters, abbreviations: Sequence[str]) -> tuple[Automaton, list[int]]:
    """The automaton for `Token`s, and its symbol for each of `characters`' numbers."""
    named = set(NAMED_CHARACTERS + ROW_END_CHAR + OPEN_END_CHAR)
    named |= set("".join(_spellings(abbreviations)))
    examples: dict[str | Trait, str] = {}
    stand_ins = [
        examples.setdefault(c if c.isascii() or c in named else characters.traits(c), c)
        for c in characters.examples
    ]
    symbols = "".join(examples.values())
    automaton = Automaton.from_rules(_rules(characters, symbols, abbreviations), symbols)
    automaton.interrupt_on(symbols.index(OPEN_END_CHAR), Token.OPEN_END)
    return automaton, [symbols.index(char) for char in stand_ins]


def _spellings(abbreviations: Sequence[str]) -> list[str]:
    return sorted({s for word in abbreviations for s in (word, word.lower(), word.upper())})


def _rules(characters: Characters, symbols: str, abbreviations: Sequence[str]) -> list[Rule]:
    """The longest match wins, and of equally long ones the first listed."""

    def having(wanted: Trait | int = 0, but: Trait | int = 0, nor: str = "") -> str:
        members = "".join(
            re.sub(r"[\\\[\]^-]", r"\\\g<0>", char)
            for char in symbols
            if characters.traits(char) & (wanted | but) == wanted
            and char not in nor + ROW_END_CHAR + OPEN_END_CHAR
        )
        return f"[{members}]"

    letter, digit = having(Trait.SPACED), having(Trait.DIGIT)
    known = having(Trait.SPACED | Trait.KNOWN)
    lower, upper = having(Trait.LOWER | Trait.KNOWN), having(Trait.UPPER | Trait.KNOWN)
    emoji, joiner = having(Trait.EMOJI), having(Trait.JOINER)
    stop, closer = having(Trait.STOP | Trait.KNOWN), having(Trait.CLOSER | Trait.KNOWN)
    any_stop = having(Trait.STOP)

    in_tag = having(but=Trait.LINE_BREAK, nor="<>")
    tag_end = f"([ /]{in_tag}*)?>"
    in_braces = having(but=Trait.LINE_BREAK, nor="{}")
    in_line = having(but=Trait.LINE_BREAK)
    # An address may hold any letters of a spaced script, and never ends in punctuation.
    last = rf"({letter}|[0-9/_=#&%~+@$\-])"
    inner = f"({last}|[.,;:!?'*|])"
    path = (
        rf"({inner}|\({inner}*\)|\[{inner}*\]|\{{{inner}*\}})*({last}|\({inner}*\)|\{{{inner}*\}})"
    )
    label = rf"({letter}|[0-9_\-])+"
    conversion = r"[\-+#0]*([0-9]+|\*)?(\.([0-9]+|\*))?(hh?|ll?|[zjt])?[diuoxXfFeEgGcspr@]"
    names = [
        rf"([A-Za-z][A-Za-z0-9+]*://|www\.|mailto:){path}",
        rf"[a-z0-9][a-z0-9\-]*(\.[a-z0-9\-]+)*\.({_DOMAINS})(/({path})?)?",
        rf"({letter}|[0-9])({letter}|[0-9._%+'\-])*@{label}(\.{label})+",
        rf"%([0-9]+[$]|\([A-Za-z0-9_]+\))?{conversion}|%[0-9]+|%[A-Za-z_][A-Za-z0-9_]+%",
        rf"[$%#]?\{{({in_braces}|\{{{in_braces}*\}})*\}}|[$][A-Za-z_][A-Za-z0-9_]*",
        f"`{having(but=Trait.LINE_BREAK, nor='`')}+`",
        f"{letter}*{having(Trait.SPACED, but=Trait.KNOWN)}{letter}*",
        having(Trait.LETTER, but=Trait.KNOWN),
    ]

    def dotted(case: str) -> str:
        words = [word for word in _spellings(abbreviations) if getattr(word, case)()]
        return "".join(rf"|{word}\." for word in words)

    return [
        Rule(Token.ROW_END, ROW_END_CHAR),
        Rule(Token.KEEP, f"{KEEP_OPEN}{having()}*{KEEP_CLOSE}", shortest=True),
        Rule(Token.NAME, f"<code{tag_end}{in_line}*</code>", shortest=True),
        Rule(Token.NAME, f'<span translate="no"{tag_end}{in_line}*</span>', shortest=True),
        Rule(Token.SPACE, f"{having(Trait.SPACE, but=Trait.LINE_BREAK)}+"),
        Rule(Token.BREAK, f"{having(Trait.LINE_BREAK)}+|</?({_BLOCK_TAGS}){tag_end}"),
        Rule(Token.MARK, rf"</?[A-Za-z0-9][A-Za-z0-9:_.\-]*{tag_end}|<[!?]{in_tag}*>"),
        Rule(Token.MARK, "&[A-Za-z]+[0-9]*;|&#[xX]?[0-9A-Fa-f]+;|%%"),
        Rule(Token.EMOJI, f"{emoji}({emoji}|{joiner})*|[0-9#*]{joiner}+"),
        *(Rule(Token.NAME, pattern) for pattern in names),
        Rule(Token.NUMBER, f"{digit}+"),
        Rule(Token.LOWER_WORD, rf"{lower}+|{lower}\.({lower}\.)+{dotted('islower')}"),
        Rule(Token.UPPER_WORD, rf"{upper}+|({upper}\.)+{dotted('isupper')}"),
        Rule(Token.WORD, f"{known}+|{having(Trait.LETTER | Trait.KNOWN)}{dotted('istitle')}"),
        Rule(Token.WIDE_STOP, f"{having(Trait.WIDE_STOP)}{any_stop}*{closer}*"),
        Rule(
            Token.WEAK_STOP,
            rf"(\.\.+|…){closer}*|{stop}+({closer}|{having(Trait.SPACE, but=Trait.LINE_BREAK)}»)+",
        ),
        Rule(Token.STOP, f"{any_stop}+"),
        Rule(Token.PUNCTUATION, having(Trait.KNOWN)),
    ]
