"""Batches padded to a few fixed shapes, since XLA compiles a step anew for each."""

import numpy as np

from gnmt_tf.text.vocabulary import EOS, PAD

_WIDTHS = (4, 8, 16, 32, 64, 128, 256)


def to_bucket(
    source: np.ndarray, target: np.ndarray, batch_tokens: int, max_pieces: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pad one of `Dataset.plan`'s batches. The plan is the same as without buckets.

    A target has one of a few widths, which decides the number of rows. A source has the same
    width, or twice that.
    """
    widths = np.array([0, *(width for width in _WIDTHS if width <= max_pieces), max_pieces + 1])
    bucket = np.searchsorted(widths, max(target.shape[1], source.shape[1] / 2))
    width, rows = widths[bucket], max(batch_tokens // max(widths[bucket - 1], 2), 1)
    source_width = width if source.shape[1] <= width else min(2 * width, widths[-1])

    def padded(ids: np.ndarray, columns: int) -> np.ndarray:
        return np.pad(ids, [(0, rows - len(ids)), (0, columns - ids.shape[1])], constant_values=PAD)

    sources = padded(source, source_width)
    sources[len(source) :, 0] = EOS  # attention needs something to look at
    return sources, padded(target, width)
