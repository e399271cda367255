"""The kinds of token that a text is made of, and the form of the rules that find them."""

import enum
from typing import NamedTuple

from gnmt_tf.vocab.placeholders import Kind


class Token(enum.IntEnum):
    """The kinds of stretch that a text is made of."""

    MARK = 0
    """A tag without a partner, or a symbol that the model lacks; whatever no rule matches."""
    EMOJI = enum.auto()
    """A mark that ends a sentence if a space and a capital follow."""
    OPEN = enum.auto()
    """A start tag, or Markdown that opens emphasis or a link."""
    CLOSE = enum.auto()
    LONE_OPENING_QUOTE = enum.auto()
    """A quotation mark in a sentence whose marks do not pair up."""
    LONE_CLOSING_QUOTE = enum.auto()
    NUMBER = enum.auto()
    """With its sign, range and unit. Its separators may be localised."""
    TIME = enum.auto()
    """On a 12-hour clock, which may be localised."""
    DIGITS = enum.auto()
    """A version, a date, a telephone number or the like, which stays as it is."""
    NAME = enum.auto()
    """A URL, a path, an identifier, a named field, code or a formula."""
    FIELD = enum.auto()
    """A format field that is filled by its order, such as `%s`."""
    FOREIGN = enum.auto()
    """A word in letters that the model does not know."""
    KEEP = enum.auto()
    """A span that the user marked. It comes back without the marks."""
    TERM = enum.auto()
    """A term with a given translation."""
    LOWER_WORD = enum.auto()
    UPPER_WORD = enum.auto()
    WORD = enum.auto()
    INITIALS = enum.auto()
    """Letters with full stops between them, such as `U.S` and `e.g`."""
    PUNCTUATION = enum.auto()
    OPENING_QUOTE = enum.auto()
    CLOSING_QUOTE = enum.auto()
    CLOSER = enum.auto()
    """A closing bracket or apostrophe, which stays with the sentence before it."""
    DOT = enum.auto()
    """One full stop, which may belong to an abbreviation."""
    STOP = enum.auto()
    ELLIPSIS = enum.auto()
    WIDE_STOP = enum.auto()
    """Ends a sentence whatever follows."""
    SPACE = enum.auto()
    BREAK = enum.auto()
    """A line break, a block tag or a list mark. No sentence runs across one."""
    BRANCH = enum.auto()
    """The syntax of an ICU plural or select: a break after which no capital is supplied."""
    ROW_END = enum.auto()
    OPEN_END = enum.auto()
    """The end of an unfinished text, from where what follows could change the reading."""


WORDS = (Token.LOWER_WORD, Token.UPPER_WORD, Token.WORD, Token.INITIALS)
NUMBERS = (Token.NUMBER, Token.TIME, Token.DIGITS)
OPENING = (Token.OPEN, Token.LONE_OPENING_QUOTE)
CLOSING = (Token.CLOSE, Token.LONE_CLOSING_QUOTE)
PLACEHOLDER_KINDS = {
    **dict.fromkeys([Token.MARK, Token.EMOJI, *OPENING, *CLOSING], Kind.MARK),
    **dict.fromkeys(NUMBERS, Kind.NUMBER),
    **dict.fromkeys([Token.NAME, Token.FIELD, Token.FOREIGN, Token.KEEP, Token.TERM], Kind.NAME),
}
"""The protected tokens, and the placeholder that the network sees for each."""


class Context(enum.Flag):
    """What kind of character is in front of a token."""

    LINE = enum.auto()
    SPACE = enum.auto()
    OPENER = enum.auto()
    """A bracket, a quotation mark, the end of a tag, or an asterisk."""
    STOP = enum.auto()
    WORD = enum.auto()
    OTHER = enum.auto()


FREE = Context.LINE | Context.SPACE | Context.OPENER
"""Where a word can start."""
ANYWHERE = ~Context(0)


class TokenRule(NamedTuple):
    """A pattern, where it applies, and what its matches are."""

    kind: Token
    pattern: str
    after: Context = ANYWHERE
    length: int = 0
    """Of the token, if the pattern looks ahead: from the match's start or, if negative, its end."""
    shortest: bool = False
    """End at the first place where the pattern matches."""
    hint: str = ""
    """The digit that follows a number's placeholder, to tell the network what sort it is."""
    hours: str = ""
    """For a `TIME`: what is written in front of its minutes on a 24-hour clock."""
