"""Learns a `TextProfile` from a sample of clean pairs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import regex

from gnmt_tf.data.house_style import HouseStyle
from gnmt_tf.data.terms import shared_prefix
from gnmt_tf.data.word_aligner import WordAligner
from gnmt_tf.text.profile import FUNCTION_WORDS, TextProfile, Usage
from gnmt_tf.vocab.scripts import SPACED_LETTER, UNSPACED
from gnmt_tf.vocab.vocabulary import Vocabulary

Pairs = Sequence[tuple[str, str]]
Change = tuple[str, str]
"""An ending, and what replaces it."""

_RARE_CHARACTER = 2e-6
_LONGEST_ENDING, _LONGEST_ACRONYM = 3, 4
_MAX_WORDS, _MAX_ENDINGS, _MAX_PLURALS = 30_000, 8, 40
# A word, whether it follows another one, and any full stop with what follows that.
_WORD = regex.compile(rf"(?V1)((?<=[\p{{Ll}},] ))?({SPACED_LETTER}+|\p{{L}})(\.[ \n])?")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_DIGIT = re.compile("[0-9]")
_NUMBER = regex.compile(r"(?<![\w.,:])([0-9]+)(\p{Ll}{0,4})\b")


def learn_profile(
    pairs: Pairs,
    vocabulary: Vocabulary,
    aligner: WordAligner,
    style: HouseStyle,
    *,
    annotated: bool,
) -> TextProfile:
    """Its `longest` is the least that any model is trusted with."""
    sources = "\n".join(source for source, _ in pairs)
    targets = "".join(target for _, target in pairs)
    spelled = set(vocabulary.learned)
    alphabet = [
        char
        for char, seen in Counter(sources).items()
        if seen >= _RARE_CHARACTER * len(sources) and (" " <= char <= "~" or char in spelled)
    ]
    numbered = [pair for pair in pairs if _DIGIT.search(pair[0])]
    endings = _number_endings(numbered) | _number_endings(pair[::-1] for pair in numbered)
    return TextProfile(
        alphabet="".join(sorted(alphabet)),
        words=usages(sources),
        spaced_target=3 * len(_UNSPACED.findall(targets)) < len(targets),
        longest=16,
        number_endings=sorted(endings),
        plurals=_plurals({word: next(iter(x)) for word, x in aligner.translations.items()}),
        quotes=style.spaced_quotes,
        annotated=annotated,
    )


def usages(text: str) -> dict[str, Usage]:
    """The commonest words of a text, in lower case, with how it uses them."""
    seen, dotted, final, lower, upper, titled = (Counter[str]() for _ in range(6))
    for match, count in Counter(m.group(1, 2, 3) for m in _WORD.finditer(text)).items():
        inner, word, dot = match
        seen[key := word.lower()] += count
        if dot:
            (dotted if dot == ". " else final)[key] += count
        if word.islower():
            lower[key] += count
        elif inner is not None:  # a sentence's first word tells nothing of its case
            (upper if word.isupper() else titled)[key] += count
    words = {}
    for rank, (word, count) in enumerate(seen.most_common(_MAX_WORDS)):
        common = 10 * lower[word] > upper[word] + titled[word]
        # An ordinary word can end a sentence or two by chance, so it needs more evidence.
        inside, always = dotted[word], dotted[word] + final[word] > 0.8 * count
        abbreviated = inside > max(3 if lower[word] else 1, final[word] / (6 if always else 1))
        # Few acronyms spell a long word, which is likelier to be in capitals for emphasis.
        rarest = 500 if len(word) <= _LONGEST_ACRONYM else 30
        words[word] = (
            Usage.SEEN
            | Usage.COMMON * common
            | Usage.FUNCTION * (rank < FUNCTION_WORDS and lower[word] > 10 * titled[word])
            | Usage.ACRONYM * (upper[word] > 1 and rarest * upper[word] > count)
            | Usage.ABBREVIATION * (abbreviated and len(word) <= 6)
        )
    return words


def _number_endings(pairs: Iterable[tuple[str, str]]) -> set[str]:
    """Letters after digits that a translation often changes, or drops after a year.

    A unit or a multiplier stays as it is, or becomes a word.
    """
    seen, grammatical = Counter[str](), Counter[str]()
    for source, target in pairs:
        written = dict(_NUMBER.findall(target))
        for digits, ending in _NUMBER.findall(source):
            if ending and (own := written.get(digits)) is not None:
                seen[ending] += 1
                grammatical[ending] += own != ending and bool(own or len(digits) == 4)
    likely = [x for x, n in grammatical.most_common() if n > 2 and n > 0.3 * seen[x]]
    return set(likely[:_MAX_ENDINGS]) - {"am", "pm", "h"}


def _plurals(translations: Mapping[str, str]) -> list[tuple[str, str]]:
    """The changes of a source word's ending that go with the commonest change of a translation's.

    A rare one has the letter in front of it, so that `box` gives `boxes` and `car` no `cares`.
    """
    by_stem, changes = defaultdict(list), defaultdict[Change, Counter[Change]](Counter)
    for word in translations:
        for size in range(max(len(word) - _LONGEST_ENDING, 3), len(word) + 1):
            by_stem[word[:size]].append(word)
    for word, translation in translations.items():
        for longer in by_stem.get(word[:-1], ()) if len(word) > 3 else ():
            ours, theirs = (
                shared_prefix(*pair)
                for pair in ((word[:-1], longer), (translation, translations[longer]))
            )
            if len(longer) > len(word) and theirs > 2:
                change = translation[theirs:], translations[longer][theirs:]
                changes[word[ours:], longer[ours:]][change] += 1
    overall = sum(changes.values(), Counter[Change]())
    del overall["", ""]
    likely = {
        ours: seen[usual]
        for usual, _ in overall.most_common(1)
        for ours, seen in changes.items()
        if seen[usual] > max(seen.total() / 3, 2)
    }
    found = [ours for ours, _ in Counter(likely).most_common(_MAX_PLURALS)]
    # What is added after many letters is added after any.
    added = Counter(plural[1:] for ending, plural in found if plural.startswith(ending))
    return sorted({("", y[1:]) if y[:1] == x and added[y[1:]] > 5 else (x, y) for x, y in found})
