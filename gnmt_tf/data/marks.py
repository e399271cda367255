"""Rewrites that teach a network to carry tags, emoji and lone quotation marks."""

import random

import regex

from gnmt_tf.data.rewriting import Rewrite
from gnmt_tf.data.word_aligner import Alignment, Phrase
from gnmt_tf.vocab.placeholders import Kind

_PAIRS_OF_MARKS = {0: 15, 1: 55, 2: 24, 3: 6}
_PHRASE_WORDS = {1: 40, 2: 22, 3: 14, 4: 8, 5: 6, 7: 5, 10: 5}
"""Counts, each with its weight."""
_TRIES = 12
_QUOTE = regex.compile(r'« ?| ?»|["「」]')
_BOUND = regex.compile(r"['-]\w")
_STOP = regex.compile(r" ?\p{Terminal_Punctuation}+\Z")


def mark_lone_quote(rewrite: Rewrite) -> None:
    """A quotation mark whose partner is in another sentence is a mark when it is translated."""
    source, target = rewrite.pair
    if source.count('"') != 1 or len(theirs := list(_QUOTE.finditer(target))) != 1:
        return
    [ours] = regex.finditer('"', source)
    opening = source[ours.start() - 1] == " " and source[ours.end() :][:1].isalnum()
    mark, places, new = rewrite.span(Kind.MARK), [], []
    for found in (ours, theirs[0]):
        spaced = opening and found.string[found.start() - 1] == " "
        places.append(slice(found.start() - spaced, found.end()))
        new.append(mark + " " * spaced)
    rewrite.replace(Phrase(*places), *new)


def add_marks(
    rewrite: Rewrite, alignment: Alignment, content: list[int], chance: random.Random
) -> None:
    """Put pairs of marks round phrases, wherever their translations have moved to, or one alone.

    The links of grammar words are often wrong, so most phrases hold one of the `content` words.
    """
    anchors = content if content and chance.random() < 0.9 else alignment.sure
    [wanted] = chance.choices(list(_PAIRS_OF_MARKS), list(_PAIRS_OF_MARKS.values()))
    if not (wanted and anchors):
        _add_single(rewrite, alignment, chance)
        return
    # Words that change places are where a network goes wrong.
    links = alignment.links
    moved = [x for x in anchors if links.get(x + 1, 1e9) < links[x]]
    chosen: dict[tuple[int, int], Phrase] = {}
    for _ in range(_TRIES):
        [size] = chance.choices(list(_PHRASE_WORDS), list(_PHRASE_WORDS.values()))
        first = chance.choice(anchors) - chance.randrange(size)
        if chosen and chance.random() < 0.3:
            first = list(chosen)[-1][1] + 1
        elif moved and chance.random() < 0.2:
            first, size = chance.choice(moved) + chance.randrange(2), 1
        last = first + size - 1
        nested = all(
            last < a or b < first or a < first <= last < b or first < a <= b < last
            for a, b in chosen
        )
        anchored = any(first <= word <= last for word in anchors)
        if (
            nested
            and anchored
            and (phrase := alignment.phrase(first, last))
            and _is_whole(rewrite, phrase)
        ):
            chosen[first, last] = phrase
        if len(chosen) == wanted:
            break
    for phrase in chosen.values():
        ends = [place.stop for place in phrase]
        if all(map(_STOP.match, rewrite.pair, ends)) and chance.random() < 0.3:
            ends = list(map(len, rewrite.pair))
        rewrite.insert(ends, rewrite.span(Kind.MARK))
    for phrase in chosen.values():
        both = zip(rewrite.pair, phrase, strict=True)
        starts = (place.start - (text[place.start - 1] == " ") for text, place in both)
        rewrite.insert(starts, rewrite.span(Kind.MARK))


def _is_whole(rewrite: Rewrite, phrase: Phrase) -> bool:
    """`don` and `est` may be linked words, but `don't` and `est-ce` have no seam inside."""
    (source, target), (ours, theirs) = rewrite.pair, phrase
    bound = _BOUND.match(source, ours.start - 1) or target[theirs.start - 1] == "-"
    bound = bound or _BOUND.match(source, ours.stop) or target[theirs.stop :][:1] == "'"
    return not bound and source[ours.start] not in ",;:)" and source[ours.stop - 1] != "("


def _add_single(rewrite: Rewrite, alignment: Alignment, chance: random.Random) -> None:
    """Behind a word or between two, or at an edge, as an emoji, an image or a footnote is."""
    source, target = rewrite.pair
    ends = [stop.start() if (stop := _STOP.search(text)) else len(text) for text in rewrite.pair]
    seams = [x for x in alignment.seams() if not any(map(_BOUND.match, rewrite.pair, x))]
    edges = [(0, 0), (ends[0], ends[1]), (len(source), len(target))]
    places = chance.choice(seams if seams and chance.random() < 0.7 else edges)
    rewrite.insert(places, " " * (places[0] and chance.random() < 0.5) + rewrite.span(Kind.MARK))
