"""Model-written sentences in three languages, and corpus files made of them."""

from gnmt_tf.corpus.cleaning import Report, usable_pairs
from gnmt_tf.corpus.reader import Corpus, CorpusFile

ENGLISH = [
    "The library closes early on Fridays.",
    "We should have brought an umbrella.",
    "Her brother works at the harbour.",
    "Nobody knows where the keys went.",
]
FRENCH = [
    "La bibliothèque ferme tôt le vendredi.",
    "Nous aurions dû apporter un parapluie.",
    "Son frère travaille au port.",
    "Personne ne sait où sont passées les clés.",
]
GERMAN = [
    "Die Bibliothek schließt freitags früh.",
    "Wir hätten einen Schirm mitnehmen sollen.",
    "Ihr Bruder arbeitet am Hafen.",
    "Niemand weiß, wo die Schlüssel geblieben sind.",
]
PAIRS = list(zip(ENGLISH, FRENCH, strict=True))
REVERSED = list(zip(FRENCH, ENGLISH, strict=True))
EN_FR, FR_EN = ("en", "fr"), ("fr", "en")


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(paths, langs=None, **options):
    """The usable pairs of one file or a list of them, and the report."""
    files = [CorpusFile(x, **options) for x in (paths if isinstance(paths, list) else [paths])]
    return list(usable_pairs(Corpus(files, langs), report := Report())), report
