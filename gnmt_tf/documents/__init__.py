"""Files in, the same files translated out.

Each format's module finds the file's segments, and writes their translations back in place.
`segments.py` is the one path between a segment and the translator.
"""

from gnmt_tf.documents.document import translate_document
from gnmt_tf.documents.formats import Format, format_of

__all__ = ["Format", "format_of", "translate_document"]
