"""From corpus files to a data folder's pairs and dev sets."""

import hashlib
import os
import stat
from collections import defaultdict
from typing import Any

import numpy as np

from gnmt_tf.corpus.cleaning import Report, fingerprint, loose_key, pair_of, usable_chunks
from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus, CorpusFile
from gnmt_tf.data.folder import DataFolder, DevSets
from gnmt_tf.data.store import Spool
from gnmt_tf.formats.locations import Locations, listed

HELD_OUT_SOURCES = 1000
SMALLEST_TO_SPLIT = 200
"""Below this many distinct sources, none is held out."""
_HELD_OUT_SHARE = 20
_MAX_DEV_PAIRS = 5000


def signature(corpus: Locations, dev: Locations, languages: Languages | None) -> str | None:
    """Changes when the files or their options do, without their being read. A pipe has none."""
    marks: list[Any] = [languages and list(languages), len(listed(corpus))]
    for one in map(CorpusFile.of, listed(corpus) + listed(dev)):
        if one != CorpusFile(one.location):
            marks.append((one.columns, one.header, one.trust_languages))
        if (location := os.fspath(one)).startswith(("http://", "https://")):
            marks.append(location)
        elif stat.S_ISREG((found := os.stat(location)).st_mode):
            marks.append((os.path.abspath(location), found.st_size, found.st_mtime_ns))
        else:
            return None
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]


def read_pairs(
    folder: DataFolder, corpus: Locations, dev: Locations, languages: Languages | None
) -> list[str]:
    """Write the pairs, the dev sets and their description. Return what the user should know."""
    inputs, report = signature(corpus, dev, languages), Report()
    reader = Corpus(corpus, languages, lenient=True)
    spool = Spool.write(folder.path, usable_chunks(reader, report))
    report.require_pairs("the corpus")
    notes, kept = [str(report)], np.ones(len(spool.keys), bool)
    sets, facts = read_dev(dev, reader.languages, notes, like=reader)
    if sets:
        keys = np.array([loose_key(x) for pairs in sets.values() for x, _ in pairs], np.uint64)
        if shared := int(np.isin(keys, spool.keys[np.isin(spool.keys, keys)]).sum()):
            notes.append(f"{shared} of {len(keys)} dev sources are also in the training text")
    elif len(distinct := np.unique(spool.keys)) >= SMALLEST_TO_SPLIT:
        # All the translations of a source go together, however it is typed.
        kept = spool.keys >= distinct[min(HELD_OUT_SOURCES, len(distinct) // _HELD_OUT_SHARE)]
        sets = {"held out": spool.read(~kept)}
        notes.append(f"held out {len(sets['held out'])} pairs as the dev set")
    else:
        notes.append("too few pairs to hold any out: dev BLEU is measured on the training text")
        sets = {"training text": spool.read(kept)}
    folder.write_dev(_thinned(sets, notes))
    folder.describe(facts | {"corpus": spool.digest, "inputs": inputs, "parts": spool.finish(kept)})
    return notes


def read_dev(
    dev: Locations, languages: Languages | None, notes: list[str], like: Corpus | None = None
) -> tuple[DevSets, dict[str, Any]]:
    """Each corpus among `dev` as a set; and the facts `dev set` and `languages`."""
    report, sets = Report(), defaultdict(list)
    reader = Corpus(dev, languages, lenient=True, like=like)
    for chunk in usable_chunks(reader, report):
        for line in chunk.lines:
            sets[chunk.name].append(pair_of(line))
    if dev:
        report.require_pairs("the dev set")
        notes.append(str(report))
    digest = str(fingerprint(repr([pair for pairs in sets.values() for pair in pairs])))
    return _thinned(sets, notes), {"dev set": digest, "languages": reader.languages}


def _thinned(sets: DevSets, notes: list[str]) -> DevSets:
    if any(len(pairs) > _MAX_DEV_PAIRS for pairs in sets.values()):
        notes.append(f"scoring an even sample of a dev set, at most {_MAX_DEV_PAIRS} pairs")
    return {name: pairs[:: -(-len(pairs) // _MAX_DEV_PAIRS)] for name, pairs in sets.items()}
