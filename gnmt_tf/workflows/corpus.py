"""The pairs of a corpus, as training would read them."""

import logging
from collections.abc import Iterator

from gnmt_tf.corpus.cleaning import Report, sentence_keys, usable_pairs
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.locations import Locations

log = logging.getLogger(__name__)


def read_corpus(
    corpus: Locations, *, languages: Languages | None = None, without: Locations = ()
) -> Iterator[tuple[str, str]]:
    """Stream the usable pairs, then log what was dropped.

    A pair goes if `without` has either of its sentences, whatever the case and punctuation.
    """
    report, excluded = Report(), sentence_keys(Corpus(without, languages))
    yield from usable_pairs(Corpus(corpus, languages), report, excluded)
    report.require_pairs("the corpus")
    log.info("%s", report)
