"""Pictures of how training went, and of where translations are good. They need no TensorFlow."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import regex
from matplotlib.figure import Figure

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.reader import Corpus
from gnmt_tf.corpus.references import ReferenceSet
from gnmt_tf.errors import UserError, reading
from gnmt_tf.folder import RUN_LOG
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.reports import metrics, plots
from gnmt_tf.vocab.scripts import SPACED_LETTER
from gnmt_tf.workflows.evaluate import System, outputs, shared_languages

# In a script without spaces, each character counts as a word.
_WORD = regex.compile(rf"(?V1)[{SPACED_LETTER}\d']+|\p{{L}}")
_GROUPS, _LEAST_GROUP = 8, 50


def curves(runs: Sequence[Location]) -> Figure:
    """The loss and dev BLEU at each evaluation."""
    logs = {}
    for run in runs:
        path = Path(run, RUN_LOG)
        with reading(path):
            entries = map(json.loads, path.read_bytes().splitlines())
            logs[str(run)] = {one["step"]: one for one in entries if "averaged" not in one}
        if not logs[str(run)]:
            raise UserError(f"{path} is empty")

    def panel(key: str, title: str) -> plots.Panel:
        lines = {
            name: [(step, one[key]) for step, one in log.items() if one.get(key) is not None]
            for name, log in logs.items()
        }
        return plots.Panel("step", title, lines)

    return plots.lines(panel("loss", "training loss"), panel("dev_bleu", "dev BLEU"))


def by_length(
    corpus: Locations, systems: Mapping[str, System], *, languages: Languages | None = None
) -> Figure:
    """BLEU by the source's length (Sutskever et al. 2014, figure 3, left)."""
    test = ReferenceSet(corpus, shared_languages(systems.values(), languages))
    lengths = [len(_words(source)) for source in test.sources]
    return _bleu_by(lengths, "words in the source", test, systems)


def by_rarity(
    corpus: Locations,
    systems: Mapping[str, System],
    training: Locations,
    *,
    languages: Languages | None = None,
) -> Figure:
    """BLEU by the mean frequency rank of the source's words in `training` (figure 3, right)."""
    languages = shared_languages(systems.values(), languages)
    counts = Counter(word for _, row in Corpus(training, languages) for word in _words(row.source))
    ranks = {word: rank for rank, (word, _) in enumerate(counts.most_common(), start=1)}
    test = ReferenceSet(corpus, languages)
    means = [
        float(np.mean([ranks.get(word, len(ranks) + 1) for word in _words(source)] or [1]))
        for source in test.sources
    ]
    figure = _bleu_by(means, "mean frequency rank of the source's words", test, systems)
    figure.axes[0].set_xscale("log")
    return figure


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold().replace("’", "'"))


def _bleu_by(
    values: Sequence[float], title: str, test: ReferenceSet, systems: Mapping[str, System]
) -> Figure:
    """Each point is an equal share of the sentences, in the order of `values`."""
    if (count := min(len(values) // _LEAST_GROUP, _GROUPS)) < 2:
        raise UserError(f"this picture needs {2 * _LEAST_GROUP} pairs or more, not {len(values)}")
    groups, lines = np.array_split(np.argsort(values, kind="stable"), count), {}
    for name, system in systems.items():
        results, points = outputs(system, test), []
        for group in groups:
            texts, references = (
                [results[i].text for i in group],
                [test.references[i] for i in group],
            )
            bleu = metrics.bleu(texts, references, test.language).value
            points.append((float(np.take(values, group).mean()), bleu))
        lines[name] = points
    return plots.lines(
        plots.Panel(f"{title}, in groups of {len(groups[-1]):,} sentences", "BLEU", lines)
    )
