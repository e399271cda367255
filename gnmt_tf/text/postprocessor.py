"""The network's ids back to bytes, with every protected span in place exactly once."""

from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from gnmt_tf.ops.arrays import Slices, count, following, ones, pool_of, previous, repeat, splice
from gnmt_tf.ops.shapes import shape_of
from gnmt_tf.text import span_placement
from gnmt_tf.text.parts import is_placeholder
from gnmt_tf.text.preprocessor import Preprocessed
from gnmt_tf.text.span_placement import are
from gnmt_tf.text.tokens import NUMBERS, OPENING, Token
from gnmt_tf.text.truecasing import Style
from gnmt_tf.vocab import placeholders
from gnmt_tf.vocab.placeholders import MOST_ERASED, SHORTEST_STEM, SLOTS, Kind
from gnmt_tf.vocab.vocabulary import FIRST_BYTE, Vocabulary

LABEL = 512
"""A byte's label is a multiple of this."""

_FIRST_ID = FIRST_BYTE + placeholders.FIRST
_CLOSING = regex.compile(r"[\s\p{Sentence_Terminal}\p{Pf}\"]*")
_TERM_END = 4 * (MOST_ERASED + SHORTEST_STEM)
"""The bytes that hold all the letters that may be erased, and those that must stay."""


class Drafts(NamedTuple):
    """Translations of parts, one for each row of these tensors."""

    ids: tf.Tensor
    """[drafts, time]"""
    source: tf.Tensor
    """[drafts, source]: what the network read."""
    first_spans: tf.Tensor
    styles: tf.Tensor
    spaced: tf.Tensor
    """The space in front of its first word is wanted."""
    labels: tuple[tf.Tensor, tf.Tensor] | None = None
    """Shaped as `ids` and `source`. Each byte written has its piece's or its span's added to it."""
    copies: Slices | None = None
    """Shaped as `ids`: the source word to write in their place, if its length is not 0."""


class Postprocessor:
    """Detokenises drafts: gives their bytes, one after another, and the length of each."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        texts = [piece.decode(errors="ignore") for piece in vocabulary.pieces]
        texts = [text if text >= " " else "" for text in texts]
        self._size = len(texts)
        pool, self._pieces = pool_of(t.encode() for t in [*texts, *map(str.upper, texts)])
        self._pool = tf.constant(pool, tf.uint8)
        self._starts_word = np.array([text[:1] == " " for text in texts], np.int32)
        self._closing = np.array([bool(_CLOSING.fullmatch(text)) for text in texts])
        self._digits = np.array([text.isdecimal() for text in texts])
        self._numeric = self._digits | np.isin(texts, ["", ",", "."])

    def __call__(self, drafts: Drafts, read: Preprocessed) -> tuple[tf.Tensor, tf.Tensor]:
        ids, all_caps = drafts.ids, tf.equal(drafts.styles, Style.ALL_CAPS)
        starts, lengths = self._pieces.take(ids + tf.where(all_caps, self._size, 0)[:, None])
        pool, spaces = self._pool, tf.gather(self._starts_word, ids)
        if drafts.copies:
            copied = drafts.copies.lengths > 0
            pool = tf.concat([pool, tf.cast(read.pool, tf.uint8)], axis=0)
            starts = tf.where(copied, len(self._pool) + drafts.copies.starts + 1 - spaces, starts)
            lengths = tf.where(copied, drafts.copies.lengths - 1 + spaces, lengths)
        content = (ids >= _FIRST_ID) & (ids < _FIRST_ID + Kind.MARK * SLOTS)
        front = tf.equal(tf.cumsum(lengths + ones(content), axis=1, exclusive=True), 0)
        trimmed = tf.where(front & ~drafts.spaced[:, None], spaces, 0)
        pieces = Slices(starts + trimmed, lengths - trimmed)

        def written(pieces: Slices) -> tf.Tensor:
            text = tf.cast(splice(pool, pieces), tf.int32)
            return text + repeat(drafts.labels[0], pieces.lengths) if drafts.labels else text

        def with_spans() -> tuple[tf.Tensor, tf.Tensor]:
            own = _own_spans(drafts, read)
            kept = Slices(pieces.starts, tf.where(self._joins_number(ids, own), 0, pieces.lengths))
            return self._restore(drafts, read, own, written(kept), kept.lengths)

        def without() -> tuple[tf.Tensor, tf.Tensor]:
            return written(pieces), tf.reduce_sum(pieces.lengths, axis=1)

        return tf.cond(tf.size(read.spans.kinds) > 1, with_spans, without)

    def _joins_number(self, ids: tf.Tensor, own: "_OwnSpans") -> tf.Tensor:
        """Digits that the network wrote against a number, which would change its value."""
        runs = count(~tf.gather(self._numeric, ids))
        numeric = are(own.kinds, *NUMBERS) & ~own.dropped
        after = tf.where(numeric, tf.gather(runs, own.times, batch_dims=1), -1)
        joined = tf.reduce_max(ones(tf.equal(tf.expand_dims(runs, 2), after[:, None])), axis=2)
        return tf.gather(self._digits, ids) & (joined > 0)

    def _restore(
        self,
        drafts: Drafts,
        read: Preprocessed,
        own: "_OwnSpans",
        text: tf.Tensor,
        lengths: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Put the spans into `text`, whose pieces have these `lengths`.

        A span goes where its placeholder first appears. One that the network dropped goes in front
        of the closing punctuation, unless it is a tag that opened the source.
        """
        ids, steps = drafts.ids, shape_of(drafts.ids)[1]
        content = ~tf.gather(self._closing, ids) | is_placeholder(ids)
        end = tf.reduce_max(tf.where(content, tf.range(steps) + 1, 0), axis=1, keepdims=True)
        opened = are(own.kinds, *OPENING) & own.leading
        times = tf.where(own.dropped, tf.where(opened, 0, end), own.times + 1)
        times = tf.where(own.real, times, steps)
        depths = tf.where(own.real, tf.gather(read.spans.depths, own.numbers), 0)
        keys = (2 * times + ones(own.dropped)) * SLOTS + tf.range(SLOTS)
        keys, slots = tf.math.top_k(-span_placement.ordered(keys, own.kinds, depths), SLOTS)

        def in_order(x: tf.Tensor) -> tf.Tensor:
            return tf.gather(x, slots, batch_dims=1)

        ends = tf.pad(tf.cumsum(lengths, axis=1), [[0, 0], [1, 0]])
        sizes = tf.reduce_sum(lengths, axis=1, keepdims=True)
        offsets = tf.gather(ends, -keys // (2 * SLOTS), batch_dims=1)
        bases = tf.cumsum(sizes, exclusive=True)
        near = offsets[:, :, None] + [-2, -1, 0]
        near = tf.where((near >= 0) & (near < sizes[:, :, None]), near + bases[:, :, None] + 1, 0)
        around = tf.gather(tf.concat([[0], text], axis=0), near) % LABEL
        spans = Slices(*map(in_order, _spelled(drafts, read, own)))
        around = tf.concat([around, tf.gather(read.pool, spans.starts)[:, :, None]], axis=2)
        kinds, dropped = in_order(own.kinds), -keys // SLOTS % 2 > 0
        placed = span_placement.spaced_out(
            slots, offsets, kinds, dropped & in_order(own.real), around
        )

        styles = drafts.styles[:, None]
        first = (placed.offsets <= ones(drafts.spaced)[:, None]) & (styles > Style.FRAGMENT)
        capitals = tf.where(tf.equal(styles, Style.ALL_CAPS), spans.lengths, ones(first))
        spelled = _raised(read.pool, spans, tf.where(are(kinds, Token.TERM), capitals, 0))
        if drafts.labels:
            spelled += repeat(in_order(own.by_slot(drafts.labels[1])), spans.lengths)

        # In front of each span go the text before it and any space. The rest of the text is last.
        cuts = tf.concat([tf.zeros_like(sizes), placed.offsets, sizes], axis=1)
        places = tf.cumsum(tf.reshape(spans.lengths, [-1]), exclusive=True)
        places = tf.reshape(places, tf.shape(spans.lengths)) + tf.size(text) + 1

        def interleaved(texts: tf.Tensor, spaces: tf.Tensor, spans: tf.Tensor) -> tf.Tensor:
            rest = [tf.pad(x, [[0, 0], [0, 1]]) for x in (spaces, spans)]
            return tf.stack([texts, *rest], axis=2)

        slices = Slices(
            interleaved(cuts[:, :-1] + bases, tf.zeros_like(places) + tf.size(text), places),
            interleaved(cuts[:, 1:] - cuts[:, :-1], ones(placed.spaced), spans.lengths),
        )
        whole = splice(tf.concat([text, [ord(" ")], spelled], axis=0), slices)
        return whole, tf.reduce_sum(slices.lengths, axis=[1, 2])


class _OwnSpans(NamedTuple):
    """Each draft's spans, [drafts, SLOTS]. A slot without one is of the kind `ROW_END`."""

    in_slot: tf.Tensor
    """[drafts, SLOTS, source]: where its placeholder is in the source."""
    real: tf.Tensor
    numbers: tf.Tensor
    """Its place in `Preprocessed.spans`."""
    kinds: tf.Tensor
    leading: tf.Tensor
    """Only placeholders are in front of it in the source."""
    times: tf.Tensor
    """Where the network first wrote its placeholder, or 0 if it is `dropped`."""
    dropped: tf.Tensor

    def by_slot(self, values: tf.Tensor) -> tf.Tensor:
        """Of values for the source's pieces, that of each span's placeholder."""
        return tf.reduce_max(tf.where(self.in_slot, tf.expand_dims(values, 1), 0), axis=2)


def _own_spans(drafts: Drafts, read: Preprocessed) -> _OwnSpans:
    ids, slots, steps = drafts.ids, tf.range(SLOTS), shape_of(drafts.ids)[1]
    held = is_placeholder(drafts.source)
    in_slot = tf.equal(tf.expand_dims(tf.where(held, count(held) - 1, -1), 1), slots[:, None])
    places = tf.reduce_max(tf.where(in_slot, tf.range(tf.shape(held)[1]), -1), axis=2)
    real = places >= 0
    numbers = tf.where(real, drafts.first_spans[:, None] + slots, 0)
    kinds = tf.where(real, tf.gather(read.spans.kinds, numbers), int(Token.ROW_END))
    written = tf.where(is_placeholder(ids), (ids - _FIRST_ID) % SLOTS, -1)
    used = tf.equal(tf.expand_dims(written, 1), slots[:, None])
    times = tf.reduce_min(tf.where(used, tf.range(steps), steps), axis=2)
    dropped = tf.equal(times, steps) | ~real
    leading = tf.equal(places, slots)
    return _OwnSpans(in_slot, real, numbers, kinds, leading, tf.where(dropped, 0, times), dropped)


def _spelled(drafts: Drafts, read: Preprocessed, own: _OwnSpans) -> Slices:
    """The network keeps a number as it was by writing a name's placeholder, and may cut a term."""
    ids = tf.pad(drafts.ids, [[0, 0], [0, 2]])
    chosen, *after = (tf.gather(ids, own.times + n, batch_dims=1) for n in range(3))
    as_name = tf.equal((chosen - _FIRST_ID) // SLOTS, Kind.NAME) & ~own.dropped
    both = zip(*(x.take(own.numbers) for x in read.spans[:2]), strict=True)
    starts, lengths = (tf.where(as_name, *forms) for forms in both)

    once, twice = (tf.equal(x, FIRST_BYTE + placeholders.ERASE) for x in after)
    erased = ones(are(own.kinds, Token.TERM) & ~own.dropped & once) * (1 + ones(twice))
    back = tf.range(_TERM_END)
    ending = tf.maximum((starts + lengths)[:, :, None] - 1 - back, 0)
    leads = tf.not_equal(tf.gather(read.pool, ending) // 64, 2) & (back < lengths[:, :, None])
    erased *= ones(tf.reduce_sum(ones(leads), axis=2) - erased >= SHORTEST_STEM)
    cut = tf.reduce_sum(ones(count(leads, exclusive=True) < erased[:, :, None]), axis=2)
    return Slices(starts, tf.where(own.real, lengths - cut, 0))


def _raised(pool: tf.Tensor, slices: Slices, sizes: tf.Tensor) -> tf.Tensor:
    """The slices' bytes, with capitals for the letters that start in the first `sizes` of each."""
    text = splice(pool, slices)
    starts = tf.cumsum(tf.reshape(slices.lengths, [-1]), exclusive=True)
    limits = repeat(starts + tf.reshape(sizes, [-1]), slices.lengths)
    # A spare byte keeps these arrays from being empty.
    text, limits = (tf.concat([x, [0]], axis=0) for x in (text, limits))
    wanted, lead = tf.range(tf.size(text)) < limits, tf.equal(text // 32, 6)
    points = tf.where(lead, text % 32 * 64 + following(text, 0) % 64, tf.minimum(text, 127))
    capitals = tf.gather(_CAPITALS, points)
    first = tf.where(lead, 0xC0 + capitals // 64, capitals)
    text = tf.where(wanted & (lead | (text < 127)), first, text)
    return tf.where(previous(wanted & lead, False), 0x80 + previous(capitals, 0) % 64, text)[:-1]


def _capital(point: int) -> int:
    upper = chr(point).upper()
    return (
        ord(upper)
        if len(upper.encode()) == len(chr(point).encode()) == len(upper) + (point > 127)
        else point
    )


_CAPITALS = np.array(list(map(_capital, range(0x800))), np.int32)
"""For the characters of one or two bytes, which Latin, Greek, Cyrillic and Armenian letters are."""
