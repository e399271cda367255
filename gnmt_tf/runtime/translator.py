"""The Python interface to an exported model, here or on a server."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self

from gnmt_tf import native
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder, languages_of
from gnmt_tf.limits import MAX_BEAM, MAX_PENALTY, MAX_ROW_BYTES
from gnmt_tf.locations import Location, Locations, listed
from gnmt_tf.runtime.local import LocalModel, Runtime
from gnmt_tf.runtime.translation import PairScore, Translation, pair_scores, translations
from gnmt_tf.signatures import DEFAULT, SEARCH_DEFAULTS, SEARCH_VIEWS, Columns, restored

TIMEOUT = 60.0
"""The default deadline of a call to a server, in seconds."""

_RANGES = dict.fromkeys(["beam", "n_best"], (1, MAX_BEAM)) | dict.fromkeys(
    ["alpha", "beta"], (0, MAX_PENALTY)
)


class Translator:
    """Translates text with an exported model. One instance may serve several threads."""

    def __init__(self, run: Callable[[str, Columns], Columns], folder: ModelFolder | None) -> None:
        self._run, self.folder = run, folder
        metadata = folder.metadata() if folder else {"settings": {}, "languages": None}
        self._own = SEARCH_DEFAULTS | metadata["settings"]
        self.languages = languages_of(metadata)
        """None if the model does not know them, or is on a server."""

    @classmethod
    def load(
        cls,
        model: Locations | None = None,
        *,
        runtime: Runtime | str = Runtime.AUTO,
        threads: int | None = None,
        timeout: float = TIMEOUT,
        ca_file: Location | None = None,
    ) -> Self:
        """Open a model folder, a training run or `grpc[s]://HOST:PORT/MODEL[/VERSION]`.

        The default is the English to French model. Several folders or runs make an ensemble.
        `threads` limits the cores of a .tflite or a SavedModel; the default is all. For a server,
        `timeout` is each call's deadline, and `ca_file` replaces the public authorities.
        """
        if runtime not in list(Runtime):
            raise UserError(f"unknown runtime {runtime!r}: choose from {', '.join(Runtime)}")
        if threads is not None and threads < 1:
            raise UserError(f"threads must be at least 1, not {threads}")
        if len(models := listed(model)) > 1:
            return cls._ensemble(models, Runtime(runtime))
        model = models[0] if models else None
        if isinstance(model, str) and "://" in model:
            from gnmt_tf.runtime.remote import RemoteModel

            if runtime != Runtime.AUTO:
                raise UserError("a server chooses its own runtime")
            return cls(RemoteModel(model, timeout, ca_file).run, None)
        folder = ModelFolder.find(model)
        local = LocalModel(folder, Runtime(runtime), threads)
        local.run(DEFAULT, {"text": []})  # so that a damaged file is found now
        return cls(local.run, folder)

    @classmethod
    def _ensemble(cls, models: Sequence[Location], runtime: Runtime) -> Self:
        if runtime not in (Runtime.AUTO, Runtime.SAVEDMODEL):
            raise UserError(f"for runtime {runtime}, export the models together as one")
        folders = [ModelFolder.find(model) for model in models]
        native.start_tensorflow()
        from gnmt_tf.runtime.ensemble import EnsembleEngine

        return cls(EnsembleEngine(folders).run, folders[0])

    def translate(
        self,
        texts: Iterable[str | bytes],
        *,
        beam: int | None = None,
        n_best: int = 1,
        alpha: float | None = None,
        beta: float | None = None,
        align: bool = False,
    ) -> list[Translation]:
        """Translate each text: a word, a sentence or many paragraphs.

        A text that cannot be translated gets a `status`; it never harms the others. `beam`,
        `alpha` and `beta` replace the model's own settings. `n_best` adds up to `n_best - 1`
        alternatives, and `align` a word alignment.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("translate takes a list of texts: put a single text in [brackets]")
        given = {"beam": beam, "n_best": n_best, "alpha": alpha, "beta": beta, "align": align}
        asked = {k: v for k, v in given.items() if v is not None and v != self._own[k]}
        for name, value in given.items():
            least, most = _RANGES.get(name, (0, 1))
            if value is not None and not least <= value <= most:
                raise UserError(f"{name} must be from {least} to {most:g}, not {value}")
        rows = list(map(_encoded, texts))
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

    def score(self, pairs: Iterable[tuple[str | bytes, str | bytes]]) -> list[PairScore]:
        """Score each (source, translation). A side is a sentence or a phrase."""
        pairs = list(pairs)
        if any(isinstance(pair, str | bytes) for pair in pairs):
            raise TypeError("score takes a list of pairs: put a single pair in [brackets]")
        rows = [(_encoded(source), _encoded(target)) for source, target in pairs]
        if not rows:
            return []
        # A call is padded to its longest pair.
        order = sorted(range(len(rows)), key=lambda row: len(rows[row][1]))
        sides = {"source": [rows[i][0] for i in order], "target": [rows[i][1] for i in order]}
        out = restored(self._run("score", sides), order)
        return pair_scores(out)


def _encoded(text: str | bytes) -> bytes:
    """One byte past the limit is enough to get the status."""
    encoded = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    return encoded[: MAX_ROW_BYTES + 1]
