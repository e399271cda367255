"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gnmt_tf.errors import UserError
from gnmt_tf.formats.locations import Location
from gnmt_tf.runtime.local import Runtime

CorpusFiles = Annotated[
    list[str],
    Argument(
        metavar="CORPUS...",
        help="Files or URLs: TSV, CSV, JSON, Parquet, TMX, XLIFF, PO, or two line-aligned files; "
        "plain, compressed or in an archive.",
    ),
]
Langs = Annotated[
    tuple[str, str] | None,
    Option("--langs", metavar="SRC TGT", help="The languages, where the file leaves a doubt."),
]
Columns = Annotated[
    tuple[str, str] | None,
    Option(
        metavar="SRC TGT",
        help="The columns or keys of the pairs, by number or heading. 2 1 turns a corpus round.",
    ),
]
Header = Annotated[
    bool | None, Option(help="Whether a table has a header, where that is in doubt.")
]
TrustLangs = Annotated[
    bool, Option("--trust-langs", help="Do not check a corpus's text against its languages.")
]
Model = Annotated[
    list[str] | None,
    Option("--model", "-m", help="A model folder or a run. The default is English to French."),
]
ModelOrAddress = Annotated[
    list[str] | None,
    Option(
        "--model",
        "-m",
        help="A model folder, a run or grpc[s]://HOST:PORT/NAME; repeat it for an ensemble. "
        "The default is English to French.",
    ),
]
Against = Annotated[
    str | None, Option(help="Another system: a model, or a file of translations, a line a pair.")
]
Timeout = Annotated[
    float | None, Option(min=0.001, help="The deadline of a call to a server: 60 s by default.")
]
CaFile = Annotated[Path | None, Option(help="PEM certificates to trust for grpcs://.")]
Run = Annotated[Path, Option("--output", "-o", help="The run's folder.")]
Dev = Annotated[
    list[str] | None,
    Option(
        help="A dev corpus, or each of two aligned files; repeatable. Otherwise one is held out."
    ),
]
Preset = Annotated[
    str | None,
    Option(help="tiny, small (the default), base, gnmt-v2, gnmt, seq2seq or rnn-encdec."),
]
Weights = Annotated[
    list[str] | None,
    Option(
        "--weight",
        metavar="NAME=N",
        help="Go through the corpus file of this name N times an epoch; repeatable.",
    ),
]
Minutes = Annotated[
    float | None, Option(help="The run's total training time. Raise it to extend the run.")
]
Strategy = Annotated[
    str,
    Option(
        help="auto (one GPU if there is one, or else the CPU), gpu, mirrored, layers, "
        "multi-worker, parameter-server or tpu."
    ),
]
Without = Annotated[
    list[str] | None,
    Option(
        metavar="CORPUS",
        help="Drop what shares a sentence with this corpus or text file, whatever the case and "
        "punctuation. Repeat the option for each file.",
    ),
]
Glossary = Annotated[
    str | None, Option(help="Terms and their translations: TBX, or any format of a corpus.")
]
Threads = Annotated[int | None, Option(min=1, help="The default is one for each core.")]
Beam = Annotated[int | None, Option(help="The beam size, in place of the model's own.")]
RuntimeChoice = Annotated[
    Runtime, Option(help="auto uses the int8 .tflite, or the SavedModel for what that lacks.")
]
Json = Annotated[bool, Option("--json", help="Write JSON.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]


def one(models: list[str] | None) -> str | None:
    """The value of a `Model`. Elsewhere several make an ensemble, so none is dropped in silence."""
    if models and len(models) > 1:
        raise UserError("this command takes one model: `export A B` makes an ensemble into one")
    return models[0] if models else None


def described(
    files: list[str] | None, columns: tuple[str, str] | None, header: bool | None, trust: bool
) -> list[Location]:
    """Corpus files, each with the values of `Columns`, `Header` and `TrustLangs`."""
    from gnmt_tf.corpus.reader import CorpusFile

    chosen: Any = columns and tuple(int(x) if x.isdecimal() else x for x in columns)
    return [CorpusFile(file, chosen, header, trust) for file in files or ()]


def parse_assignments(assignments: list[str] | None) -> dict[str, str]:
    """`--set`'s values by key."""
    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set takes KEY=VALUE, not {assignment!r}")
        settings[key.strip()] = value.strip()
    return settings


def parse_weights(assignments: list[str] | None) -> dict[str, float]:
    """`--weight`'s values by name."""
    weights = {}
    for assignment in assignments or ():
        name, _, value = assignment.rpartition("=")
        try:
            weights[name] = float(value if name else "")
        except ValueError:
            raise UserError(f"--weight takes NAME=NUMBER, not {assignment!r}") from None
    return weights
