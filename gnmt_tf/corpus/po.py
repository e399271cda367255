"""gettext's PO catalogues."""

import gettext
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polib

from gnmt_tf.corpus.files import File
from gnmt_tf.corpus.languages import choose, completed, same
from gnmt_tf.corpus.source import Request, Row, Source
from gnmt_tf.errors import UserError

MAX_BYTES = 64 << 20
"""A catalogue is read whole."""


def read_po(file: File, request: Request) -> Source:
    """A message with plural forms gives a row for its singular and one for its plural."""
    catalogue, passed_over = _parse(file), Counter[str]()
    singular, plural = _forms(catalogue.metadata.get("Plural-Forms", ""))

    def rows() -> Iterator[Row]:
        for entry in catalogue:
            line, fault = entry.linenum or 1, "marked as unfinished" if entry.fuzzy else None
            if entry.obsolete:
                passed_over["obsolete"] += 1
            elif entry.msgid_plural:
                forms = entry.msgstr_plural
                yield Row(line, entry.msgid, forms.get(singular, ""), fault)
                yield Row(line, entry.msgid_plural, forms.get(plural, ""), fault)
                passed_over["other plural form"] += len(forms.keys() - {singular, plural})
            else:
                yield Row(line, entry.msgid, entry.msgstr, fault)

    source = Source(file.name, "gettext PO", None, rows(), passed_over)
    # `sr@latin` and `fr_FR.UTF-8` are locales' names.
    if not (target := re.split("[@.]", catalogue.metadata.get("Language", ""))[0]):
        return source
    declared = catalogue.metadata.get("X-Source-Language", "")
    declared = "" if declared == "C" else declared
    # Few catalogues name their source language, which is English by custom.
    labels = completed((declared, target), request.languages)[0] or "en", target
    if same(*labels) and not request.languages:
        return source
    source = source._replace(languages=labels)
    wanted = choose(labels, request.languages, f"{file.name}, line 1")
    return source if wanted == labels else source.turned()


def _parse(file: File) -> Any:
    content = file.stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{file.name} has over {MAX_BYTES >> 20} MB: split the catalogue")
    # Only from a file does polib follow the header's charset, and split lines on line ends alone.
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "catalogue.po")).write_bytes(content)
        try:
            return polib.pofile(str(path))
        except UnicodeError:
            raise UserError(
                f"{file.name} is not in the charset that its header gives; save it as UTF-8"
            ) from None
        except OSError as error:
            line = re.search(r"\(line (\d+)\)", str(error))
            where = f"{file.name}, line {line[1]}" if line else file.name
            raise UserError(f"{where}: this is not PO syntax") from None


def _forms(header: str) -> tuple[int, int]:
    """The numbers of the form for one, and of the commonest form for several."""
    try:
        form = gettext.c2py(header.partition("plural=")[2].partition(";")[0])
        return form(1), statistics.mode(map(form, range(2, 20)))
    except (ValueError, ArithmeticError):  # none, or a template's
        return 0, 1
