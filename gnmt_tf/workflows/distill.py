"""From text in the source language, through a teacher, to pairs for a student."""

import dataclasses
import hashlib
import importlib.util
import itertools
import logging
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import tqdm

from gnmt_tf.corpus.cleaning import MAX_CHARACTERS, fingerprint, loose_key, single_spaced
from gnmt_tf.corpus.languages import Languages, same
from gnmt_tf.corpus.references import stream_lines
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder, is_included
from gnmt_tf.formats import atomic
from gnmt_tf.formats.limits import MAX_BEAM, NARROW_UNITS
from gnmt_tf.formats.locations import Location, Locations, is_address, listed
from gnmt_tf.runtime.local import Runtime
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.system import native
from gnmt_tf.system.process import in_background
from gnmt_tf.training.teachers.filters import faults
from gnmt_tf.training.teachers.pairs_file import PairsFile
from gnmt_tf.training.teachers.teacher import TOO_LONG, GnmtTeacher, Teacher, TeacherOutput
from gnmt_tf.workflows.corpus import excluded_keys

log = logging.getLogger(__name__)

CHUNK_LINES = 2000
"""Lines are sorted by length, and saved, this many at a time."""


@dataclasses.dataclass(frozen=True)
class Distillation:
    """What became of the text's lines, over all resumptions."""

    kept: int
    dropped: Counter[str]
    """By reason."""

    def __str__(self) -> str:
        reasons = (f"  {reason}: {count:,}" for reason, count in self.dropped.most_common())
        return "\n".join([f"kept {self.kept:,} pairs, dropped {self.dropped.total():,}", *reasons])


class _Chunk(NamedTuple):
    sources: list[str]
    dropped: Counter[str]
    """The lines that the teacher need not see."""
    lines: int
    """How many lines there are up to its end."""
    digest: str
    """Of all those lines."""


def distill(
    text: Locations,
    teacher: Location,
    output: Location,
    *,
    languages: Languages | None = None,
    beam: int | None = None,
    prefix: str | None = None,
    shortlist: Location | None = None,
    without: Locations = (),
    threads: int | None = None,
) -> Distillation:
    """Translate each line of `text` with `teacher`, and write the sound pairs to the TSV `output`.

    `teacher` is a model of this package, or a Hugging Face model's name or folder. The same call
    again resumes. A line is skipped if `without` has it, whatever the case and punctuation.
    `shortlist` is text in the target language, to whose pieces a Hugging Face teacher keeps.
    """
    path, name = Path(output), os.fspath(teacher)
    if path.suffix.lower() != ".tsv":
        raise UserError(f"{path} needs the extension .tsv: the pairs are written as plain TSV")
    if beam is not None and not 1 <= beam <= MAX_BEAM:
        raise UserError(f"beam must be from 1 to {MAX_BEAM}, not {beam}")
    recipe = {
        "teacher": str(Path(name).resolve()) if Path(name).exists() else name,
        "languages": languages and " ".join(languages),
        "beam": beam,
        "prefix": prefix,
    }
    excluded = excluded_keys(without, languages)
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n") as spool:
        # Reading it all first finds a bad file now, and not hours from now.
        with atomic.writing(Path(tempfile.gettempdir())):
            total = sum(bool(spool.write(f"{line}\n")) for line in _filled_lines(text))
            spool.seek(0)
        with PairsFile.open(path, recipe) as pairs:
            done = pairs.progress
            chunks = _chunks((line[:-1] for line in spool), excluded, done.lines)
            if done.lines and next(chunks).digest != done.digest:
                raise UserError(f"{path} was started with another text: choose a new name")
            if done.lines < total:
                model = _load(name, languages, beam, prefix, shortlist, threads)
                with tqdm.tqdm(total=total, initial=done.lines, unit=" lines", disable=None) as bar:
                    for chunk, taught in _translated(chunks, model):
                        _keep(pairs, chunk, taught)
                        bar.update(chunk.lines - bar.n)
            result = Distillation(pairs.progress.kept, Counter(pairs.progress.dropped))
    log.info("%s", result)
    if not result.kept:
        raise UserError("no line gave a usable pair")
    return result


def _filled_lines(text: Locations) -> Iterator[str]:
    """The lines that are not blank, with single spaces."""
    for location in listed(text):
        yield from filter(None, map(single_spaced, stream_lines(location, one_side=True)))


def _chunks(lines: Iterator[str], excluded: Container[int], done: int) -> Iterator[_Chunk]:
    """The lines in order. Those that are `done` come as one first chunk, without sources."""
    digest, seen, count = hashlib.sha256(), set[int](), 0
    for size in itertools.chain([done] if done else [], itertools.repeat(CHUNK_LINES)):
        sources, dropped, before = [], Counter[str](), count
        for line in itertools.islice(lines, size):
            count += 1
            digest.update(f"{line}\n".encode())
            if (key := fingerprint(line)) in seen:
                dropped["duplicate"] += 1
            elif count <= done:
                pass
            elif len(line) > MAX_CHARACTERS:
                dropped[TOO_LONG] += 1
            elif excluded and loose_key(line) in excluded:
                dropped["excluded"] += 1
            else:
                sources.append(line)
            seen.add(key)
        if count == before and size != done:
            return
        done = 0
        yield _Chunk(sources, dropped, count, digest.hexdigest())


def _translated(
    chunks: Iterable[_Chunk], teacher: Teacher
) -> Iterator[tuple[_Chunk, list[TeacherOutput]]]:
    """Each chunk is queued before the last one is waited for, so that the teacher never idles."""
    waiting: list[tuple[_Chunk, Callable[[], list[TeacherOutput]]]] = []
    for chunk in chunks:
        waiting.append((chunk, teacher.submit(chunk.sources) if chunk.sources else list))
        if len(waiting) > 1:
            oldest, wait = waiting.pop(0)
            yield oldest, in_background(wait).result()
    yield from ((chunk, in_background(wait).result()) for chunk, wait in waiting)


def _keep(pairs: PairsFile, chunk: _Chunk, taught: list[TeacherOutput]) -> None:
    taught = [one._replace(text=single_spaced(one.text)) for one in taught]
    found = faults(chunk.sources, taught)
    rows = zip(chunk.sources, taught, found, strict=True)
    sound = [(source, one.text) for source, one, fault in rows if not fault]
    pairs.append(sound, chunk.dropped + Counter(filter(None, found)), chunk.lines, chunk.digest)


def _load(
    name: str,
    languages: Languages | None,
    beam: int | None,
    prefix: str | None,
    shortlist: Location | None,
    threads: int | None,
) -> Teacher:
    ours = is_included(name) or is_address(name) or Path(name).exists()
    if ours and not Path(name, "config.json").exists():
        if prefix is not None or shortlist:
            raise UserError("a prefix or a shortlist is for a Hugging Face teacher")
        translator = Translator.load(name, runtime=_runtime(name), threads=threads)
        if not all(map(same, languages or (), translator.languages or ())):
            raise UserError(f"{name} translates {' to '.join(translator.languages or ())}")
        return GnmtTeacher(translator, beam)
    if not all(map(importlib.util.find_spec, ["ctranslate2", "torch", "transformers"])):
        raise UserError('a Hugging Face teacher needs the extra: pip install ".[distill]"')
    from gnmt_tf.training.teachers.hugging_face import HuggingFaceTeacher

    lines = _filled_lines(shortlist) if shortlist else None
    return HuggingFaceTeacher(
        name, languages, beam=beam or 1, prefix=prefix, shortlist=lines, threads=threads
    )


def _runtime(model: str) -> Runtime:
    """A GPU runs only the SavedModel, and only a wide network gains from it."""
    if is_address(model) or ModelFolder.find(model).metadata()["settings"]["units"] <= NARROW_UNITS:
        return Runtime.AUTO
    native.start_tensorflow()
    gpus = importlib.import_module("tensorflow").config.list_physical_devices("GPU")
    return Runtime.SAVEDMODEL if gpus else Runtime.AUTO
