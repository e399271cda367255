"""The one spelling of spaces, quotes and accents that a model reads and writes."""

import re
import unicodedata

SPACES = (
    "".join(map(chr, range(0x21)))
    + "\x7f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\u200b\ufeff"
    + "".join(map(chr, range(0x2000, 0x200B)))
)
"""White space and control characters. A run of them inside a sentence reads as one space."""

FOLDS = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    "\u2026": "...",
    "\xad": "",
    "\ufb01": "fi",
    "\ufb02": "fl",
}
"""Characters that read as others."""

_SPACE_RUN = re.compile(f"[{re.escape(SPACES)}]+")
_FOLDED = re.compile(f"[{''.join(FOLDS)}]")


def clean(text: str) -> str:
    """Compose accents, straighten quotes, and leave single spaces between words only."""
    folded = _FOLDED.sub(lambda match: FOLDS[match[0]], unicodedata.normalize("NFC", text))
    return _SPACE_RUN.sub(" ", folded).strip(" ")
