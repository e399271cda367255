"""The part of a LibreTranslate request that blocks. It runs in a thread or a worker process."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gnmt_tf.documents import translate_document
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_ROW_BYTES, Status
from gnmt_tf.formats.signatures import Columns
from gnmt_tf.runtime.translation import Translation
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.server.worker import Relay

_SAMPLE_CHARACTERS = 10_000
_FAULTS = {
    Status.TOO_LONG: f"a text may hold {MAX_ROW_BYTES:,} bytes",
    Status.INVALID_UTF8: "a text is not UTF-8",
}


class Call(NamedTuple):
    """What an errand relays to the server, which answers with the model's outputs."""

    signature: str
    inputs: Columns


@dataclasses.dataclass(frozen=True)
class Translating:
    """Errands for a model, of whose folder only the metadata is read."""

    folder: ModelFolder
    glossary: Mapping[str, str]

    def texts(self, texts: list[str], format: str, n_best: int, relay: Relay) -> list[Translation]:
        """As `Translator.translate`."""
        return self._whole(self._translator(relay), texts, format=format, n_best=n_best)

    def document(self, content: bytes, format: str, relay: Relay) -> bytes:
        """As `translate_document`."""
        translator = self._translator(relay)

        def plain(texts: list[str]) -> list[str]:
            return [result.text for result in self._whole(translator, texts)]

        return translate_document(content, format, plain, translator.languages)

    def _translator(self, relay: Relay) -> Translator:
        return Translator(lambda signature, inputs: relay(Call(signature, inputs)), self.folder)

    def _whole(self, translator: Translator, texts: list[str], **options: Any) -> list[Translation]:
        """The API has no status for a text, and an empty translation must not pass for real."""
        results = translator.translate(texts, glossary=self.glossary, **options)
        for result in results:
            if result.status in _FAULTS:
                raise UserError(_FAULTS[result.status])
        return results


def sample(texts: Sequence[str]) -> str:
    """Enough to tell their language by."""
    return "\n".join(texts)[:_SAMPLE_CHARACTERS].encode(errors="replace").decode()


def document_sample(content: bytes, format: str, _: Relay) -> str:
    """An errand for a document's text, without the markup that would pass for English."""
    found: list[str] = []

    def collect(texts: list[str]) -> list[str]:
        found.extend(texts)
        return texts

    translate_document(content, format, collect, None)
    return sample(found)
