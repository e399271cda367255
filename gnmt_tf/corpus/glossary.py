"""A glossary: terms and their fixed translations, in any format that a corpus can have."""

import dataclasses

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus, CorpusFile
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_GLOSSARY_TERMS, MAX_TERM_CHARACTERS
from gnmt_tf.formats.locations import Location


def read_glossary(location: Location, languages: Languages | None) -> dict[str, str]:
    """Refuses what could be read in two ways, since each entry is a promise."""
    glossary: dict[str, str] = {}
    # Terms are too short, and too often names, for their language to be identified.
    file = dataclasses.replace(CorpusFile.of(location), trust_languages=True)
    for origin, row in Corpus(file, languages):
        term, translation = (" ".join(text.split()) for text in (row.source, row.target))
        fault = row.fault
        if not (fault or (term and translation)):
            fault = "a term and its translation are both needed"
        elif max(len(term), len(translation)) > MAX_TERM_CHARACTERS:
            fault = f"longer than {MAX_TERM_CHARACTERS} characters"
        elif glossary.setdefault(term, translation) != translation:
            fault = f"{term!r} already has the translation {glossary[term]!r}"
        elif len(glossary) > MAX_GLOSSARY_TERMS:
            fault = f"more than {MAX_GLOSSARY_TERMS:,} terms"
        if fault:
            raise UserError(f"{origin.name}, line {row.line}: {fault}")
    return glossary
