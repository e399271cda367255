"""The patterns of numbers, times and other runs of digits."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from gnmt_tf.text.conventions import PLURAL_CATEGORIES, Conventions
from gnmt_tf.text.tokens import FREE, Context, Token, TokenRule

NAMED_CHARACTERS = "−–±×€£¥°’²³¹⁰⁴⁵⁶⁷⁸⁹⁻¼½¾⅓⅔⅛µ\xa0\u2009\u202f"
OTHER, YEAR, CLOCK = (str(len(PLURAL_CATEGORIES) + n) for n in (-1, 0, 1))
"""Hints. The lower ones are the places of the other `PLURAL_CATEGORIES`."""

_SPACE = "[ \xa0\u2009\u202f]"
_SIGN = r"[\-−–+±]"
_DASH = r"[\-–]"
_FRACTION = "[¼½¾⅓⅔⅛]"
_POWER = r"(⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+|\^-?[0-9]+)"


def number_rules(
    conventions: Conventions, endings: Sequence[str], digit: str, letter: str, no_word: str
) -> Iterator[TokenRule]:
    """`endings`, such as `rd`, are left for the network. The last three are character classes."""
    group, point = conventions.source_separators
    group = _SPACE if group.isspace() else "['’]" if group in "'’" else f"[{group}]"
    whole = f"([0-9]+|[1-9][0-9]?[0-9]?({group}[0-9]{{3}})+)"
    plain = f"{whole}([{point}][0-9]+)?"
    yield from _times(conventions, no_word)
    for ending in endings:
        for hint, pattern in _by_plural_category(conventions, point).items():
            ordinal = f"({pattern})({ending}|{ending.upper() if ending[1:] else ending}){no_word}"
            yield TokenRule(Token.NUMBER, ordinal, length=-len(ending) - 1, hint=hint)
    yield TokenRule(Token.NUMBER, "1[0-9]{3}|20[0-9]{2}", hint=YEAR)
    for hint, pattern in _by_plural_category(conventions, point).items():
        yield TokenRule(Token.NUMBER, pattern, hint=hint)
        yield TokenRule(Token.NUMBER, f"{_SIGN}({pattern})", FREE, hint=hint)

    unit = f"({letter}|µ)+"
    raised = f"{_SPACE}?{unit}(/{unit})?{_POWER}"
    suffix = f"({unit}|{raised}|{_POWER}|{_SPACE}?{_FRACTION}|[eE][\\-+]?[0-9]+)"
    amount = f"{plain}{suffix}?({_DASH}[$€£¥]?{plain}{suffix}?)?"
    yield TokenRule(Token.NUMBER, f"{amount}|{_FRACTION}", hint=OTHER)
    signed = f"{_SIGN}[$€£¥]?{amount}|{_SIGN}?[{point}][0-9]+{suffix}?"
    yield TokenRule(Token.NUMBER, signed, FREE, hint=OTHER)

    # Whatever else holds together: 3.11.2, 2024-01-05, 1/2, 1920x1080, 0x1F, 1 250 000.
    period = f"{_SPACE}?[aApP][.]?[mM]"
    part = f"{digit}({digit}|{letter})*"
    joined = rf"{part}([.,:/\-–×'’]{part})*"
    spaced = f"[0-9]{{1,3}}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?"
    yield TokenRule(Token.DIGITS, joined)
    yield TokenRule(Token.DIGITS, f"{_SIGN}{joined}", FREE)
    yield TokenRule(Token.DIGITS, f"{_SIGN}?{spaced}{no_word}", FREE, length=-1)
    clock = "[0-9][0-9]?([:.][0-9][0-9])*"
    hours = f"{clock}(({period}[.]?)?{_SPACE}?{_DASH}{_SPACE}?{clock})?{period}{no_word}"
    yield TokenRule(Token.DIGITS, hours, length=-1, hint=CLOCK)
    code = rf"(\+[0-9]+|0[0-9]+|(\+[0-9]+{_SPACE}?)?\([0-9]+\))"
    phone = rf"{code}(({_SPACE}|[.\-])?\(0\))?(({_SPACE}|[.\-])[0-9]+){{2,}}"
    yield TokenRule(Token.DIGITS, phone, FREE | Context.OTHER)


def _by_plural_category(conventions: Conventions, point: str) -> dict[str, str]:
    """Patterns for plain numbers, by their hint. CLDR's rules look at the last two digits."""
    patterns = defaultdict(list)
    for tens, units in itertools.product(range(10), repeat=2):
        last = f"{tens}{units}"
        patterns[conventions.plural_category(last)].append(last.removeprefix("0"))
        patterns[conventions.plural_category(f"1{last}")].append(f"[0-9]+{last}")
        if not tens:
            fractional = conventions.plural_category(f"{units}.5")
            patterns[fractional].append(f"{units}[{point}][0-9]+")
    # The commonest category needs no pattern of its own, but must lose to the others.
    patterns[int(OTHER)] = ["[0-9]+"]
    return {str(category): "|".join(patterns[category]) for category in sorted(patterns)}


def _times(conventions: Conventions, no_word: str) -> Iterator[TokenRule]:
    """One rule for each hour, with minutes and without. The full stop of `a.m.` is left out."""
    if not (separator := conventions.clock_separator):
        return
    for hour in range(24):
        spellings = conventions.day_periods("am" if hour < 12 else "pm")
        either_case = ([f"[{c}{c.upper()}]" for c in letters] for letters in spellings)
        period = "|".join(f"([.]{_SPACE}?)?".join(letters) for letters in either_case)
        shown = f"{'0?' * (0 < hour % 12 < 10)}{hour % 12 or 12}"
        for minutes, padding in (("[:.][0-5][0-9]", ""), ("", "00")):
            pattern = f"{shown}{minutes}{_SPACE}?({period}){no_word}"
            hours = f"{hour}{separator}{padding}"
            yield TokenRule(Token.TIME, pattern, length=-1, hint=CLOCK, hours=hours)
