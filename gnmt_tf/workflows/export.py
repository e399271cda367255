"""A new version of a model, from a run or from an earlier export."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gnmt_tf.config import SearchSettings, Settings
from gnmt_tf.corpus.glossary import read_glossary
from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_PENALTY
from gnmt_tf.formats.locations import Location, Locations, listed
from gnmt_tf.system import native
from gnmt_tf.workflows.initialization import load_model


def export(
    source: Locations | None,
    output: Location,
    *,
    glossary: Location | None = None,
    settings: Mapping[str, Any] | None = None,
    fixed_point: bool = False,
) -> ModelFolder:
    """Add the next numbered version to the folder `output`, and return it.

    `source` is a training run, a model folder, or None for the shipped model. Several make an
    ensemble. `glossary` replaces the one that it has. `settings` overrides search settings.
    `fixed_point` adds the SavedModel for XLA.
    """
    settings = settings or {}
    search = Settings().override(settings).search
    if max(search.alpha, search.beta) > MAX_PENALTY:
        raise UserError(f"alpha and beta must be at most {MAX_PENALTY:g}")
    searchable = [field.name for field in dataclasses.fields(SearchSettings)]
    if fixed := settings.keys() - searchable:
        raise UserError(f"{min(fixed)} is fixed by training; export takes {', '.join(searchable)}")

    native.start_tensorflow()
    from gnmt_tf.export.publish import publish
    from gnmt_tf.models.trained import TrainedModel

    model, *others = map(load_model, listed(source) or [ModelFolder.find()])
    model = TrainedModel.ensemble([model, *others]) if others else model
    if search.beta and "beta" in settings and not model.network.attends:
        raise UserError("beta needs a model with attention")
    terms = model.glossary if glossary is None else read_glossary(glossary, model.languages)
    model = dataclasses.replace(model, settings=model.settings.override(settings), glossary=terms)
    return publish(model, Path(output), fixed_point=fixed_point)
