"""Where each protected span goes in a translation, whatever the network wrote.

Tensors are [drafts, SLOTS], with a column for each of a part's spans in the source's order.
"""

from typing import NamedTuple

import tensorflow as tf

from gnmt_tf.ops.arrays import among, ones
from gnmt_tf.text.tokens import CLOSING, NUMBERS, OPENING, PLACEHOLDER_KINDS, Token
from gnmt_tf.vocab.placeholders import SLOTS, Kind

_MARKS = [token for token, kind in PLACEHOLDER_KINDS.items() if kind == Kind.MARK]
_SPACE = ord(" ")


class Placed(NamedTuple):
    """Spans in the order of the translation."""

    slots: tf.Tensor
    offsets: tf.Tensor
    """In the bytes of the translation without its spans."""
    spaced: tf.Tensor
    """It needs a space in front."""


def are(kinds: tf.Tensor, *wanted: Token) -> tf.Tensor:
    """Whether each span is of one of these kinds."""
    return among(kinds, wanted, len(Token))


def ordered(places: tf.Tensor, kinds: tf.Tensor, depths: tf.Tensor) -> tf.Tensor:
    """Distinct `places`, exchanged so that fields keep their order and tags stay well nested.

    Pairs of tags may pass each other. If the network did anything else to them, all marks take
    their places in the source's order.
    """
    slots = tf.range(SLOTS)
    later = (slots[:, None] < slots[None])[None]
    after = tf.cumsum(depths, axis=1)
    closes = later & (after[:, None] <= (after - depths)[:, :, None]) & (depths > 0)[:, :, None]
    closes &= tf.equal(tf.cumsum(ones(closes), axis=2), 1)
    closes &= tf.equal(depths[:, None], -depths[:, :, None])
    closes &= tf.equal(after[:, None], (after - depths)[:, :, None])
    distances = ones(closes) * (slots[None] - slots[:, None])
    partners = slots + tf.reduce_sum(distances, axis=2) - tf.reduce_sum(distances, axis=1)

    marks, single = are(kinds, *_MARKS), tf.equal(partners, slots)
    ahead = places[:, :, None] < places[:, None]
    swapped = tf.not_equal(ones(ahead), ones(later))
    with_partner = tf.gather(places, partners, batch_dims=1)
    swapped_with_partner = tf.not_equal(
        ones(places[:, :, None] < with_partner[:, None]), ones(slots[:, None] < partners[:, None])
    )
    wrong = tf.not_equal(ones(swapped), ones(swapped_with_partner))
    wrong |= swapped & single[:, None] & single[:, :, None]
    tangled = tf.reduce_max(ones(wrong & marks[:, None] & marks[:, :, None]), axis=[1, 2]) > 0

    groups = tf.where(marks & tangled[:, None], -1, tf.where(are(kinds, Token.FIELD), -2, slots))
    kin = tf.equal(groups[:, :, None], groups[:, None])
    by_place, by_source = (tf.reduce_sum(ones(kin & x), axis=1) for x in (ahead, later))
    chosen = kin & tf.equal(by_source[:, :, None], by_place[:, None])
    return tf.reduce_max(tf.where(chosen, places[:, None], 0), axis=2)


def spaced_out(
    slots: tf.Tensor, offsets: tf.Tensor, kinds: tf.Tensor, dropped: tf.Tensor, around: tf.Tensor
) -> Placed:
    """Move tags past a space to touch their words, and keep numbers from running into others.

    All are in the translation's order. `around` is [drafts, SLOTS, 4]: the two bytes before each
    offset and the one after it, or 0 past an edge; and the span's own first byte.
    """
    order = tf.range(SLOTS)
    earlier, together = (order[None] < order[:, None])[None], offsets[:, :, None] - offsets[:, None]
    opening, closing = are(kinds, *OPENING), are(kinds, *CLOSING)
    content, numeric = ~are(kinds, *_MARKS, Token.ROW_END), are(kinds, *NUMBERS)
    second_last, last, after, first = tf.unstack(around, 4, axis=2)

    def any_of(those: tf.Tensor, where: tf.Tensor, back: int = 0) -> tf.Tensor:
        return tf.reduce_max(ones(those[:, None] & where & tf.equal(together, back)), axis=2) > 0

    later = (order[None] > order[:, None])[None]
    pushed = (
        tf.equal(after, _SPACE) & tf.not_equal(last, _SPACE) & (opening | any_of(opening, earlier))
    )
    pushed &= ~content & ~any_of(content, later)
    pulled = (
        tf.equal(last, _SPACE) & tf.not_equal(after, _SPACE) & (closing | any_of(closing, later))
    )
    pulled &= ~content & ~any_of(content, earlier) & ~any_of(pushed, earlier, 1)
    pulled &= ~any_of(pushed, earlier)

    def digit(byte: tf.Tensor) -> tf.Tensor:
        return (byte >= ord("0")) & (byte <= ord("9"))

    joining = tf.equal(last, ord(",")) | tf.equal(last, ord("."))
    after_number = digit(second_last) | any_of(numeric, earlier, 1)
    signed = tf.equal(last, ord("-")) & (second_last <= _SPACE) & ~any_of(content, earlier, 1)
    # After a letter, a number's own sign would read as a hyphen.
    hyphenated = ~digit(first) & tf.not_equal(first, ord("#")) & (last > ord("("))
    fused = digit(last) | any_of(content, earlier) | joining & after_number | signed | hyphenated
    adrift = dropped & ~opening & ~closing & ((last > _SPACE) | any_of(content, earlier))
    return Placed(slots, offsets + ones(pushed) - ones(pulled), numeric & fused | adrift)
