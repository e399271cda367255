"""What a model accepts, and the status of a row that it could not translate."""

import enum

MAX_BEAM = 32
"""The widest beam, and so the longest n-best list."""

MAX_PENALTY = 5.0
"""The largest alpha or beta that a request may ask for."""

MAX_ROW_BYTES = 100 * 1024
"""The longest text, in UTF-8, that one row or line may hold."""

MAX_REQUEST_ROWS = 10_000
MAX_REQUEST_BYTES = 4 * 1024 * 1024
"""The most that `gnmt-tf serve` takes in one request."""

MAX_IDS = 257
"""The most wordpieces that a network takes as one sentence, with the end mark."""

MAX_VOCABULARY = 1 << 18
"""Ids are below this."""

LITE_INPUT_BYTES = 4096
"""The size of the .tflite's input buffer. Callers loop over longer text."""

LITE_OUTPUT_BYTES = 8 * LITE_INPUT_BYTES
"""The size of the .tflite's output buffer."""

MAX_SPAN_CHARACTERS = 2048
"""The longest URL, tag or marked span that is recognised whole."""

NARROW_UNITS = 512
"""Up to this width, a network's ops are too small to gain from being split among threads."""

MAX_GLOSSARY_TERMS = 20_000
MAX_TERM_CHARACTERS = 200


class Status(enum.IntEnum):
    """The `status` output of both exports."""

    OK = 0
    TOO_LONG = 1
    """The text is past the limit. The translation is empty."""
    CUT_SHORT = 2
    """The model had not ended a sentence at its length limit. The translation is what it had."""
    INVALID_UTF8 = 3
    """The bytes are not UTF-8. The translation is empty."""

    def __str__(self) -> str:
        return self.name.lower()
