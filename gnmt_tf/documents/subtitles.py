"""SRT and WebVTT: a sentence that runs across cues is translated whole, and shared out again."""

import bisect
import functools
import html
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex
from more_itertools import split_before

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.segments import Kind, Piece, Tag, has_letters, joined, paired, plain
from gnmt_tf.documents.splicing import Span, Splicer
from gnmt_tf.errors import UserError
from gnmt_tf.vocab.scripts import UNSPACED

_LONGEST_PAUSE, _MOST_CUES = 3.0, 8
"""Speech without stops is cut after this many seconds of silence, or this many cues."""

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)[,.](\d{1,3})"
_TIMING = re.compile(rf"[ \t]*{_TIME}[ \t]*-->[ \t]*{_TIME}")
_MARKUP = re.compile(r"(</?[A-Za-z][^<>]*>|<\d[\d:.]+>|\{\\[^{}]*\})")
_PREFIX = re.compile(r"(?:\{\\[^{}]*\}|<v[ .][^<>]*>|[-–—♪♫]|>>|&gt;&gt;|[A-Z]{2}[A-Z .]*:|\s)*+")
"""A position, a speaker or a dash, which stays where it is."""
_SUFFIX = regex.compile(r"(?r)(?:</v>|[♪♫\s])*+")
_NEW_VOICE = re.compile(r"[-–—♪♫\[(]|>>|[A-Z]{2}[A-Z .]*:")
_PAUSES = tuple(".,!?:;…。，、！？")
_STOP = regex.compile(r"[\p{Sentence_Terminal}…\])♪♫][\"'”’»\s]*$")
_LETTERS = re.compile(r"[^\W\d_]+")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_WORD = regex.compile(
    rf"(?V1)(?:[«¿¡]\s)?(?:[{UNSPACED}]\p{{M}}*\p{{P}}*|[^ {UNSPACED}]+)(?: [!?:;»]+(?!\w))* *| +"
)


class _Line(NamedTuple):
    start: int
    text: str


class _Cue(NamedTuple):
    start: float
    end: float
    lines: list[_Line]


class _Turn(NamedTuple):
    """What one voice says in one cue."""

    span: Span
    pieces: list[Piece]
    lines: int
    opens: bool
    """It cannot carry on the turn before it."""
    closes: bool


def read_srt(text: str, languages: Languages | None) -> Splicer:
    """SubRip has no escapes, so an arrow that would read as a timing is shortened."""
    return _read(text, _srt_cues(text), str, lambda said: re.sub("--+>", "->", said))


def read_vtt(text: str, languages: Languages | None) -> Splicer:
    """Notes, styles, regions and the cues' names and settings stay."""
    return _read(text, _vtt_cues(text), html.unescape, functools.partial(html.escape, quote=False))


def _lines(text: str) -> list[_Line]:
    return [
        _Line(one.start(), one[1]) for one in re.finditer(r"([^\r\n]*)(?:\r{0,2}\n|\r|\Z)", text)
    ]


def _cue(text: str, timing: _Line, lines: list[_Line]) -> _Cue:
    if not (found := _TIMING.match(timing.text)):
        number = text.count("\n", 0, timing.start) + 1
        raise UserError(f"line {number}: not a cue's timing: {timing.text[:40]!r}")
    times = itertools.batched(found.groups("0"), 4, strict=True)
    start, end = (int(h) * 3600 + int(m) * 60 + float(f"{s}.{ms}") for h, m, s, ms in times)
    return _Cue(start, end, lines)


def _srt_cues(text: str) -> Iterator[_Cue]:
    lines = [line for line in _lines(text) if line.text.strip()]
    timing = re.compile(r".*-->|\s*\d+:\d+:\d+[,.]\d+\s*[-–—>]")
    said = [
        line
        for line, following in itertools.pairwise([*lines, _Line(0, "")])
        if not (line.text.strip().isdigit() and timing.match(following.text))
    ]
    for first, *rest in split_before(said, lambda line: bool(timing.match(line.text))):
        yield _cue(text, first, rest)


def _vtt_cues(text: str) -> Iterator[_Cue]:
    if not re.match(r"WEBVTT(\s|$)", text):
        raise UserError("not WebVTT: its first line must be WEBVTT")
    for _, block in itertools.groupby(_lines(text), lambda line: not line.text):
        for first, *rest in split_before(block, lambda line: "-->" in line.text):
            if "-->" in first.text and not first.text.startswith(("NOTE", "WEBVTT")):
                yield _cue(text, first, [line for line in rest if line.text.strip()])


def _read(
    text: str, cues: Iterator[_Cue], unescape: Callable[[str], str], escape: Callable[[str], str]
) -> Splicer:
    document, sentence, last_end = Splicer(text), list[_Turn](), 0.0
    common = {word for word in _LETTERS.findall(text) if word.islower()}
    for cue in cues:
        for index, lines in enumerate(split_before(cue.lines, _starts_turn)):
            turn = _turn(lines, unescape)
            apart = index or abs(cue.start - last_end) > _LONGEST_PAUSE
            apart = apart or len(sentence) == _MOST_CUES
            if sentence and (apart or _ends(sentence[-1], turn, common)):
                _translate(document, sentence, escape)
                sentence = []
            sentence.append(turn)
        last_end = cue.end
    if sentence:
        _translate(document, sentence, escape)
    return document


def _starts_turn(line: _Line) -> bool:
    return line.text.startswith(("<v ", "<v.")) or bool(
        _NEW_VOICE.match(_MARKUP.sub("", line.text).lstrip())
    )


def _turn(lines: Sequence[_Line], unescape: Callable[[str], str]) -> _Turn:
    raw = "\n".join(line.text for line in lines)
    prefix = found.end() if (found := _PREFIX.match(lines[0].text)) else 0
    suffix = len(end[0]) if (end := _SUFFIX.match(lines[-1].text)) else 0
    parts = _MARKUP.split(raw[prefix : len(raw) - suffix].replace("\n", " "))
    pieces = joined(_tag(part) if odd % 2 else unescape(part) for odd, part in enumerate(parts))
    span = lines[0].start + prefix, lines[-1].start + len(lines[-1].text) - suffix
    # A time inside a cue must stay in that cue.
    alone = not has_letters(plain(pieces)) or bool(re.search(r"<\d", raw))
    voiced = bool(_NEW_VOICE.match(_MARKUP.sub("", raw).lstrip()))
    return _Turn(span, pieces, len(lines), alone or voiced, alone or "♪" in raw or "♫" in raw)


def _tag(raw: str) -> Tag:
    if not (found := re.match(r"<(/?)([A-Za-z]+)", raw)):
        return Tag(Kind.MARK, raw)
    return Tag(Kind.CLOSE if found[1] else Kind.OPEN, raw, found[2].lower())


def _ends(turn: _Turn, following: _Turn, common: set[str]) -> bool:
    """Whether a sentence ends between two turns. Without a stop, a capital may show that it does:
    one on a word that is `common` in lower case, unless that starts a name, as in `New York`.
    """
    first, second, *_ = *_LETTERS.findall(plain(following.pieces)[:80]), "", ""
    stopped = _STOP.search(plain(turn.pieces)[-20:]) is not None
    begun = first.istitle() and first.lower() in common and not second.istitle()
    return turn.closes or following.opens or begun or (stopped and not first.islower())


def _translate(document: Splicer, turns: list[_Turn], escape: Callable[[str], str]) -> None:
    spaced = [piece for turn in turns for piece in (" ", *turn.pieces)][1:]
    segment = document.segment(_merged(spaced), wrapped=True)
    weights = [len(plain(turn.pieces)) or 1 for turn in turns]

    shares: list[list[Piece]] = []

    def write(index: int) -> str | None:
        if not segment.translation:
            return None
        if not shares:
            shares.extend(_balanced(_shared(segment.translation, weights)))
        # A cue cannot be empty, so where words are too few, the last one stays on the screen.
        share = next(one for one in reversed(shares[: index + 1]) if one)
        lines = filter(None, _shared(share, [1] * turns[index].lines))
        return document.newline.join(document.spelled(line, escape) for line in lines)

    for index, turn in enumerate(turns):
        document.replace(turn.span, functools.partial(write, index))


def _merged(pieces: list[Piece]) -> list[Piece]:
    """Italics that close at a line's end and open again on the next are one stretch."""
    kept, stack = list[Piece](), list[Tag]()
    closed: list[tuple[int, Tag]] = []
    for piece in pieces:
        if isinstance(piece, str):
            closed = [] if piece.strip() else closed
        elif piece.kind is Kind.CLOSE and stack and stack[-1].name == piece.name:
            closed.append((len(kept), stack.pop()))
        elif closed and closed[-1][1].content == piece.content:
            place, opening = closed.pop()
            kept[place] = ""
            stack.append(opening)
            continue
        else:
            closed = []
            stack += [piece] * (piece.kind is Kind.OPEN)
        kept.append(piece)
    return joined(kept)


def _shared(pieces: Sequence[Piece], weights: Sequence[int]) -> list[list[Piece]]:
    """Cut between words, in about these proportions, and rather after punctuation."""
    if len(weights) == 1:
        return [list(pieces)]
    words = _words(pieces)
    texts = [plain(word) for word in words]
    ends, cuts = list(itertools.accumulate(map(len, texts))), [0]
    *so_far, total = itertools.accumulate(weights)
    for index, weight in enumerate(so_far, 1):
        ideal, least = ends[-1] * weight / total, min(cuts[-1] + 1, len(words))
        most = max(least, len(words) - len(weights) + index)
        near = min(max(bisect.bisect(ends, ideal), least), most)
        costs = {
            cut: abs(ends[cut - 1] - ideal) - 10 * texts[cut - 1].rstrip().endswith(_PAUSES)
            for cut in range(max(near - 4, least), min(near + 4, most) + 1)
        }
        cuts.append(min(costs, key=costs.__getitem__))
    bounds = itertools.pairwise([*cuts, len(words)])
    return [_trimmed(joined(itertools.chain(*words[start:end]))) for start, end in bounds]


def _words(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Each word with its tags and the space after it. In a script without spaces, each letter."""
    words: list[list[Piece]] = [[]]
    begun = ended = False
    for piece in pieces:
        for part in _WORD.findall(piece) if isinstance(piece, str) else [piece]:
            trailing = part.isspace() if isinstance(part, str) else part.kind is Kind.CLOSE
            if ended and not trailing:
                words.append([])
                begun = ended = False
            words[-1].append(part)
            if isinstance(part, str):
                begun = begun or not trailing
                ended = begun and (part[-1] == " " or bool(_UNSPACED.match(part)))
    if len(words) > 1 and not begun:
        words[-2:] = [words[-2] + words[-1]]
    return words


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    last = max((place for place, one in enumerate(pieces) if isinstance(one, str)), default=0)
    return joined(
        x.rstrip() if n == last and isinstance(x, str) else x for n, x in enumerate(pieces)
    )


def _balanced(shares: list[list[Piece]]) -> list[list[Piece]]:
    """A pair of tags that spans several cues is closed in each, and opened again in the next."""
    if len(shares) == 1:
        return shares
    pieces = list(itertools.chain(*shares))
    pairs, result, start = sorted(paired(pieces).items()), [], 0
    for share in shares:
        end = start + len(share)
        opened = [pieces[first] for first, last in pairs if first < start <= last]
        closed = [pieces[last] for first, last in reversed(pairs) if first < end <= last]
        result.append([*opened, *share, *closed] if share else [])
        start = end
    return result
