"""Plain text: each line is a segment."""

import re

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.splicing import Splicer


def read(text: str, languages: Languages | None) -> Splicer:
    """Line ends stay as they are."""
    document = Splicer(text)
    for line in re.finditer(r"[^\r\n]+", text):
        document.translate(line.span(), [line[0]], document.spelled)
    return document
