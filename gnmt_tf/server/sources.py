"""Which models to serve, from what `-m` names: a model, a folder of models or a models.config."""

import dataclasses
import functools
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from gnmt_tf.errors import UserError
from gnmt_tf.folder import RUN_MODELS, ModelFolder, is_included, versions
from gnmt_tf.formats.locations import Location
from gnmt_tf.formats.messages import message


@dataclasses.dataclass(frozen=True)
class Source:
    """Where a model's versions are, and which of them to serve."""

    name: str
    path: Path
    latest: int | None = 1
    """How many of the newest. None is all."""
    specific: Collection[int] = ()
    labels: Mapping[str, int] = dataclasses.field(default_factory=dict)
    required: bool = True
    """The server does not start without it."""

    def folders(self) -> list[ModelFolder]:
        """The versions that may be served, newest first."""
        found = reversed(_version_folders(self.path))
        return [one for one in found if not self.specific or one.version in self.specific]


class Sources:
    """Call it for the sources as they are now: a folder of models or a config file may change."""

    def __init__(self, models: list[Location], name: str | None) -> None:
        """`name` replaces that of the only model."""
        self._listings = [_listing(model) for model in models] or [_listing(None)]
        if name is not None:
            first, *others = self._listed()
            if others or not first.required:
                raise UserError("--name is for one model: name several in a models.config")
            self._listings = [lambda: [dataclasses.replace(first, name=name)]]

    def __call__(self) -> list[Source]:
        named: dict[str, Source] = {}
        for source in self._listed():
            if not source.name or {"/", ":"} & set(source.name):
                raise UserError(
                    f"{source.name!r} cannot be a model's name in a URL: give another with --name"
                )
            if (first := named.setdefault(source.name, source)) is not source:
                raise UserError(
                    f"{first.path} and {source.path} are both named {source.name!r}: "
                    "rename one, or name them in a models.config"
                )
        return list(named.values())

    def _listed(self) -> list[Source]:
        return [source for listing in self._listings for source in listing()]


def _listing(model: Location | None) -> Callable[[], list[Source]]:
    if model is None or is_included(model):
        model = ModelFolder.find().path.parent
    path = Path(model)
    if path.is_file():
        return functools.partial(_configured, path)
    if folders := _version_folders(path):
        return lambda: [Source(folders[-1].name, path)]
    if not path.is_dir() or not any(source.folders() for source in _inside(path)):
        ModelFolder.find(model)  # which says what is wrong
    return functools.partial(_inside, path)


def _version_folders(path: Path) -> list[ModelFolder]:
    if os.path.isfile(ModelFolder(path).metadata_file):
        return [ModelFolder(path)]
    return list(map(ModelFolder, versions(path) or versions(path / RUN_MODELS)))


def _inside(parent: Path) -> list[Source]:
    paths = sorted(path for path in parent.iterdir() if not path.name.startswith("."))
    return [Source(path.name, path, required=False) for path in paths if path.is_dir()]


def _configured(file: Path) -> list[Source]:
    try:
        text = file.read_text("utf-8-sig")
        configs = text_format.Parse(text, message("ModelServerConfig")()).model_config_list.config
    except (text_format.ParseError, UnicodeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise UserError(
            f"{file} is neither a model's folder nor a models.config: {cause}"
        ) from None
    if not configs:
        raise UserError(f"{file} names no model")
    return [_from_config(config, file.parent) for config in configs]


def _from_config(config: Any, folder: Path) -> Source:
    policy = config.model_version_policy
    every = policy.WhichOneof("policy_choice") in ("all", "specific")
    return Source(
        config.name,
        folder / config.base_path,
        latest=None if every else policy.latest.num_versions or 1,
        specific=set(policy.specific.versions),
        labels=dict(config.version_labels),
    )
