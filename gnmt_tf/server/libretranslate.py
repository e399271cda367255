"""LibreTranslate's API."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal
from urllib.parse import quote

import pydantic
from aiohttp import web

from gnmt_tf.corpus.identification import Guess, identify
from gnmt_tf.documents import format_of
from gnmt_tf.documents.formats import BY_EXTENSION
from gnmt_tf.formats.limits import MAX_BEAM, MAX_REQUEST_ROWS, MAX_ROW_BYTES
from gnmt_tf.formats.messages import message
from gnmt_tf.runtime.translation import Translation
from gnmt_tf.server import bodies, errands, language_choice
from gnmt_tf.server.blocking import in_thread, run_apart, run_here
from gnmt_tf.server.exchange import Exchange
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.version import ModelVersion
from gnmt_tf.server.worker import Relay

_AUTO = "auto"
_GUESSES = 3
_BRIEF_CHARACTERS = 20_000
"""More markup or terms than this are worth the time that a process takes to start."""
_TYPING_PAUSE_MS = 300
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
        best, *others = await in_thread(identify, errands.sample(asked.texts))
    likely = [guess for guess in others[: _GUESSES - 1] if guess.confidence >= 0.01]
    return web.json_response(list(map(_as_json, [best, *likely])))


async def translate(exchange: Exchange) -> web.Response:
    """POST /translate"""
    async with _asked(exchange, _Translate) as asked:
        texts, is_text = asked.texts, asked.format == "text"
        apart = (not is_text or bool(asked.glossary)) and _size(asked) > _BRIEF_CHARACTERS

        async def sample() -> str:
            if is_text:
                return errands.sample(texts)
            page = "<p>".join(texts).encode(errors="replace")
            return await _run(exchange, partial(errands.document_sample, page, "html"), apart)

        version, detected = await _choose(exchange, asked, sample)
        results = [Translation(text, 0.0) for text in texts]
        if version:
            n_best = max(asked.alternatives, 0) + 1 if is_text else 1
            errand = partial(_translating(version, asked).texts, texts, asked.format, n_best)
            results = await _run(exchange, errand, apart, version)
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
        sample = partial(_run, exchange, partial(errands.document_sample, content, format), True)
        version, _ = await _choose(exchange, asked, sample)
        if version:
            errand = partial(_translating(version, asked).document, content, format)
            content = await _run(exchange, errand, True, version)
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
    exchange: Exchange, asked: _Direction, sample: Callable[[], Awaitable[str]]
) -> tuple[ModelVersion | None, Guess | None]:
    """The model, unless none is needed, and the source language if it had to be detected."""
    catalog, detected = exchange.service.catalog, None
    if asked.model:
        return catalog.resolve(message("ModelSpec")(name=asked.model)), None
    models = catalog.newest()
    if asked.source.lower() == _AUTO:
        detected = await in_thread(
            language_choice.detect_source, models, await sample(), asked.target
        )
    source = detected.language if detected else asked.source
    return language_choice.model_for(models, source, asked.target), detected


async def _run[T](
    exchange: Exchange,
    errand: Callable[[Relay], T],
    apart: bool,
    version: ModelVersion | None = None,
) -> T:
    service, visit = exchange.service, exchange.visit
    predict = partial(service.predict, visit, visit.uses(version)) if version else None
    if not apart:
        return await run_here(errand, predict)
    async with service.parsers:
        return await run_apart(errand, predict)


def _translating(version: ModelVersion, asked: _Direction) -> errands.Translating:
    return errands.Translating(dataclasses.replace(version.folder, tflite=b""), asked.glossary)


def _size(asked: _Translate) -> int:
    return sum(len(text) + 1 for text in (*asked.texts, *asked.glossary))


def _as_json(guess: Guess) -> dict[str, Any]:
    return {"confidence": round(100 * guess.confidence, 1), "language": guess.language}
