"""JSON catalogues: each string that is a value."""

import json
import re

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.formats import MAX_DEPTH, require_within
from gnmt_tf.documents.messages import Message
from gnmt_tf.documents.splicing import Span, Splicer
from gnmt_tf.errors import UserError

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[\[\]{}]', re.DOTALL)


def read(text: str, languages: Languages | None) -> Splicer:
    """What lies under a key that starts with `@` or `$` is metadata, as in ARB, and stays."""
    values, keys = [], [""]
    for token in _TOKEN.finditer(text):
        if token[2]:
            keys[-1] = token[1]
        elif token[1]:
            if not any(key.startswith(('"@', '"$')) for key in keys):
                values.append(token.span())
        elif token[0] in "[{":
            keys.append("")
            require_within(len(keys) - 1, MAX_DEPTH, "levels of nesting")
        elif len(keys) > 1:
            keys.pop()
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise UserError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    document, escaped = Splicer(text), text.isascii() and "\\u" in text
    for span in values:
        _translate(document, span, escaped)
    return document


def _translate(document: Splicer, span: Span, escaped: bool) -> None:
    message = Message(document, [json.loads(document.text[slice(*span)])])

    def write() -> str | None:
        pieces = message.translation()
        return json.dumps(document.spelled(pieces), ensure_ascii=escaped) if pieces else None

    document.replace(span, write)
