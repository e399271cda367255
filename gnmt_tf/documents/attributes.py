"""Where the attributes of an HTML or XML start tag lie."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from gnmt_tf.documents.splicing import Span

_NAME = re.compile(r"<[^\s/>]+")
_ATTRIBUTE = re.compile(r"""[\s/]*([^\s/>][^\s/>=]*)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")


class Attribute(NamedTuple):
    """An attribute as it is written."""

    name: str
    span: Span
    """Of its value, with any quotes."""
    quote: str

    def spelled(self, value: str) -> str:
        """Another value, to write in its place."""
        quote = self.quote or '"'
        escaped = html.escape(value, quote=False).replace(quote, html.escape(quote))
        return quote + escaped + quote


def attributes(text: str, start: int) -> Iterator[Attribute]:
    """Of the tag that begins at `start`."""
    found = _NAME.match(text, start)
    while found and (found := _ATTRIBUTE.match(text, found.end())):
        if found[2] is not None:
            quote = found[2][0] if found[2].startswith(("'", '"')) else ""
            yield Attribute(found[1], found.span(2), quote)


def setting(text: str, tag: Span, name: str, value: str) -> tuple[Span, str]:
    """What to replace, and with what, to give a start tag this attribute."""
    end = tag[0] + len(text[slice(*tag)].removesuffix(">").removesuffix("/").rstrip())
    for attribute in attributes(text, tag[0]):
        if attribute.name.lower() == name.lower():
            return attribute.span, attribute.spelled(value)
    return (end, end), f' {name}="{html.escape(value)}"'
