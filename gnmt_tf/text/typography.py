"""The one spelling of spaces, quotes and accents that a model reads and writes."""

import html
import re
import unicodedata

SPACES = (
    "".join(map(chr, range(0x21)))
    + "\x7f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\u200b\ufeff\xad"
    + "".join(map(chr, range(0x2000, 0x200B)))
)
"""White space and control characters. A run of them inside a sentence reads as one space."""

INVISIBLES = "\xad\u200b\u200e\u200f\u2060\ufeff"
"""After a letter, these read as nothing."""

FOLDS = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    "\u2026": "...",
    "\ufb01": "fi",
    "\ufb02": "fl",
}
"""Characters that read as others."""

_SPACE_RUN = re.compile(f"[{re.escape(SPACES)}]+")
_FOLDED = re.compile(f"[{''.join(FOLDS)}]")
_INVISIBLE = re.compile(rf"(?<=[^\W\d_])[{INVISIBLES}]+")
_ENTITY = re.compile(r"&#?\w+;")


def reads_as_text(char: str) -> bool:
    """Whether an entity for this is decoded. One such as `&lt;` must come back as it is."""
    return len(char) == 1 and (char.isalpha() or char in "'\u2018\u2019" + INVISIBLES)


def clean(text: str) -> str:
    """Compose accents, straighten quotes, and leave single spaces between words only."""
    if "&" in text:
        text = _ENTITY.sub(lambda m: c if reads_as_text(c := html.unescape(m[0])) else m[0], text)
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
        text = _FOLDED.sub(lambda match: FOLDS[match[0]], text)
    if text.isprintable():  # it then has no blank but the space
        return " ".join(text.split())
    return _SPACE_RUN.sub(" ", text).strip(" ")
