"""Prints settings.md, from the definitions in gnmt_tf/config.py."""

import ast
import dataclasses
import inspect
import itertools
import json

from gnmt_tf.config import Settings

_INTRODUCTION = """\
<!-- Written by write_settings.py, from gnmt_tf/config.py. -->
# Settings

`--set KEY=VALUE` changes one setting of a [preset](training.md#presets). An unknown key or a
value out of range is refused. `export` takes those of the search. Of the text and model settings,
`refine` and `train --from` take only `dropout`, `clip`, `logit_clip`, `max_pieces`, `augment` and
`piece_dropout`.

The columns are the default preset, `small`, and `gnmt`, the paper's network.
[`gnmt_tf/presets`](../gnmt_tf/presets) has the others. Equations and sections are those of Wu et
al. 2016.\
"""


def _descriptions(section: type) -> dict[str, str]:
    [definition] = ast.parse(inspect.getsource(section)).body
    descriptions = {}
    for field, after in itertools.pairwise(definition.body):
        if isinstance(field, ast.AnnAssign):
            kind = field.annotation
            named = isinstance(kind, ast.Subscript) and ast.unparse(kind.value) == "Literal"
            choices = ", ".join(f"`{x}`" for x in ast.literal_eval(kind.slice)) if named else ""
            text = " ".join(after.value.value.split())
            descriptions[field.target.id] = f"One of {choices}. {text}" if named else text
    return descriptions


def page() -> str:
    """The whole page."""
    presets = [Settings.from_preset(name).flat() for name in ("small", "gnmt")]
    lines = [_INTRODUCTION]
    for section in dataclasses.fields(Settings):
        lines += [f"\n## {section.name.title()}\n\n{section.type.__doc__}\n"]
        lines += ["| Setting | `small` | `gnmt` | Meaning |\n|---|---|---|---|"]
        for key, text in _descriptions(section.type).items():
            values = " | ".join(json.dumps(preset[key]).strip('"') for preset in presets)
            lines.append(f"| `{key}` | {values} | {text} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
