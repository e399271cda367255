"""The commands that read corpora and make models. Each imports its own work, to start fast."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gnmt_tf.cli import options


def corpus(
    files: options.CorpusFiles,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    without: options.Without = None,
) -> None:
    """Show the pairs as train would read them: TSV on stdout, a report on stderr."""
    from gnmt_tf.workflows.corpus import read_corpus

    corpora, excluded = (
        options.described(x, columns, header, trust_langs) for x in (files, without)
    )
    for source, target in read_corpus(corpora, languages=langs, without=excluded):
        sys.stdout.buffer.write(f"{source}\t{target}\n".encode())


def distill(
    text: Annotated[
        list[str], Argument(metavar="TEXT...", help="Files or URLs with a sentence on each line.")
    ],
    teacher: Annotated[
        str,
        Option(
            metavar="MODEL",
            help="A model of this package, or the name or folder of a Hugging Face T5, Marian, "
            "M2M100 or NLLB.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The .tsv file of pairs.")],
    langs: Annotated[
        tuple[str, str] | None,
        Option("--langs", metavar="SRC TGT", help="For a teacher that knows several."),
    ] = None,
    beam: Annotated[
        int | None, Option(help="The default is 1, or its own for a model of this package.")
    ] = None,
    prefix: Annotated[
        str | None, Option(help="Goes before each line, for a teacher that needs its own.")
    ] = None,
    shortlist: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Text in the target language. A Hugging Face teacher is faster if it keeps to "
            "the pieces of that and of its source.",
        ),
    ] = None,
    without: options.Without = None,
    threads: options.Threads = None,
) -> None:
    """Have a teacher translate text into pairs to train on. The same command again resumes."""
    from gnmt_tf.workflows.distill import distill

    distill(
        text,
        teacher,
        output,
        languages=langs,
        beam=beam,
        prefix=prefix,
        shortlist=shortlist,
        without=without or (),
        threads=threads,
    )


def prepare(
    files: options.CorpusFiles,
    output: Annotated[Path, Option("--output", "-o", help="The data folder.")],
    dev: options.Dev = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    preset: options.Preset = None,
    weights: options.Weights = None,
    assignments: options.Assignments = None,
) -> None:
    """Clean a corpus and learn its vocabulary once, for any number of runs to train on."""
    from gnmt_tf.workflows.prepare import prepare

    folder = prepare(
        options.described(files, columns, header, trust_langs),
        output,
        dev=options.described(dev, columns, header, trust_langs),
        languages=langs,
        preset=preset,
        settings=options.parse_assignments(assignments),
        weights=options.parse_weights(weights),
    )
    print(folder)


def train(
    files: options.CorpusFiles,
    run: options.Run,
    dev: options.Dev = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    preset: options.Preset = None,
    base: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Fine-tune a model folder, a run, or `included`."),
    ] = None,
    minutes: options.Minutes = None,
    weights: options.Weights = None,
    strategy: options.Strategy = "auto",
    assignments: options.Assignments = None,
) -> None:
    """Train on parallel text or a prepared folder, and export. The same command again resumes."""
    from gnmt_tf.workflows.train import train

    if model := train(
        options.described(files, columns, header, trust_langs),
        run,
        dev=options.described(dev, columns, header, trust_langs),
        languages=langs,
        preset=preset,
        minutes=minutes,
        settings=options.parse_assignments(assignments),
        base=base,
        weights=options.parse_weights(weights),
        strategy=strategy,
    ):
        print(model.path)


def refine(
    files: options.CorpusFiles,
    run: options.Run,
    model: options.Model = None,
    dev: options.Dev = None,
    langs: options.Langs = None,
    columns: options.Columns = None,
    header: options.Header = None,
    trust_langs: options.TrustLangs = False,
    minutes: options.Minutes = None,
    weights: options.Weights = None,
    strategy: options.Strategy = "auto",
    assignments: options.Assignments = None,
) -> None:
    """Train a model further with GLEU as a reward. It stays as it is unless dev BLEU improves."""
    from gnmt_tf.workflows.train import refine

    if refined := refine(
        options.described(files, columns, header, trust_langs),
        run,
        model=options.one(model),
        dev=options.described(dev, columns, header, trust_langs),
        languages=langs,
        minutes=minutes,
        settings=options.parse_assignments(assignments),
        weights=options.parse_weights(weights),
        strategy=strategy,
    ):
        print(refined.path)


def export(
    output: Annotated[Path, Option("--output", "-o", help="Gets the next numbered version.")],
    source: Annotated[
        list[Path] | None,
        Argument(
            metavar="[RUN]...",
            help="A run or model; several for an ensemble. The default is English to French.",
        ),
    ] = None,
    glossary: options.Glossary = None,
    fixed_point: Annotated[
        bool, Option("--fixed-point", help="Add the fixed-point SavedModel, for XLA elsewhere.")
    ] = False,
    assignments: options.Assignments = None,
) -> None:
    """Write a model folder: a SavedModel and an int8 .tflite, both checked."""
    from gnmt_tf.workflows.export import export

    settings = options.parse_assignments(assignments)
    print(
        export(source, output, glossary=glossary, settings=settings, fixed_point=fixed_point).path
    )
