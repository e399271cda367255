"""Between a translator's results and the plain strings that documents take."""

import functools
import logging
from collections.abc import Callable, Iterable
from typing import Any

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.documents.document import read_markup
from gnmt_tf.documents.segments import Batch
from gnmt_tf.documents.splicing import Splicer
from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import Status
from gnmt_tf.runtime.translation import Translation

log = logging.getLogger(__name__)

type Run = Callable[[list[str]], list[Translation]]


class PlainTranslator:
    """From texts to texts. It logs each that fails, and keeps the last one's status."""

    def __init__(self, translate: Callable[..., list[Translation]], **options: Any) -> None:
        self._run, self.status = functools.partial(translate, **options), Status.OK
        self._run([])  # refuses bad options before any file is read

    def __call__(self, texts: list[str]) -> list[str]:
        results = self._run(texts)
        for text, result in zip(texts, results, strict=True):
            if result.status:
                self.status = result.status
                log.warning("the translation of %.60r is incomplete: %s", text, result.status)
        return [result.text for result in results]


def translate_markup(
    texts: Iterable[str | bytes], format: str, run: Run, languages: Languages | None
) -> list[Translation]:
    """Texts in HTML or Markdown. Each has its segments' summed score and least confidence."""
    batch, results = Batch(), dict[str, Translation]()

    def prepared(text: str | bytes) -> tuple[Splicer, list[str]] | Status:
        try:
            text = (text if isinstance(text, bytes) else text.encode()).decode()
            document = read_markup(text, format, languages)
            return document, batch.add(document.segments)
        except UnicodeError:
            return Status.INVALID_UTF8
        except UserError:  # any markup parses, so it is past a limit
            return Status.TOO_LONG

    def translate(rows: list[str]) -> list[str]:
        results.update(zip(rows, run(rows), strict=True))
        return [results[row].text for row in rows]

    def finished(document: Splicer, rows: list[str]) -> Translation:
        parts = [results[row] for row in rows]
        confidences = [part.confidence for part in parts if part.confidence is not None]
        return Translation(
            document.written(),
            sum((part.score for part in parts), 0.0),
            max((part.status for part in parts), default=Status.OK),
            confidence=min(confidences, default=None if parts else 1.0),
        )

    documents = list(map(prepared, texts))
    batch.translate(translate)
    return [
        Translation("", 0.0, one, confidence=0.0) if isinstance(one, Status) else finished(*one)
        for one in documents
    ]
