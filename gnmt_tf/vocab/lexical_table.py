"""Which target pieces go with each source piece, as in Marian's and Sockeye's lexical tables."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

ALWAYS_SHORTLISTED = 190
"""Every shortlist holds this many of the commonest pieces, so the table need not suggest them."""


class LexicalTable(NamedTuple):
    """Which target pieces a source calls for. Shortlists are made from these."""

    common: np.ndarray
    """The pieces that translations need most often, commonest first."""
    table: np.ndarray
    """For each source piece, the other pieces that it suggests, likeliest first."""
    weights: np.ndarray
    """For each of those, a byte: 254 times the root of the chance that it adds."""

    @classmethod
    def from_stored(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Format 1 stored no weights: a suggestion's rank then stands for its weight."""
        common, table = arrays["common"], arrays["table"]
        by_rank = (254 / np.sqrt(1 + np.arange(table.shape[-1]))).astype(np.uint8)
        return cls(common, table, arrays.get("weights", by_rank * (table > 0)))
