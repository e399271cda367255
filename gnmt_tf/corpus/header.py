"""Whether a table has a header, and where. The words of a word list can look like headings."""

import re
import statistics
from collections.abc import Sequence

from gnmt_tf.corpus import columns
from gnmt_tf.corpus.columns import Cells
from gnmt_tf.corpus.identification import evidence
from gnmt_tf.corpus.languages import Languages, recognise, same
from gnmt_tf.corpus.source import Request
from gnmt_tf.errors import UserError

_TITLE_ROWS = 10
_WIDE_TITLES = 2
"""More full rows than this above a header may be pairs."""
_FIELD_NAME = re.compile(r"([A-Za-z]+)(_\w+|\s?\d)")
# Codes that are likelier as a heading than as a word list's first word.
_SELDOM_WORDS = re.compile(r"eng?|[^aeiouy]+")


def find_header(rows: Sequence[tuple[int, Cells]], request: Request, name: str) -> int | None:
    """Its place among a table's first rows, which come with their line numbers."""
    cells, wanted = [row for _, row in rows], request.languages
    top = [i for i, row in enumerate(cells[:_TITLE_ROWS]) if sum(bool(x.strip()) for x in row) > 1]
    if request.header is False or not top:
        return None
    names = {one.casefold() for one in request.columns or () if isinstance(one, str)}
    widths = [sum(bool(x.strip()) for x in row) for row in cells]
    wide = [place for place in top if widths[place] >= statistics.median_low(widths) - 1] or top
    if names:
        return next((i for i in top if names <= {x.strip().casefold() for x in cells[i]}), wide[0])
    # A title can have two cells too, as in `Project:,Shop`.
    place = next((i for i in top if _is_unmistakable(cells[i], wanted)), None)
    if place is None:
        place = next((i for i in top[1:] if _is_codes(cells[i], cells[i + 1 :], wanted)), None)
    if place is None:  # lesser signs count only in the first row that is as wide as the table
        place, body = wide[0], columns.by_column(cells[wide[0] + 1 :])
        verdict = request.header or _is_header(cells[place], body, wanted)
    else:
        verdict = request.header or sum(i < place for i in wide) <= _WIDE_TITLES or None
    if verdict is None:
        shown = ", ".join(repr(cell[:30]) for cell in cells[place][:4])
        raise UserError(
            f"{name}, line {rows[place][0]}: {shown} could be a header or a pair; "
            "say which with --header or --no-header"
        )
    return place if verdict else None


def _is_unmistakable(row: Cells, wanted: Languages | None) -> bool:
    """Whether it has two different headings, which are not both short codes that may be words."""
    found = {cell.strip(): columns.heading(cell, wanted) for cell in row}
    labels = {one.language for one in found.values() if one.language}
    # "English" beside "Anglais" is a translation.
    kinds = {label if "-" in label else recognise(label) or label for label in labels}
    roles = {one.role for one in found.values() if one.role and not one.language}
    if wanted and len(labels) > 1 and all(any(same(x, one) for x in labels) for one in wanted):
        return True
    if "target" in roles and len(roles) > 1:
        return True
    long = [cell for cell, one in found.items() if one.language and len(cell) > 3]
    return (len(kinds) > 1 and len(long) > 1) or bool(long and roles - {"text"})


def _is_codes(row: Cells, below: Sequence[Cells], wanted: Languages | None) -> bool:
    """Whether it has two codes, above sentences that are in the language of one of them."""
    body, labels = columns.by_column(below, len(row)), _labels(row, wanted)
    two = len({recognise(label) for label in labels.values()}) > 1
    return two and columns.has_sentences(body) and _is_borne_out(labels, body)


def _labels(row: Cells, wanted: Languages | None) -> dict[int, str]:
    found = (columns.heading(cell, wanted).language for cell in row)
    return {place: label for place, label in enumerate(found) if label}


def _is_borne_out(labels: dict[int, str], body: Sequence[Cells]) -> bool:
    return any(
        same(x, evidence(body[i]).language or "") for i, x in labels.items() if i < len(body)
    )


def _is_header(row: Cells, body: Sequence[Cells], wanted: Languages | None) -> bool | None:
    """For a first row with doubtful headings, or none that are known. None if it may be either."""
    row, texts = [cell.strip() for cell in row], columns.text_columns(body)
    sides = [row[place] for place in texts if place < len(row)]
    found, labels = [columns.heading(cell, wanted) for cell in row], _labels(row, wanted)
    short, sentences = all(len(side.split()) < 3 for side in sides), columns.has_sentences(body)
    # A word, such as `id` or `score`, above a column that has none.
    named = [cells for cell, cells in zip(row, body, strict=False) if _stands_out(cell, cells)]
    if short and any(not re.search(r"[^\W\d]", "".join(cells)) for cells in named):
        return True
    seldom_words = any(map(_SELDOM_WORDS.fullmatch, labels.values()))
    if labels and any(one.role and not one.language for one in found):
        return True if sentences or seldom_words else None
    if len({recognise(label) for label in labels.values()}) > 1:
        # A header spells its codes in one way: `her` beside `sa` is two words.
        alike = len({recognise(label) == label for label in labels.values()}) == 1
        if (alike and (sentences or seldom_words)) or _is_borne_out(labels, body):
            return True
        refuted = wanted or any(evidence(body[place]).language for place in texts)
        return None if alike and not refuted else False
    if not (short and (sentences or named)):
        return False
    # Such as `sentence1` and `sentence2`, but not `Chapter 1` and `Chapitre 1`.
    names = [_FIELD_NAME.fullmatch(side) for side in sides]
    if len(set(sides)) > 1 and all(names) and len({name[1] for name in names if name}) == 1:
        return True
    # One heading beside a word or two, such as `Source` and `Cible`.
    known = named or any(one.role or len(one.language or "") > 3 for one in found)
    return None if known or seldom_words or any("_" in side for side in sides) else False


def _stands_out(cell: str, cells: Cells) -> bool:
    """Whether it is a word above nothing but numbers, addresses or identifiers."""
    return columns.is_text(cell) and any(cells) and not any(map(columns.is_text, cells))
