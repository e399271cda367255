"""Chooses alpha, beta and the beam size on a dev set (Wu et al. 2016, table 2)."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import tqdm

from gnmt_tf.corpus.languages import Languages
from gnmt_tf.corpus.references import ReferenceSet
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.locations import Location, Locations
from gnmt_tf.reports import metrics
from gnmt_tf.reports.tables import table
from gnmt_tf.runtime.translator import Translator

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PENALTIES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
BEAMS = (1, 2, 3, 4, 8, 12)
_WORTH_A_WIDER_BEAM = 0.2
"""In BLEU."""
_GRID_BEAM = 4
"""For a greedy model, whose search the penalties cannot change."""


@dataclasses.dataclass(frozen=True)
class Tuning:
    """Dev BLEU for each choice."""

    alphas: list[float]
    betas: list[float]
    grid: list[list[float]]
    """By beta, then alpha, at the model's own beam size, or at 4 if that is 1."""
    beams: dict[int, float]
    """At the best alpha and beta."""
    own: float
    """With the model's own settings."""
    best: dict[str, float]
    """`alpha`, `beta` and `beam`, as `export` takes them."""

    def tables(self) -> str:
        """The grid and the beam sizes."""
        rows = [[f"beta {b:g}", *row] for b, row in zip(self.betas, self.grid, strict=True)]
        grid = table(["BLEU", *(f"alpha {alpha:g}" for alpha in self.alphas)], rows)
        return f"{grid}\n\n{table(['Beam', 'BLEU'], self.beams.items())}"

    def heat_map(self) -> "Figure":
        """A picture of the grid."""

        from gnmt_tf.reports import plots

        sides = {"beta": self.betas, "alpha": self.alphas}
        axes = (plots.Axis(name, [f"{x:g}" for x in values]) for name, values in sides.items())
        return plots.heat_map(self.grid, next(axes), next(axes), "BLEU", numbered=True)


def tune(
    corpus: Locations,
    model: Location | None = None,
    *,
    languages: Languages | None = None,
    alphas: Sequence[float] = PENALTIES,
    betas: Sequence[float] | None = None,
    beams: Sequence[int] = BEAMS,
) -> Tuning:
    """Try every alpha with every beta, then each beam size. The model's own are always among them.

    They win ties. The beam is the narrowest within 0.2 BLEU of the best. `betas` default to
    `PENALTIES`, or to 0 alone for a model without attention.
    """
    folder = ModelFolder.find(model)
    translator, own = Translator.load(folder.path), folder.metadata()["settings"]
    if not translator.attends:
        own["beta"] = 0.0
    betas = (PENALTIES if translator.attends else ()) if betas is None else betas
    alphas, betas = sorted({*alphas, own["alpha"]}), sorted({*betas, own["beta"]})
    width = own["beam"] if own["beam"] > 1 else _GRID_BEAM
    beams = sorted({*beams, own["beam"], width})
    for ends in (0, -1):  # refuses a value that is out of range before the work begins
        translator.translate([], alpha=alphas[ends], beta=betas[ends], beam=beams[ends])
    dev = ReferenceSet(corpus, languages or translator.languages)
    bar = tqdm.tqdm(total=len(alphas) * len(betas) + len(beams) - 1, leave=False, disable=None)

    @functools.cache
    def bleu(alpha: float, beta: float, beam: int) -> float:
        results = translator.translate(dev.sources, alpha=alpha, beta=beta, beam=beam)
        bar.update()
        return metrics.bleu([one.text for one in results], dev.references, dev.language).value

    with bar:
        grid = [[bleu(alpha, beta, width) for alpha in alphas] for beta in betas]
        choices = [(own["alpha"], own["beta"]), *itertools.product(alphas, betas)]
        alpha, beta = max(choices, key=lambda choice: bleu(*choice, width))
        by_beam = {beam: bleu(alpha, beta, beam) for beam in beams}
    enough = max(by_beam.values()) - _WORTH_A_WIDER_BEAM
    best = {"alpha": alpha, "beta": beta, "beam": min(b for b in beams if by_beam[b] >= enough)}
    return Tuning(alphas, betas, grid, by_beam, bleu(*choices[0], own["beam"]), best)
