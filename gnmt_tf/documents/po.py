"""gettext catalogues and templates: empty translations are filled in, and marked fuzzy."""

import re
from collections.abc import Iterator, Sequence

import polib

from gnmt_tf.corpus.languages import Languages, recognise, same
from gnmt_tf.documents import plural_forms
from gnmt_tf.documents.messages import Message
from gnmt_tf.documents.splicing import Splicer
from gnmt_tf.errors import UserError

_STRINGS = r'(?:\s*+"(?:[^"\\\n]++|\\.)*+")++'
# polib reads the entries but would lay the file out anew, so this finds where each one lies.
_ENTRY = re.compile(
    rf"""(?mx)(?P<comments>(?:^[ \t]*\#.*\n\s*?)*+)
    (?:^[ \t]*(?P<source>(?:msgctxt{_STRINGS}\s*)?msgid{_STRINGS}(?:\s*msgid_plural{_STRINGS})?)\s*
    (?P<target>msgstr(?:\[0\])?{_STRINGS}(?:\s*msgstr\[\d+\]{_STRINGS})*)|.*\n?)"""
)
_OTHER_LINE_ENDS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
_RARE_ESCAPE = re.compile(r"\\[^\\\"ntrvbf]")


def declared_encoding(data: bytes) -> str | None:
    """The header's charset."""
    found = re.search(rb'(?m)^"Content-Type:[^"]*charset=([\w-]+)', data)
    return found[1].decode() if found and found[1] != b"CHARSET" else None


def as_utf8(text: str) -> str:
    """With a header that says so."""
    return re.sub(r'(?m)^("Content-Type:[^"]*charset=)[\w-]+', r"\1UTF-8", text, count=1)


def read(text: str, languages: Languages | None) -> Splicer:
    """A catalogue of another language than the target is refused."""
    catalogue, document = _parsed(text), Splicer(text)
    entries = [entry for entry in catalogue if entry.msgid and not entry.obsolete]
    places = [found for found in _ENTRY.finditer(text) if found["source"]]
    headers = [one for one in places if re.fullmatch(r'msgid(\s*"")+', one["source"])]
    places = [one for one in places if not re.search(r'msgid(\s*"")+(?!\s*")', one["source"])]
    if len(places) != len(entries):
        raise UserError("not a valid PO file: a message lacks its msgstr, or a quote")

    declared = catalogue.metadata.get("Language", "")
    source, target = languages or ("", None)
    if source and target and same(declared, source) and not same(source, target):
        declared = ""  # a template may name the language of its messages
    if target and recognise(declared) and not same(declared, target):
        raise UserError(f"its language is {declared}, but the model translates into {target}")
    empty = [
        (entry, place)
        for entry, place in zip(entries, places, strict=True)
        if not entry.msgstr and not any(entry.msgstr_plural.values())
        if not _RARE_ESCAPE.search(place["source"].replace("\\\\", ""))
    ]
    fields = {}
    if target and not recognise(declared):
        fields["Language"] = target.replace("-", "_")
    if not re.search("charset=(?!CHARSET)", catalogue.metadata.get("Content-Type", "")):
        fields["Content-Type"] = "text/plain; charset=UTF-8"
    forms = catalogue.metadata.get("Plural-Forms", "")
    plurals = any(entry.msgid_plural for entry, _ in empty)
    relabelled = "Language" in fields and catalogue.metadata.get("Language")
    if (plurals or forms) and (relabelled or not plural_forms.is_filled_in(forms)):
        forms = plural_forms.usual(declared or target) or forms
        fields |= {"Plural-Forms": forms} if forms else {}
    counts = plural_forms.examples(forms) if plurals else []
    if empty and fields:
        _set_header(document, headers[0] if headers else None, fields)
    for entry, place in empty:
        _fill(document, entry, place, counts)
    return document


def _parsed(text: str) -> polib.POFile:
    # polib takes a single line for a file's name, and ends lines at more characters than gettext.
    try:
        return polib.pofile(_OTHER_LINE_ENDS.sub(" ", text) + "\n\n", encoding="utf-8")
    except (OSError, ValueError, LookupError) as error:
        line = "".join(f"line {n}: " for n in re.findall(r"\(line (\d+)\)", str(error))[:1])
        raise UserError(f"{line}not a valid PO file") from None


def _fill(
    document: Splicer, entry: polib.POEntry, place: re.Match[str], counts: Sequence[int]
) -> None:
    sources = {}
    if not entry.msgid_plural:
        sources["msgstr"] = entry.msgid, Message(document, [entry.msgid])
    for form, count in enumerate(counts if entry.msgid_plural else ()):
        # Of several forms, that for 1 may serve 21 too, so "One file" will not do for it.
        numbered = all(entry.msgid.count(x) == entry.msgid_plural.count(x) for x in "%{")
        singular = count == 1 and (numbered or len(counts) == 2)
        source = entry.msgid if singular else entry.msgid_plural
        sources[f"msgstr[{form}]"] = source, Message(document, [source], count=count)

    def lines() -> Iterator[str]:
        for keyword, (source, message) in sources.items():
            pieces = message.translation()
            parts = re.findall(r".*\n|.+", document.spelled(pieces) if pieces else source)
            quoted = [f'"{polib.escape(part)}"' for part in [""] * (len(parts) > 1) + parts]
            yield f"{keyword} {document.newline.join(quoted)}"

    document.replace(place.span("target"), lambda: document.newline.join(lines()))
    if not entry.fuzzy:
        # Flags go after comments and any obsolete entries, but before a previous msgid.
        start, end = place.span("comments")
        start += found.end() if (found := re.match(r"(?s).*#~[^\n]*\n", place["comments"])) else 0
        found = re.compile(r"(?m)^[ \t]*#(?:,|(?=\|))").search(document.text, start, end)
        if found and found[0].endswith(","):
            document.put((found.end(), found.end()), " fuzzy,")
        else:
            at = found.start() if found else end
            document.put((at, at), f"#, fuzzy{document.newline}")


def _set_header(document: Splicer, header: re.Match[str] | None, fields: dict[str, str]) -> None:
    newline, added = document.newline, ""
    start, end = header.span("target") if header else (0, 0)
    for name, value in fields.items():
        line = f'"{name}: {value}\\n"'
        if old := re.compile(rf'"{name}:(?s:.*?)\\n"').search(document.text, start, end):
            document.put(old.span(), line)
        else:
            added += newline + line
    if not header:
        added = f'msgid ""{newline}msgstr ""{added}{newline}{newline}'
    document.put((end, end), added)
