"""Learns the shortlist's tables from which pieces occur together."""

import numpy as np
import scipy.sparse

from gnmt_tf.text.codec import Partners
from gnmt_tf.text.vocabulary import PAD
from gnmt_tf.training.dataset import Dataset

_COMMON = 200
_PARTNERS = 64
_SAMPLE_PAIRS = 300_000
_CHUNK_PAIRS = 20_000


def learn_partners(dataset: Dataset, size: int) -> Partners:
    """The commonest target pieces and, of the rest, those most seen with each source piece."""
    pairs = np.arange(len(dataset))[:: -(-len(dataset) // _SAMPLE_PAIRS)]
    together, counts = scipy.sparse.csr_array((size, size), dtype=np.float32), np.zeros(size)
    for start in range(0, len(pairs), _CHUNK_PAIRS):
        sources, targets = (
            _holds(ids, size) for ids in dataset.batch(pairs[start:][:_CHUNK_PAIRS])
        )
        together += sources.T @ targets
        counts += targets.sum(axis=0)
    common = np.argsort(-counts, kind="stable")[: min(_COMMON, np.count_nonzero(counts))]
    # A frequent piece meets everything by chance, so its counts weigh less.
    weights = (counts + 1) ** -0.25
    weights[common] = 0
    table = np.full((size, _PARTNERS), PAD, np.uint16)
    for piece in range(size):
        row = slice(*together.indptr[piece : piece + 2])
        ids = together.indices[row]
        scores = together.data[row] * weights[ids]
        best = np.argsort(-scores, kind="stable")[: min(_PARTNERS, np.count_nonzero(scores))]
        table[piece, : len(best)] = ids[best]
    return Partners(common.astype(np.uint16), table)


def _holds(ids: np.ndarray, size: int) -> scipy.sparse.csr_array:
    """1 where a sentence holds a piece."""
    rows, columns = np.nonzero(ids)
    counted = (np.ones(len(rows), np.float32), (rows, ids[rows, columns]))
    return scipy.sparse.csr_array(counted, (len(ids), size)).minimum(1)
