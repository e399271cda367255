"""The model folder's format. A version folder is what TF Serving loads:

1/saved_model.pb, variables/      the graph, and the float weights under their names
1/assets.extra/model.tflite       the int8 model
1/assets.extra/fixed_point/       the int8 and int16 model for XLA, if it was asked for
1/assets.extra/gnmt.json          format version, languages, settings, glossary, digests
1/assets.extra/vocabulary.json    the pieces, and what the text rules learned
1/assets.extra/partners.npz       what shortlists and replayed pairs are made from
1/assets.extra/tf_serving_warmup_requests
"""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from gnmt_tf.errors import UserError, reading
from gnmt_tf.formats.locations import Location, is_address

FORMAT_VERSION = 5
INCLUDED = "included"
"""A name for the shipped model."""
RUN_MODELS = "model"
"""The folder inside a training run that holds its exported versions."""
RUN_BEST = "best.npz"
"""The file inside a training run that holds its best weights."""
RUN_LOG = "log.jsonl"
"""The file inside a training run that holds its evaluations."""

_PACKAGE = Path(__file__).parent
_SHIPPED = Path("saved_models", "en-fr")
_METADATA: dict[str, Any] = {"languages": list | None, "vocabulary": str}
_METADATA |= dict.fromkeys(["training", "settings", "glossary"], dict)


@dataclasses.dataclass(frozen=True)
class ModelFolder:
    """One version of a model."""

    path: Path

    @classmethod
    def find(cls, model: Location | None = None) -> Self:
        """Open a version folder, the newest version in a folder or run, or the shipped model."""
        if model is None or is_included(model):
            # A wheel holds the shipped model inside the package; a checkout, beside it.
            installed = _PACKAGE / _SHIPPED
            model = installed if installed.is_dir() else _PACKAGE.parent / _SHIPPED
        if is_address(model):
            raise UserError(f"this needs a model's folder, not the address {model}")
        root = Path(model)
        if root.is_file():
            raise UserError(f"{root} is a file: name the model's folder")
        for path in [root, *versions(root)[-1:], *versions(root / RUN_MODELS)[-1:]]:
            if (folder := cls(path)).metadata_file.is_file():
                folder.metadata()
                return folder
        raise UserError(
            f"no exported model in {root}" if root.exists() else f"{root} does not exist"
        )

    def resolved(self) -> Self:
        """The same folder, by a path that no link and no working directory can redirect."""
        return type(self)(self.path.resolve())

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def version(self) -> int:
        """The folder's number, or 1 if it has been renamed."""
        name = os.path.basename(os.path.abspath(self.path))
        return int(name) if name.isdecimal() else 1

    @property
    def name(self) -> str:
        """What a server calls the model: the name of its folder of versions, or of its run."""
        path = Path(os.path.abspath(self.path))
        if path.name.isdecimal():
            path = path.parent
        in_run = path.name == RUN_MODELS and (path.parent / RUN_BEST).exists()
        return path.parent.name if in_run else path.name

    @property
    def extras(self) -> Path:
        """The folder for all but the SavedModel."""
        return self.path / "assets.extra"

    @property
    def tflite_file(self) -> Path:
        """The int8 model."""
        return self.extras / "model.tflite"

    @property
    def fixed_point(self) -> Path:
        """The SavedModel from ids to ids."""
        return self.extras / "fixed_point"

    @property
    def warm_up_file(self) -> Path:
        """The requests that TF Serving runs as it loads."""
        return self.extras / "tf_serving_warmup_requests"

    @property
    def metadata_file(self) -> Path:
        """What `metadata` reads."""
        return self.extras / "gnmt.json"

    def metadata(self) -> dict[str, Any]:
        """The languages, settings and glossary."""
        stored = read_versioned(self.metadata_file)
        for key, kind in _METADATA.items():
            if key not in stored or not isinstance(stored[key], kind):
                raise UserError(f"{self.metadata_file} is damaged")
        return stored

    def write_metadata(self, metadata: Mapping[str, Any]) -> None:
        """Add it, with a digest of each of the other files."""
        files = sorted(filter(Path.is_file, self.path.rglob("*")))
        digests = {file.relative_to(self.path).as_posix(): _digest(file) for file in files}
        write_versioned(self.metadata_file, {**metadata, "sha256": digests})

    def verify(self) -> None:
        """Refuse a folder whose files have changed. Formats before 4 cannot tell."""
        for name, digest in self.metadata().get("sha256", {}).items():
            file = self.path / name
            wanted = file != self.tflite_file or file.exists()
            if wanted and not (file.is_file() and _digest(file) == digest):
                raise UserError(f"{file} is missing or damaged")

    def read_tflite(self) -> bytes:
        """The int8 model, verified: LiteRT would run changed weights without a word."""
        file = self.tflite_file
        content = file.read_bytes() if file.is_file() else b""
        stored = self.metadata().get("sha256", {}).get(file.relative_to(self.path).as_posix())
        if not content or (stored and stored != hashlib.sha256(content).hexdigest()):
            raise UserError(f"{file} is missing or damaged")
        return content


def is_included(model: Location) -> bool:
    """Whether this names the shipped model. A file or folder of that name goes first."""
    return os.fspath(model) == INCLUDED and not Path(INCLUDED).exists()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def languages_of(metadata: Mapping[str, Any]) -> tuple[str, str] | None:
    """The source's and the target's, if the model knows them."""
    return tuple(metadata["languages"] or ()) or None


def has_attention(metadata: Mapping[str, Any]) -> bool:
    """Whether the model, or any member of an ensemble, is a GNMT."""
    networks = metadata.get("members") or [metadata["settings"]]
    return any(network.get("architecture", "gnmt") == "gnmt" for network in networks)


def versions(parent: Path) -> list[Path]:
    """The numbered folders in `parent`, oldest first."""
    numbered = (path for path in parent.glob("[0-9]*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def write_versioned(path: Path, content: dict[str, Any]) -> None:
    """Write a JSON file that states its format version."""
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, ensure_ascii=False, indent=1)
    path.write_text(text + "\n", "utf-8")


def stored_version(path: Path) -> int:
    """The format version of a file that `read_versioned` accepts."""
    return int(json.loads(path.read_bytes())["format_version"])


def read_versioned(path: Path) -> dict[str, Any]:
    """Read what `write_versioned` wrote, unless a later release wrote it."""
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = int(content.pop("format_version"))
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}: upgrade gnmt-tf to open it")
    return content
