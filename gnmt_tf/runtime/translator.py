"""The Python interface to an exported model, here or on a server."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder, has_attention, languages_of
from gnmt_tf.formats.limits import MAX_BEAM, MAX_PENALTY, MAX_ROW_BYTES, Status
from gnmt_tf.formats.locations import Location, Locations, is_address, listed
from gnmt_tf.formats.signatures import DEFAULT, SEARCH_DEFAULTS, SEARCH_VIEWS, Columns
from gnmt_tf.runtime.local import LocalModel, Runtime
from gnmt_tf.runtime.translation import Link, PairScore, Translation, pair_scores, translations
from gnmt_tf.system import native

if TYPE_CHECKING:
    from gnmt_tf.text.glossary import TermMarker

TIMEOUT = 60.0
"""The default deadline of a call to a server, in seconds."""

_RANGES = dict.fromkeys(["beam", "n_best"], (1, MAX_BEAM)) | dict.fromkeys(
    ["alpha", "beta"], (0, MAX_PENALTY)
)


class Translator:
    """Translates text with an exported model. One instance may serve several threads."""

    def __init__(self, run: Callable[[str, Columns], Columns], *folders: ModelFolder) -> None:
        self._run, self.folder = run, folders[0] if folders else None
        members = [folder.metadata() for folder in folders]
        metadata = members[0] if members else {"settings": {}, "languages": None}
        self.attends = not members or any(map(has_attention, members))
        """Whether it can align, and has a coverage penalty. A server's model is taken to."""
        self._own = SEARCH_DEFAULTS | metadata["settings"]
        self.languages = languages_of(metadata)
        """None if the model does not know them, or is on a server."""
        self._plurals = metadata.get("plurals")
        self._last_glossary: tuple[dict[str, str], TermMarker] | None = None

    @classmethod
    def load(
        cls,
        model: Locations | None = None,
        *,
        runtime: Runtime | str = Runtime.AUTO,
        threads: int | None = None,
        timeout: float | None = None,
        ca_file: Location | None = None,
    ) -> Self:
        """Open a model folder, a training run or `grpc[s]://HOST:PORT/MODEL[/VERSION]`.

        The default is the English to French model. Several folders or runs make an ensemble.
        `threads` limits the cores of a .tflite or a SavedModel; the default is all. For a server,
        `timeout` is each call's deadline, by default 60 s, and `ca_file` replaces the public
        authorities. An option that does not apply to the model is refused.
        """
        if runtime not in list(Runtime):
            raise UserError(f"unknown runtime {runtime!r}: choose from {', '.join(Runtime)}")
        if threads is not None and threads < 1:
            raise UserError(f"threads must be at least 1, not {threads}")
        model, *others = listed(model) or [ModelFolder.find()]
        if is_address(model) and not others:
            from gnmt_tf.runtime.remote import RemoteModel

            if runtime != Runtime.AUTO or threads:
                raise UserError("a server chooses its own runtime and threads")
            return cls(RemoteModel(str(model), timeout or TIMEOUT, ca_file).run)
        if timeout is not None or ca_file is not None:
            raise UserError("a timeout and a CA file are for a server's address")
        if threads and (others or runtime == Runtime.XLA):
            raise UserError("threads cannot limit runtime xla, or an ensemble that is not exported")
        if others:
            return cls._ensemble([model, *others], Runtime(runtime))
        local = LocalModel(ModelFolder.find(model), Runtime(runtime), threads)
        local.run(DEFAULT, {"text": []})  # so that a damaged file is found now
        return cls(local.run, local.folder)

    @classmethod
    def _ensemble(cls, models: Sequence[Location], runtime: Runtime) -> Self:
        if runtime not in (Runtime.AUTO, Runtime.SAVEDMODEL):
            raise UserError(f"for runtime {runtime}, export the models together as one")
        folders = [ModelFolder.find(model).resolved() for model in models]
        native.start_tensorflow()
        from gnmt_tf.runtime.traced import ensemble_engine

        return cls(ensemble_engine(folders).run, *folders)

    def translate(
        self,
        texts: Iterable[str | bytes],
        *,
        format: str = "text",
        beam: int | None = None,
        n_best: int = 1,
        alpha: float | None = None,
        beta: float | None = None,
        align: bool = False,
        glossary: Mapping[str, str] | None = None,
    ) -> list[Translation]:
        """Translate each text: a word, a sentence or many paragraphs.

        A text that cannot be translated gets a `status`; it never harms the others. `beam`,
        `alpha` and `beta` replace the model's own settings. `n_best` adds up to `n_best - 1`
        alternatives, and `align` a word alignment. `glossary` gives terms their translations, ahead
        of any that the model was exported with. With the `format` `html` or `markdown`, only the
        text changes, as in a file.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("translate takes a list of texts: put a single text in [brackets]")
        given = {"beam": beam, "n_best": n_best, "alpha": alpha, "beta": beta, "align": align}
        asked: dict[str, Any] = {
            k: v for k, v in given.items() if v is not None and v != self._own[k]
        }
        for name, value in given.items():
            least, most = _RANGES.get(name, (0, 1))
            if value is not None and not least <= value <= most:
                raise UserError(f"{name} must be from {least} to {most:g}, not {value}")
        if (beta or align) and not self.attends:
            raise UserError(f"{'beta' if beta else 'align'} needs a model with attention")
        if format != "text":
            if format not in ("html", "markdown"):
                raise UserError(f"a text's format is text, html or markdown, not {format!r}")
            if n_best > 1 or align:
                raise UserError("alternatives and alignments are for plain text")
            from gnmt_tf.runtime.markup import translate_markup

            run = functools.partial(self.translate, glossary=glossary, **asked)
            return translate_markup(texts, format, run, self.languages)
        rows = list(map(_encoded, texts))
        if glossary:
            return self._with_terms(rows, asked, self._marker(glossary))
        return self._translated(rows, asked)

    def translate_file(
        self,
        source: Location,
        target: Location,
        format: str | None = None,
        *,
        beam: int | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        glossary: Mapping[str, str] | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Status:
        """Translate a document to a file of the same format, or a folder to a folder.

        Unless `format` is given, the extension decides. `progress` is told what share is done.
        The result is `OK`, or else the status of a text that failed, which is also logged.
        """
        from gnmt_tf.documents.files import translate_path
        from gnmt_tf.runtime.markup import PlainTranslator

        run = PlainTranslator(self.translate, beam=beam, alpha=alpha, beta=beta, glossary=glossary)
        translate_path(Path(source), Path(target), format, run, self.languages, progress)
        return run.status

    def _translated(self, rows: list[bytes], asked: Mapping[str, Any]) -> list[Translation]:
        if not rows:
            return []
        signature, inputs = DEFAULT, {"text": rows}
        if asked:
            # Older models have `n_best` but no `search`.
            signature = "n_best" if asked.keys() <= {"beam", "n_best"} else "search"
            for name in SEARCH_VIEWS[signature].options:
                default = SEARCH_DEFAULTS[name]
                inputs[name] = [type(default)(asked.get(name, default))] * len(rows)
        return translations(rows, self._run(signature, inputs))

    def _marker(self, glossary: Mapping[str, str]) -> "TermMarker":
        """The last one is kept, since a glossary is usually the same from call to call."""
        from gnmt_tf.text.glossary import ENGLISH_PLURALS, TermMarker

        if not ((last := self._last_glossary) and last[0] == glossary):
            plurals = ENGLISH_PLURALS if self._plurals is None else self._plurals
            self._last_glossary = last = dict(glossary), TermMarker(glossary, plurals)
        return last[1]

    def _with_terms(
        self, rows: list[bytes], asked: Mapping[str, Any], mark: "TermMarker"
    ) -> list[Translation]:
        marked = [mark(row.decode(errors="surrogateescape")) for row in rows]
        rows = [_encoded(one.text.encode(errors="surrogateescape")) for one in marked]
        results = self._translated(rows, asked)
        if results and results[0].confidence is None:
            raise UserError("a glossary needs a model of format 5: export this one again")
        for row, (result, source) in enumerate(zip(results, marked, strict=True)):
            if result.alignment:
                links = (Link(source.original(x.source), x.target) for x in result.alignment)
                results[row] = dataclasses.replace(result, alignment=tuple(links))
        return results

    def score(self, pairs: Iterable[tuple[str | bytes, str | bytes]]) -> list[PairScore]:
        """Score each (source, translation). A side is a sentence or a phrase."""
        pairs = list(pairs)
        if any(isinstance(pair, str | bytes) for pair in pairs):
            raise TypeError("score takes a list of pairs: put a single pair in [brackets]")
        rows = [(_encoded(source), _encoded(target)) for source, target in pairs]
        if not rows:
            return []
        sources, targets = map(list, zip(*rows, strict=True))
        return pair_scores(self._run("score", {"source": sources, "target": targets}))


def loaded(model: Translator | Location, **options: Any) -> Translator:
    """A translator as it is, or else `Translator.load` of it."""
    return model if isinstance(model, Translator) else Translator.load(model, **options)


def _encoded(text: str | bytes) -> bytes:
    """One byte past the limit is enough to get the status."""
    encoded = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    return encoded[: MAX_ROW_BYTES + 1]
