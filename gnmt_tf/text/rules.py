"""The patterns that cut text into words, stops, spaces and protected spans."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from gnmt_tf.ops.automaton import Automaton, Rule
from gnmt_tf.ops.transitions import DenseTable
from gnmt_tf.text import number_rules
from gnmt_tf.text.characters import (
    OPEN_END_CHAR,
    ROW_END_CHAR,
    TERM_TAGS,
    Characters,
    Trait,
    every_set_of_traits,
)
from gnmt_tf.text.conventions import Conventions
from gnmt_tf.text.tokens import FREE, Context, Token, TokenRule

KEEP_OPEN, KEEP_CLOSE = "<keep>", "</keep>"

_NAMED = "«»“”„‘…—•‣◦÷≤≥≠"
_BLOCK_TAGS = "p|br|hr|div|li|ul|ol|dt|dd|tr|td|th|table|h[1-6]|title|blockquote|option"
_VOID_TAGS = "img|input|wbr|area|embed|source|track|link|meta"
_CONTEXTS = {context: chr(0xD810 + index) for index, context in enumerate(Context)}
_NEVER, _STAND_INS = "\ud81f", 0xD820
_OPENS_SPAN = "<{[`$\\]"


def named_characters(conventions: Conventions, number_endings: Sequence[str]) -> str:
    """Those that the patterns tell from all others."""
    periods = [*conventions.day_periods("am"), *conventions.day_periods("pm")]
    own = "".join([*number_endings, *periods, *conventions.source_separators])
    ours = _NAMED + number_rules.NAMED_CHARACTERS + TERM_TAGS + ROW_END_CHAR + OPEN_END_CHAR
    return "".join(sorted({*map(chr, range(128)), *ours, *own, *own.upper()}))


class Rules:
    """The rules as one automaton, whose labels are places in `listed`.

    It reads a symbol for each of the `named` characters, and one for all others with like traits.
    """

    def __init__(
        self, named: Sequence[tuple[str, Trait]], conventions: Conventions, endings: Sequence[str]
    ) -> None:
        others = {chr(_STAND_INS + n): traits for n, traits in enumerate(every_set_of_traits())}
        self._traits = dict(named) | others
        self._stand_ins = {traits: char for char, traits in others.items()}
        self.listed = [
            TokenRule(Token.MARK, ""),
            TokenRule(Token.OPEN_END, ""),
            TokenRule(Token.TERM, ""),
            TokenRule(Token.FOREIGN, ""),
            *self._markup(),
            *self._code(),
            *self._numbers(conventions, endings),
            *self._prose(),
        ]
        """The longest match wins, and of equally long ones the first listed."""
        self._alphabet = alphabet = "".join([*self._traits, *_CONTEXTS.values()])
        patterns = [
            Rule(label, f"{_class(rule.after)}({rule.pattern})", rule.shortest)
            for label, rule in enumerate(self.listed)
            if rule.pattern
        ]
        automaton = Automaton.from_rules(patterns, alphabet).minimized()
        automaton.interrupt_on(alphabet.index(OPEN_END_CHAR), self.label(Token.OPEN_END))
        self.table = DenseTable(automaton, len(alphabet))

    def entries(self, characters: Characters) -> np.ndarray:
        """[4, characters]: each one's symbol; the state in which a token starts after it; 1 if a
        long token may follow it; and whether one may start with it: 0 never, 1 there, 2 anywhere.
        """
        rows = []
        for char in characters.examples:
            traits = characters.traits(char)
            named = char in self._traits and char not in self._stand_ins.values()
            symbol = self._alphabet.index(char if named else self._stand_ins[traits])
            context = _context(char, traits)
            start = self.table.first_steps[self._alphabet.index(_CONTEXTS[context])]
            opens = (Trait.SPACE not in traits) + (char in _OPENS_SPAN)
            rows.append((self.table.symbols[symbol], start, context in FREE, opens))
        return np.array(rows, np.int32).T

    def label(self, kind: Token) -> int:
        """The label of a kind of token that no pattern finds."""
        return self.listed.index(TokenRule(kind, ""))

    def _having(self, wanted: Trait | int = 0, but: Trait | int = 0, nor: str = "") -> str:
        """The class of the characters that have all the traits `wanted`, and none of `but`."""
        members = "".join(
            re.escape(char)
            for char, traits in self._traits.items()
            if traits & (wanted | but) == wanted and char not in nor + ROW_END_CHAR + OPEN_END_CHAR
        )
        return f"[{members or _NEVER}]"

    def _no_word(self, nor: str = "") -> str:
        """For looking ahead: the end of the row, or anything but a letter or a digit."""
        return f"({self._having(but=Trait.SPACED | Trait.DIGIT, nor=nor)}|{ROW_END_CHAR})"

    def _markup(self) -> Iterator[TokenRule]:
        """Layout, tags, Markdown and ICU messages."""
        having = self._having
        space, in_line = having(Trait.SPACE, but=Trait.LINE_BREAK), having(but=Trait.LINE_BREAK)
        in_tag = having(but=Trait.LINE_BREAK, nor="<>")
        name, tag_end = r"[A-Za-z0-9][A-Za-z0-9:_.\-]*", f"([ /]{in_tag}*)?>"
        yield TokenRule(Token.ROW_END, ROW_END_CHAR)
        yield TokenRule(Token.KEEP, f"{KEEP_OPEN}{having()}*{KEEP_CLOSE}", shortest=True)
        yield TokenRule(Token.NAME, f"<code{tag_end}{in_line}*</code>", shortest=True)
        untranslated = f'<span translate="no"{tag_end}{in_line}*</span>'
        yield TokenRule(Token.NAME, untranslated, shortest=True)
        yield TokenRule(Token.SPACE, f"{space}+")
        yield TokenRule(Token.BREAK, f"{having(Trait.LINE_BREAK)}+|</?({_BLOCK_TAGS}){tag_end}")
        yield TokenRule(Token.BREAK, r"\\[nrt]")

        bullet = r"[\-–—*+>•‣◦]|#{1,6}|[0-9]{1,3}[.)]|\(?[a-z0-9]\)|\[[ xX]\]"
        yield TokenRule(Token.BREAK, f"{space}*(({bullet}){space}+)+", Context.LINE)
        dash, capital = r"[\-–—]", having(Trait.UPPER)
        speech = f"{space}*{dash}{capital}{having(Trait.LOWER)}"
        yield TokenRule(Token.BREAK, speech, Context.LINE, length=-2)
        yield TokenRule(Token.BREAK, f"{space}+{dash}{space}+{capital}", Context.STOP, length=-1)

        blank = f"{having(Trait.SPACE)}*"
        key = rf"{blank}(=[0-9]+|[A-Za-z0-9_\-]+){blank}\{{"
        argument = rf"\{{{blank}[A-Za-z0-9_.]+{blank},{blank}(plural|select|selectordinal){blank},"
        yield TokenRule(Token.BRANCH, rf"{argument}({blank}offset: ?[0-9]+ )?{key}")
        yield TokenRule(Token.BRANCH, rf"\}}({key}|{blank}\}})")
        yield TokenRule(Token.DIGITS, f"#{self._no_word('#')}", ~Context.WORD, length=1)

        void = f"<({_VOID_TAGS}){tag_end}|<{name}( {in_tag}*)?/>|<[!?]{in_tag}*>"
        yield TokenRule(Token.MARK, rf'{void}|&[A-Za-z]+[0-9]*;|&#[xX]?[0-9A-Fa-f]+;|%%|\\[\\"]')
        yield TokenRule(Token.OPEN, f"<{name}{tag_end}|{TERM_TAGS[0]}")
        yield TokenRule(Token.CLOSE, f"</{name}{tag_end}|{TERM_TAGS[2]}")
        emphasis, starts_word = "([*_]|~~){1,4}", having(but=Trait.SPACE | Trait.STOP, nor="*_,;:)")
        yield TokenRule(Token.CLOSE, emphasis + self._no_word("*_~[("), ~FREE, length=-1)
        yield TokenRule(Token.OPEN, emphasis + starts_word, ~Context.WORD, length=-1)
        yield TokenRule(Token.CLOSE, emphasis + self._no_word("*_~"), Context.OPENER, length=-1)
        in_link = having(but=Trait.LINE_BREAK, nor="()[]")
        target = rf"\](\(({in_link}|\({in_link}*\))*\)|\[{in_link}*\])"
        text = having(but=Trait.LINE_BREAK, nor="[]")
        yield TokenRule(Token.OPEN, rf"\[{text}+\][(\[]|\[!\[", length=1)
        yield TokenRule(Token.OPEN, rf"!\[{text}*\][(\[]", length=2)
        yield TokenRule(Token.CLOSE, target)
        emoji, joiner = having(Trait.EMOJI), having(Trait.JOINER)
        yield TokenRule(Token.EMOJI, f"{emoji}({emoji}|{joiner})*|[0-9#*]{joiner}+")
        yield TokenRule(Token.EMOJI, r":[a-z+][a-z0-9_+\-]*:", FREE | Context.STOP)

    def _code(self) -> Iterator[TokenRule]:
        """Words that are not prose."""
        having, no_word = self._having, self._no_word()
        letter, in_line = having(Trait.SPACED), having(but=Trait.LINE_BREAK)
        word = f"({letter}|[0-9_])"
        in_braces = having(but=Trait.LINE_BREAK, nor="{}")
        conversion = r"[\-+#0]*([0-9]+|\*)?(\.([0-9]+|\*))?(hh?|ll?|[zjt])?[diuoxXfFeEgGcspr@]"
        yield TokenRule(Token.FIELD, rf"%{conversion}|\{{([:!]{in_braces}*)?\}}")
        field = having(but=Trait.LINE_BREAK, nor="{},")
        for pattern in [
            rf"%([0-9]+[$]|\([A-Za-z0-9_]+\)){conversion}|%[0-9]+|%[A-Za-z_][A-Za-z0-9_]+%",
            rf"[$%#]?\{{({in_braces}*|{field}*(\{{{in_braces}*\}}{field}*)+)\}}",
            "[$][A-Za-z_][A-Za-z0-9_]*",
            f"`{having(but=Trait.LINE_BREAK, nor='`')}+`",
            r"\\[A-Za-mo-qsu-z][A-Za-z0-9]*",
        ]:
            yield TokenRule(Token.NAME, pattern)
        yield TokenRule(Token.NAME, r"\\[A-Za-z][a-z]+\{", length=-1)
        for opening, closing in [(r"\\\(", r"\\\)"), (r"\\\[", r"\\\]"), ("[$][$]", "[$][$]")]:
            yield TokenRule(Token.NAME, f"{opening}{in_line}+{closing}", shortest=True)
        # As in Pandoc, which leaves "$5 and $6" alone.
        edge, inner = having(but=Trait.SPACE, nor="$"), having(but=Trait.LINE_BREAK, nor="$")
        yield TokenRule(Token.NAME, f"[$]{edge}({inner}*{edge})?[$]{no_word}", FREE, length=-1)
        atom, operator = "([A-Za-z]|[0-9]+[a-z]?)", r"[=+*/\^<>×÷≤≥≠]"
        sums = f"{atom}(( {operator} | - ){atom})* {operator} {atom}(( {operator} | - ){atom})*"
        yield TokenRule(Token.NAME, sums + no_word, FREE, length=-1)

        # An address may hold any letters of a spaced script, and never ends in punctuation.
        last = rf"({letter}|[0-9/=#&%~+@$\-])"
        inner = f"({last}|[_.,;:!?'*|])"
        bracketed = rf"\({inner}*\)|\{{{inner}*\}}"
        address = rf"({inner}|{bracketed}|\[{inner}*\])*({last}|{bracketed})"
        yield TokenRule(
            Token.NAME, rf"([A-Za-z][A-Za-z0-9+]*://|www\.|mailto:){address}", ~Context.WORD
        )
        label, step = rf"({word}|-)+", rf"\.?({word}|[\-*])+(\.({word}|[\-*])+)*"
        for pattern in [
            rf"({letter}|[0-9])({word}|[.%+'\-])*@{label}(\.{label})+",
            rf"(~|\.\.?)?/{step}(/({step}|\.\.))*/?|{step}(/{step})+\.[a-z0-9]+",
            rf"([A-Za-z]:|\\|\.\.?)(\\{step})+\\?",
            # File names, hosts and dotted names. "e.g" and "Fine.Then" are none.
            rf"({letter}|[0-9])({word}|-)*({letter}|[0-9])(\.{label})*\.[a-z][a-z0-9]+(/({address})?)?",
            rf"{letter}({word}|-)+\.[chR]|\*?\.[a-z][a-z0-9]+(\.[a-z]+)*",
            rf"--[A-Za-z][A-Za-z0-9_\-]*(={address})?",
            rf"@{word}(({word}|[.\-])*{word})?(@{label}(\.{label})+)?|#{word}+|:[a-z_]{word}+",
            rf"__[a-z]{word}*__",
        ]:
            yield TokenRule(Token.NAME, pattern, FREE)
        yield TokenRule(Token.NAME, f"({step}/){{2,}}{no_word}", FREE, length=-1)
        yield TokenRule(
            Token.NAME, f"-([a-z]{{1,3}}|[A-Z]){no_word}", FREE & ~Context.LINE, length=-1
        )
        alphanumeric = f"({letter}|[0-9])"
        identifier = f"{letter}{alphanumeric}*"
        for pattern in [
            rf"{identifier}((_+|::|->|[=\^]|&amp;){alphanumeric}+)+(\(\))?",
            rf"{identifier}(\.{word}+)*\(\)",
            "[a-z]+[A-Z][A-Za-z0-9]*|[A-Z][a-z]{3,}[A-Z][a-z][A-Za-z0-9]*",
            "[A-Z][a-z]+[A-Z][a-z]+[A-Z][A-Za-z0-9]*|[A-Z]{3,}[a-z]{2,}[A-Za-z0-9]*",
            rf"({letter}+|[A-Z]+-)[0-9]{alphanumeric}*([.\-][0-9]{alphanumeric}*)*",
            f"{letter}{{1,3}}[²³]",
        ]:
            yield TokenRule(Token.NAME, pattern, ~Context.WORD)

    def _numbers(self, conventions: Conventions, endings: Sequence[str]) -> Iterator[TokenRule]:
        classes = self._having(Trait.DIGIT), self._having(Trait.SPACED), self._no_word()
        return number_rules.number_rules(conventions, endings, *classes)

    def _prose(self) -> Iterator[TokenRule]:
        having = self._having
        letter, known = having(Trait.SPACED), having(Trait.SPACED | Trait.KNOWN)
        lower, upper = having(Trait.LOWER | Trait.KNOWN), having(Trait.UPPER | Trait.KNOWN)
        stop, space = having(Trait.STOP), having(Trait.SPACE, but=Trait.LINE_BREAK)
        unknown = f"({having(Trait.SPACED, but=Trait.KNOWN)}|&#[xX]?[0-9A-Fa-f]{{3,}};{letter})"
        yield TokenRule(Token.FOREIGN, f"{letter}*({unknown}{letter}*)+")
        yield TokenRule(Token.FOREIGN, having(Trait.LETTER, but=Trait.KNOWN))
        yield TokenRule(Token.LOWER_WORD, f"{lower}+")
        yield TokenRule(Token.UPPER_WORD, f"{upper}+")
        yield TokenRule(Token.WORD, f"{known}+|{having(Trait.LETTER | Trait.KNOWN)}")
        initials = rf"{lower}(\.{lower})+|{upper}(\.{upper})+"
        yield TokenRule(Token.INITIALS, f"({initials}){self._no_word()}", length=-1)
        yield TokenRule(Token.WIDE_STOP, f"{having(Trait.WIDE_STOP)}{stop}*")
        yield TokenRule(Token.ELLIPSIS, r"\.\.+|…")
        yield TokenRule(Token.DOT, r"\.")
        yield TokenRule(Token.STOP, f"{stop}+")
        yield TokenRule(Token.OPENING_QUOTE, f'["“]{having(but=Trait.SPACE, nor=".,")}', FREE, 1)
        yield TokenRule(Token.OPENING_QUOTE, "„")
        yield TokenRule(Token.CLOSING_QUOTE, '["“”]')
        if Trait.KNOWN in self._traits["«"]:
            yield TokenRule(Token.OPENING_QUOTE, f"«{space}?")
            yield TokenRule(Token.CLOSING_QUOTE, f"{space}?»")
        yield TokenRule(Token.CLOSER, having(Trait.CLOSER | Trait.KNOWN))
        yield TokenRule(Token.PUNCTUATION, having(Trait.KNOWN))


def _class(contexts: Context) -> str:
    return f"[{''.join(_CONTEXTS[context] for context in contexts)}]"


def _context(char: str, traits: Trait) -> Context:
    if Trait.LINE_BREAK in traits or char == ROW_END_CHAR:
        return Context.LINE
    if Trait.SPACE in traits:
        return Context.SPACE
    if traits & (Trait.SPACED | Trait.DIGIT):
        return Context.WORD
    if char in "([\"'“‘„«>*—=" or Trait.LETTER in traits:
        return Context.OPENER
    return Context.STOP if Trait.STOP in traits else Context.OTHER
