"""A Hugging Face encoder-decoder as a teacher, on CTranslate2."""

import hashlib
import json
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import huggingface_hub
import transformers
from more_itertools import chunked

from gnmt_tf.corpus.languages import Languages, choose, same
from gnmt_tf.errors import UserError
from gnmt_tf.formats import atomic
from gnmt_tf.system import native
from gnmt_tf.training.teachers.teacher import LOOP, TOO_LONG, UNKNOWN_PIECE, TeacherOutput

log = logging.getLogger(__name__)

_FAMILIES = ("t5", "mt5", "marian", "m2m_100")
"""By `model_type`. NLLB is an `m2m_100`."""
_MAX_PIECES = 512
"""The length that all of these families are trained to."""
_BATCH_PIECES = {"cpu": 2000, "cuda": 16_000}
"""Source pieces times the beam. On a CPU, a larger batch's attention falls out of the cache."""
_LENGTH_RATIO, _LENGTH_SLACK = 3, 10
_SETTINGS = "transformers.json"


class HuggingFaceTeacher:
    """T5, Marian, M2M100 or NLLB in int8, on every GPU or else on `threads` cores.

    `prefix` goes before each line, in place of the one that the languages imply. Given the lines
    of a `shortlist`, it writes only pieces that those repeat, or that its sources have.
    """

    def __init__(
        self,
        model: str,
        languages: Languages | None,
        *,
        beam: int,
        prefix: str | None,
        shortlist: Iterable[str] | None,
        threads: int | None,
    ) -> None:
        folder = converted(model)
        self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder / "tokenizer")
        settings = json.loads((folder / _SETTINGS).read_bytes())
        self._target_prefix: list[str] = []
        if settings["model_type"] == "m2m_100":
            self._target_prefix = [_choose_languages(self._tokenizer, languages, model)]
        elif prefix is None and settings["model_type"] == "marian":
            prefix = _marian_prefix(self._tokenizer, languages, model)
        elif prefix is None:
            prefix = _t5_prefix(settings, languages, model)
        self._prefix, self._beam = prefix or "", beam
        self._longest = min(_MAX_PIECES, settings.get("max_position_embeddings", _MAX_PIECES))
        gpus = ctranslate2.get_cuda_device_count()
        self._shortlisted = shortlist is not None
        with tempfile.TemporaryDirectory() as linked:  # CTranslate2 looks beside the weights
            for file in folder.iterdir():
                Path(linked, file.name).symlink_to(file)
            if shortlist is not None:
                Path(linked, "vmap.txt").write_text(self._vocabulary_map(shortlist), "utf-8")
            self._engine = ctranslate2.Translator(
                linked,
                device="cuda" if gpus else "cpu",
                device_index=list(range(gpus or 1)),
                compute_type="auto",
                inter_threads=2 if gpus else threads or native.cores(),
                intra_threads=1,
                max_queued_batches=-1,
            )
        log.info("%s runs on %s in %s", model, self._engine.device, self._engine.compute_type)

    def _vocabulary_map(self, lines: Iterable[str]) -> str:
        """The pieces for every source, and then each source piece as its own candidate."""
        tokenizer, seen = self._tokenizer, Counter[int]()
        for chunk in chunked(lines, 10_000):
            for ids in tokenizer(text_target=chunk, verbose=False)["input_ids"]:
                seen.update(ids)
        always = tokenizer.convert_ids_to_tokens([piece for piece, n in seen.items() if n > 1])
        copies = (f"{piece}\t{piece}\n" for piece in tokenizer.get_vocab())
        return "".join(["\t", " ".join(always), "\n", *copies])

    def submit(self, lines: Sequence[str]) -> Callable[[], list[TeacherOutput]]:
        tokenizer, taught = self._tokenizer, {}
        encoded = tokenizer([self._prefix + line for line in lines], verbose=False)["input_ids"]
        sources = {}
        for row, ids in enumerate(encoded):
            if len(ids) > self._longest:
                taught[row] = TeacherOutput("", TOO_LONG)
            elif tokenizer.unk_token_id in ids:
                taught[row] = TeacherOutput("", UNKNOWN_PIECE)
            else:
                sources[row] = tokenizer.convert_ids_to_tokens(ids)
        queued: dict[int, Any] = {}
        for rows in self._batches(sources):
            queued |= zip(rows, self._queue([sources[row] for row in rows]), strict=True)

        def wait() -> list[TeacherOutput]:
            done = taught | {row: self._read(job.result()) for row, job in queued.items()}
            return [done[row] for row in range(len(lines))]

        return wait

    def _batches(self, sources: dict[int, list[str]]) -> Iterator[list[int]]:
        """Rows of like length, the longest first."""
        rows = sorted(sources, key=lambda row: -len(sources[row]))
        while rows:
            size = _BATCH_PIECES[self._engine.device] // (len(sources[rows[0]]) * self._beam) + 1
            yield rows[:size]
            rows = rows[size:]

    def _queue(self, sources: list[list[str]]) -> list[Any]:
        # A loop runs until the limit, so each batch has its own.
        limit = min(_LENGTH_RATIO * len(sources[0]) + _LENGTH_SLACK, self._longest)
        return self._engine.translate_batch(
            sources,
            [self._target_prefix] * len(sources) if self._target_prefix else None,
            asynchronous=True,
            beam_size=self._beam,
            max_decoding_length=limit,
            return_end_token=True,
            use_vmap=self._shortlisted,
        )

    def _read(self, result: Any) -> TeacherOutput:
        tokenizer = self._tokenizer
        *pieces, last = result.hypotheses[0][len(self._target_prefix) :]
        if last != tokenizer.eos_token:
            return TeacherOutput("", LOOP)
        ids = tokenizer.convert_tokens_to_ids(pieces)
        if not set(ids).isdisjoint(tokenizer.all_special_ids):
            return TeacherOutput("", UNKNOWN_PIECE)
        return TeacherOutput(tokenizer.decode(ids, clean_up_tokenization_spaces=False))


def converted(model: str) -> Path:
    """The cache's folder for a hub name or a local folder, which is converted if it is new."""
    name = model
    if (local := Path(model).resolve()).is_dir():
        files = sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in local.iterdir())
        name = f"{local.name}-{hashlib.sha256(repr([local, files]).encode()).hexdigest()[:16]}"
    folder = huggingface_hub.cached_assets_path("gnmt-tf", "teachers", name) / "int8"
    if folder.exists():
        return folder
    try:
        settings = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
        if settings.model_type not in _FAMILIES:
            raise UserError(f"{model} is a {settings.model_type}, not T5, Marian, M2M100 or NLLB")
        log.info("converting %s to CTranslate2 int8, in %s", model, folder)
        with atomic.publish(folder) as staged:
            converter = ctranslate2.converters.TransformersConverter(model)
            converter.convert(str(staged), quantization="int8")
            transformers.AutoTokenizer.from_pretrained(model).save_pretrained(staged / "tokenizer")
            settings.to_json_file(staged / _SETTINGS, use_diff=False)
    except UserError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"cannot load the teacher {model}: {cause}") from error
    return folder


def _t5_prefix(settings: dict[str, Any], languages: Languages | None, model: str) -> str:
    """The prefix of the model's own translation task for these languages."""
    tasks = {
        found.groups(): task["prefix"]
        for name, task in (settings.get("task_specific_params") or {}).items()
        if (found := re.fullmatch(r"translation_(.+)_to_(.+)", name))
    }
    fitting = [pair for pair in tasks if all(map(same, pair, languages or ()))]
    if len(fitting) != 1:
        offered = ", ".join(map(" ".join, tasks)) or "none"
        raise UserError(f"{model} needs --prefix, or --langs with one of its pairs ({offered})")
    return tasks[fitting[0]]


def _marian_prefix(tokenizer: Any, languages: Languages | None, model: str) -> str:
    """A model with several target languages is told which by a first piece such as `>>fra<<`."""
    offered = [piece[2:-2] for piece in tokenizer.get_vocab() if re.fullmatch(r">>\w+<<", piece)]
    if len(offered) < 2:
        return "".join(f">>{code}<< " for code in offered)
    if not languages:
        raise UserError(f"{model} writes several languages: choose one with --langs SRC TGT")
    return f">>{choose([languages[0], *offered], languages, model)[1]}<< "


def _choose_languages(tokenizer: Any, languages: Languages | None, model: str) -> str:
    """Set a multilingual tokenizer's source language, and return the target language's piece."""
    if not languages:
        raise UserError(f"{model} knows many languages: choose two with --langs SRC TGT")
    # M2M100 writes `__fr__`, and NLLB `fra_Latn`.
    pattern = re.compile(r"__([a-z]{2,3})__|([a-z]{3}_[A-Z][a-z]{3})")
    found = filter(None, map(pattern.fullmatch, tokenizer.get_vocab()))
    pieces = {one[1] or one[2]: one[0] for one in found}
    tokenizer.src_lang, target = choose(sorted(pieces), languages, model)
    return pieces[target]
