"""The versions that are served, kept in step with the disk."""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from grpc import StatusCode

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.messages import message
from gnmt_tf.server.refusals import RefusalError
from gnmt_tf.server.sources import Source, Sources
from gnmt_tf.server.version import ModelVersion

log = logging.getLogger(__name__)

_POLL_SECONDS = 1


class _Files(NamedTuple):
    """A model's version folder, as it is at one moment."""

    model: str
    path: Path
    stamps: frozenset[tuple[Path, int, int]]
    """Each file with its size and time."""


class _Model(NamedTuple):
    versions: dict[int, ModelVersion]
    labels: Mapping[str, int]


class Catalog:
    """A version is served only once it has loaded and translated. Until then the old one is."""

    def __init__(self, sources: Sources, threads: int) -> None:
        self._sources, self._threads = sources, threads
        self._models: dict[str, _Model] = {}
        self._loaded: dict[_Files, ModelVersion | str | None] = {}
        """What the last scan saw: a version, why it failed, or None if it has not been tried."""
        self.faults: dict[str, list[str]] = {}
        """By model, or by "" for the list of them: why something on disk is not served."""
        self._scan(starting=True)
        for source in sources():
            if source.name not in self._models and (source.required or not self._models):
                reasons = self.faults.get(source.name)
                if reasons or source.required:
                    raise UserError(
                        reasons[0] if reasons else f"no version to serve in {source.path}"
                    )

    def __iter__(self) -> Iterator[ModelVersion]:
        return (one for model in self._models.values() for one in model.versions.values())

    def newest(self) -> list[ModelVersion]:
        """Of each model, in the order in which they were named."""
        return [model.versions[max(model.versions)] for model in self._models.values()]

    def resolve(self, spec: Any) -> ModelVersion:
        """The version that a `ModelSpec` asks for."""
        return self._matching(spec)[0]

    def status(self, spec: Any) -> Any:
        """A `GetModelStatusResponse`."""
        states = [
            {"version": one.number, "state": "AVAILABLE", "status": {}}
            for one in self._matching(spec)
        ]
        return message("GetModelStatusResponse")(model_version_status=states)

    async def watch(self) -> None:
        """Follow the disk, until cancelled."""
        reported: set[str] = set()
        while True:
            faults = {fault for faults in self.faults.values() for fault in faults}
            for fault in sorted(faults - reported):
                log.warning("not loaded: %s", fault)
            reported, before = faults, set(self)
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await asyncio.to_thread(self._scan)
            except (UserError, OSError) as error:
                self.faults = self.faults | {"": [str(error)]}
            for version in set(self) - before:
                log.info("serving version %d of %s", version.number, version.name)
            for version in before - set(self):
                version.dismiss_workers()

    def _matching(self, spec: Any) -> list[ModelVersion]:
        """Newest first."""
        if not spec.name:
            raise RefusalError("the request names no model")
        if not (model := self._models.get(spec.name)):
            served = ", ".join(f"model {name!r}" for name in self._models)
            raise RefusalError(f"{spec.name!r} is not served, only {served}", StatusCode.NOT_FOUND)
        if spec.HasField("version_label"):
            if (number := model.labels.get(spec.version_label)) is None:
                raise RefusalError(f"there is no version label {spec.version_label!r}")
        elif spec.HasField("version"):
            number = spec.version.value
        else:
            return list(model.versions.values())
        if number not in model.versions:
            served = ", ".join(f"version {number}" for number in model.versions)
            reason = f"only {served} of model {spec.name!r} is served here"
            raise RefusalError(reason, StatusCode.NOT_FOUND)
        return [model.versions[number]]

    def _scan(self, *, starting: bool = False) -> None:
        """Runs beside the event loop, so it replaces what that reads and never alters it."""
        models, loaded = {}, dict[_Files, ModelVersion | str | None]()
        for source in self._sources():
            if versions := self._versions(source, loaded, starting):
                models[source.name] = _Model(versions, source.labels)
        faults: dict[str, list[str]] = {}
        for files, outcome in loaded.items():
            if isinstance(outcome, str):
                faults.setdefault(files.model, []).append(outcome)
        self._models, self._loaded, self.faults = models, loaded, faults

    def _versions(
        self, source: Source, loaded: dict[_Files, ModelVersion | str | None], starting: bool
    ) -> dict[int, ModelVersion]:
        """The newest that load or, if none does, those that are being served."""
        serving = model.versions if (model := self._models.get(source.name)) else {}
        chosen: dict[int, ModelVersion] = {}
        for folder in source.folders():
            if len(chosen) == source.latest:
                break
            files = _Files(source.name, folder.path, _stamps(folder.path))
            outcome = self._loaded.get(files)
            # A folder that has changed since the last scan may still be on its way.
            if outcome is None and (starting or files in self._loaded):
                outcome = self._load(source.name, folder)
            loaded[files] = outcome
            version = outcome if isinstance(outcome, ModelVersion) else serving.get(folder.version)
            if version:
                chosen[folder.version] = version
        return chosen or serving

    def _load(self, name: str, folder: ModelFolder) -> ModelVersion | str:
        try:
            return ModelVersion(name, ModelFolder.find(folder.path), self._threads)
        except UserError as error:
            return str(error)
        except Exception as error:
            return f"{folder.path} does not load: {error!r}"


def _stamps(folder: Path) -> frozenset[tuple[Path, int, int]]:
    stats = {path: path.stat() for path in folder.resolve().rglob("*") if path.is_file()}
    return frozenset((path, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items())
