"""The source's words, ready to be written in place of unknown ones."""

import tensorflow as tf

from gnmt_tf.text.arrays import Slices, splice
from gnmt_tf.text.reader import Reading
from gnmt_tf.text.segmenter import Segments


def with_copies(reading: Reading, segments: Segments) -> tuple[Reading, Slices]:
    """Add each piece's own text, behind one space, to `verbatim`, and say where each lies."""
    clean, starts = reading.clean, tf.cumsum(segments.sizes, exclusive=True)
    spaced = tf.cast(tf.equal(tf.gather(clean, starts), ord(" ")), tf.int32)
    ones, sizes = tf.ones_like(starts), segments.sizes - spaced
    parts = Slices(
        tf.stack([ones * tf.size(clean), starts + spaced], 1), tf.stack([ones, sizes], 1)
    )
    copies = splice(tf.concat([clean, [ord(" ")]], axis=0), parts)
    places = Slices(tf.size(reading.verbatim) + tf.cumsum(sizes + 1, exclusive=True), sizes + 1)
    return reading._replace(verbatim=tf.concat([reading.verbatim, copies], axis=0)), places
