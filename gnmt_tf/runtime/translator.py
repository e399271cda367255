"""The Python interface to an exported model."""

import enum
import functools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from gnmt_tf import native
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.limits import MAX_BEAM
from gnmt_tf.runtime.translation import Translation

if TYPE_CHECKING:
    from gnmt_tf.runtime.litert import LiteEngine
    from gnmt_tf.runtime.saved_model import SavedModelEngine
    from gnmt_tf.runtime.xla import XlaEngine


class Runtime(enum.StrEnum):
    """Which of a model's files does the work."""

    AUTO = "auto"
    """The .tflite, or the SavedModel for options that the .tflite cannot serve."""
    LITERT = "litert"
    SAVEDMODEL = "savedmodel"
    XLA = "xla"
    """The fixed-point model."""


class Translator:
    """Translates text with an exported model. One instance may serve several threads."""

    def __init__(self, folder: ModelFolder, runtime: Runtime, threads: int | None) -> None:
        self.folder, self._runtime, self._threads = folder, runtime, threads
        metadata = folder.metadata()
        self._beam: int = metadata["settings"]["beam"]
        self.languages: tuple[str, str] | None = tuple(metadata["languages"] or ()) or None

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        runtime: Runtime | str = Runtime.AUTO,
        threads: int | None = None,
    ) -> Self:
        """Open a model folder or a training run; with neither, the English to French model.

        `threads` limits how many cores it uses. The default is all.
        """
        if runtime not in list(Runtime):
            raise UserError(f"unknown runtime {runtime!r}: choose from {', '.join(Runtime)}")
        if threads is not None and threads < 1:
            raise UserError(f"threads must be at least 1, not {threads}")
        translator = cls(ModelFolder.find(model), Runtime(runtime), threads)
        translator.translate([])  # so that a damaged file is found now
        return translator

    def translate(
        self, texts: Iterable[str | bytes], *, beam: int | None = None, n_best: int = 1
    ) -> list[Translation]:
        """Translate each text: a word, a sentence or many paragraphs.

        A text that cannot be translated gets a `status`; it never harms the others. `beam`
        replaces the model's own beam size. `n_best` adds up to `n_best - 1` alternatives.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("translate takes a list of texts: put a single text in [brackets]")
        for name, value in {"beam": beam, "n_best": n_best}.items():
            if value is not None and not 1 <= value <= MAX_BEAM:
                raise UserError(f"{name} must be from 1 to {MAX_BEAM}, not {value}")
        rows = [t if isinstance(t, bytes) else t.encode(errors="surrogatepass") for t in texts]
        beam = None if beam == self._beam else beam
        if self._runtime == Runtime.SAVEDMODEL:
            return self._saved_model.translate(rows, beam, n_best)
        if beam is None and n_best == 1:
            return (self._xla if self._runtime == Runtime.XLA else self._lite).translate(rows)
        if self._runtime != Runtime.AUTO:
            name = "fixed-point model" if self._runtime == Runtime.XLA else ".tflite"
            raise UserError(
                f"the {name} gives one translation at beam {self._beam}: use runtime auto"
            )
        return self._saved_model.translate(rows, beam, n_best)

    @functools.cached_property
    def _xla(self) -> "XlaEngine":
        native.start_tensorflow()
        from gnmt_tf.runtime.xla import XlaEngine

        return XlaEngine(self.folder)

    @functools.cached_property
    def _lite(self) -> "LiteEngine":
        from gnmt_tf.runtime.litert import LiteEngine

        return LiteEngine(self.folder, self._threads)

    @functools.cached_property
    def _saved_model(self) -> "SavedModelEngine":
        native.start_tensorflow()
        from gnmt_tf.runtime.saved_model import SavedModelEngine

        return SavedModelEngine(self.folder, self._threads)
