"""Unicode classes that the rules share, as parts of `regex` character sets."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
"""Scripts that put no spaces between words."""

SPACED_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
"""A letter or accent of any other script. Needs `regex.VERSION1`."""
