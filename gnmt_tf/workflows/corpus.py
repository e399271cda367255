"""The pairs of a corpus, as training would read them."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Iterator

from gnmt_tf.corpus.cleaning import Report, loose_key, usable_pairs
from gnmt_tf.corpus.files import fetch
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus, CorpusFile, is_plain, naming_damage
from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location, Locations, listed

log = logging.getLogger(__name__)


def read_corpus(
    corpus: Locations, *, languages: Languages | None = None, without: Locations = ()
) -> Iterator[tuple[str, str]]:
    """Stream the usable pairs, then log what was dropped.

    A pair goes if `without` has either of its sentences, whatever the case and punctuation.
    """
    report, excluded = Report(), excluded_keys(without, languages)
    yield from usable_pairs(Corpus(corpus, languages, lenient=True), report, excluded)
    report.require_pairs("the corpus")
    log.info("%s", report)


def excluded_keys(without: Locations, languages: Languages | None) -> set[int]:
    """The `loose_key` of each sentence in these corpora and text files."""
    return {loose_key(text) for one in listed(without) for text in _sentences(one, languages)}


def _sentences(location: Location, languages: Languages | None) -> list[str]:
    """Both sides of a corpus in any languages, or the lines and cells of a plain text file."""
    with contextlib.ExitStack() as stack:
        fetched = fetch(location, stack)
        if is_plain(file := fetched.open()):
            with naming_damage(file.name):
                return [x for line in file.lines() for x in {line, *re.split(r"\t|\|\|\|", line)}]
        either_way = dataclasses.replace(CorpusFile.of(location), trust_languages=True)
        try:
            rows = list(Corpus(either_way, languages, fetched=fetched))
        except UserError:  # it may share only one language with the corpus
            rows = list(Corpus(either_way, fetched=fetched))
    return [side for _, row in rows for side in (row.source, row.target)]
