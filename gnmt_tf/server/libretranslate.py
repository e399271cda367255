"""LibreTranslate's API."""

import contextlib
import functools
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal
from urllib.parse import quote

import pydantic
from aiohttp import web

from gnmt_tf.corpus.identification import Guess, identify
from gnmt_tf.documents import format_of, translate_document
from gnmt_tf.documents.formats import BY_EXTENSION
from gnmt_tf.formats.limits import MAX_BEAM, MAX_REQUEST_ROWS, MAX_ROW_BYTES, Status
from gnmt_tf.formats.messages import message
from gnmt_tf.runtime.translation import Translation
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.server import bodies, language_choice
from gnmt_tf.server.blocking import in_thread, with_translator
from gnmt_tf.server.exchange import Exchange
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.version import ModelVersion

_AUTO = "auto"
_GUESSES = 3
_SAMPLE_CHARACTERS = 10_000
_TYPING_PAUSE_MS = 300
_FAULTS = {
    Status.TOO_LONG: f"a text may hold {MAX_ROW_BYTES:,} bytes",
    Status.INVALID_UTF8: "a text is not UTF-8",
}
_Language = Annotated[str, pydantic.Field(max_length=40)]


class _Texts(pydantic.BaseModel):
    q: Annotated[list[str], pydantic.Field(max_length=MAX_REQUEST_ROWS, fail_fast=True)] | str

    @property
    def texts(self) -> list[str]:
        return self.q if isinstance(self.q, list) else [self.q]

    def shaped(self, values: list[Any]) -> Any:
        """One for each text, in the form of `q`."""
        return values if isinstance(self.q, list) else values[0]


class _Direction(pydantic.BaseModel):
    source: _Language
    target: _Language
    model: str | None = None
    """Not LibreTranslate's: a model's name, which then decides the languages."""
    glossary: dict[str, str] | pydantic.Json[dict[str, str]] = {}


class _Translate(_Direction, _Texts):
    format: Literal["text", "html"] = "text"
    alternatives: int = pydantic.Field(0, lt=MAX_BEAM)


class _TranslateFile(_Direction):
    file: pydantic.InstanceOf[bodies.File]


async def languages(exchange: Exchange) -> web.Response:
    """GET /languages"""
    return web.json_response(language_choice.offered(exchange.service.catalog.newest()))


async def settings(exchange: Exchange) -> web.Response:
    """GET /frontend/settings"""
    pairs = (model.languages for model in exchange.service.catalog.newest() if model.languages)
    source, target = map(language_choice.describe, next(pairs, ("und", "und")))
    keys = exchange.service.access.needs_key
    return web.json_response(
        {
            "charLimit": MAX_ROW_BYTES // 4,  # which fits, whatever the characters
            "frontendTimeout": _TYPING_PAUSE_MS,
            "apiKeys": keys,
            "keyRequired": keys,
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": list(BY_EXTENSION),
            "language": {"source": source, "target": target},
        }
    )


async def detect(exchange: Exchange) -> web.Response:
    """POST /detect"""
    async with _asked(exchange, _Texts) as asked:
        best, *others = await in_thread(lambda: identify(_sample(asked.texts)))
    likely = [guess for guess in others[: _GUESSES - 1] if guess.confidence >= 0.01]
    return web.json_response(list(map(_as_json, [best, *likely])))


async def translate(exchange: Exchange) -> web.Response:
    """POST /translate"""
    async with _asked(exchange, _Translate) as asked:
        texts, is_text = asked.texts, asked.format == "text"

        def sample() -> str:
            if is_text:
                return _sample(texts)
            return _document_sample("<p>".join(texts).encode(errors="replace"), asked.format)

        def work(translator: Translator) -> list[Translation]:
            n_best = max(asked.alternatives, 0) + 1 if is_text else 1
            return _whole(
                translator.translate(
                    texts, format=asked.format, n_best=n_best, glossary=asked.glossary
                )
            )

        version, detected = await _choose(exchange, asked, sample)
        if version:
            results = await with_translator(exchange.service, exchange.visit, version, work)
        else:
            results = [Translation(text, 0.0) for text in texts]
    answer = {"translatedText": asked.shaped([result.text for result in results])}
    if detected:
        answer["detectedLanguage"] = asked.shaped([_as_json(detected)] * len(texts))
    if asked.alternatives > 0:
        answer["alternatives"] = asked.shaped([[x.text for x in r.alternatives] for r in results])
    return web.json_response(answer)


async def translate_file(exchange: Exchange) -> web.Response:
    """POST /translate_file"""
    async with _asked(exchange, _TranslateFile) as asked:
        path, content = PureWindowsPath(asked.file.name), asked.file.content
        if path.suffix.lower() not in BY_EXTENSION:
            raise RefusalError(f"the file's name must end in one of {' '.join(BY_EXTENSION)}")
        format = format_of(path.name)

        def work(translator: Translator) -> bytes:
            def plain(texts: list[str]) -> list[str]:
                return [
                    x.text for x in _whole(translator.translate(texts, glossary=asked.glossary))
                ]

            return translate_document(content, format, plain, translator.languages)

        version, _ = await _choose(
            exchange, asked, functools.partial(_document_sample, content, format)
        )
        if version:
            content = await with_translator(exchange.service, exchange.visit, version, work)
    target = version.languages[1] if version and version.languages else "translated"
    name = f"{path.stem[:200]}.{language_choice.code(target)}{path.suffix}"
    token, request = exchange.downloads.add(bodies.File(name, content)), exchange.request
    scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
    url = f"{scheme}://{request.host}/download_file/{token}.{quote(name, errors='replace')}"
    return web.json_response({"translatedFileUrl": url})


async def download_file(exchange: Exchange) -> web.Response:
    """GET /download_file/TOKEN.NAME. It is an attachment, so no browser runs it as our page."""
    file = exchange.downloads.get(exchange.request.match_info["name"].partition(".")[0])
    disposition = f"attachment; filename*=UTF-8''{quote(file.name, errors='replace')}"
    return web.Response(body=file.content, headers={"Content-Disposition": disposition})


@contextlib.asynccontextmanager
async def _asked[T: pydantic.BaseModel](exchange: Exchange, form: type[T]) -> AsyncIterator[T]:
    """The request's fields, while it has a place in the queue."""
    body = await exchange.body()
    fields = await bodies.fields(exchange.request, body)
    exchange.check_key(key if isinstance(key := fields.get("api_key"), str) else None)
    # Clients send an unused field as null or empty.
    given = {k: v for k, v in fields.items() if v is not None and (v != "" or k == "q")}
    try:
        asked = form.model_validate(given)
    except pydantic.ValidationError as invalid:
        error = invalid.errors()[0]
        raise RefusalError(f"invalid request: {error['loc'][0]}: {error['msg']}") from None
    with exchange.service.queued(len(body)):
        yield asked


async def _choose(
    exchange: Exchange, asked: _Direction, sample: Callable[[], str]
) -> tuple[ModelVersion | None, Guess | None]:
    """The model, unless none is needed, and the source language if it had to be detected."""
    catalog, detected = exchange.service.catalog, None
    if asked.model:
        return catalog.resolve(message("ModelSpec")(name=asked.model)), None
    models = catalog.newest()
    if asked.source.lower() == _AUTO:
        detected = await in_thread(
            lambda: language_choice.detect_source(models, sample(), asked.target)
        )
    source = detected.language if detected else asked.source
    return language_choice.model_for(models, source, asked.target), detected


def _whole(results: list[Translation]) -> list[Translation]:
    """This API has no status for a text, and an empty translation must not pass for a real one."""
    for result in results:
        if result.status in _FAULTS:
            raise RefusalError(_FAULTS[result.status])
    return results


def _sample(texts: Sequence[str]) -> str:
    return "\n".join(texts)[:_SAMPLE_CHARACTERS].encode(errors="replace").decode()


def _document_sample(content: bytes, format: str) -> str:
    """Its text, without the markup that would pass for English."""
    found: list[str] = []

    def collect(texts: list[str]) -> list[str]:
        found.extend(texts)
        return texts

    translate_document(content, format, collect, None)
    return _sample(found)


def _as_json(guess: Guess) -> dict[str, Any]:
    return {"confidence": round(100 * guess.confidence, 1), "language": guess.language}
