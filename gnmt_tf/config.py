"""Settings: frozen, validated, and documented where they are defined.

Equation numbers are those of Wu et al. 2016 (arXiv 1609.08144). The defaults are the paper's.
"""

import dataclasses
import difflib
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic.dataclasses import dataclass

from gnmt_tf.errors import UserError
from gnmt_tf.formats.limits import MAX_BEAM, MAX_IDS, MAX_VOCABULARY, NARROW_UNITS

Fraction = Annotated[float, Field(ge=0, lt=1)]
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_PRESETS = resources.files("gnmt_tf") / "presets"


@dataclass(frozen=True, config=_STRICT)
class TextSettings:
    """How text becomes ids."""

    segmenter: Literal["wordpiece", "mixed", "char", "word"] = "wordpiece"
    """Section 4. `mixed` spells rare words out; for them, `word` copies a source word."""
    vocabulary_size: Annotated[int, Field(ge=300, le=MAX_VOCABULARY)] = 32000
    """An upper bound: a small corpus yields fewer pieces."""
    source_vocabulary_size: Annotated[int, Field(ge=0, le=MAX_VOCABULARY)] = 0
    """Gives the source language a vocabulary of its own; with 0, both share one."""
    max_pieces: Annotated[int, Field(ge=16, lt=MAX_IDS)] = 100
    """The longest sentence, in pieces. Training drops pairs with a longer side."""
    augment: bool = True
    """Rewrite a share of the training pairs to teach tags, terms and the copying of names."""
    piece_dropout: Fraction = 0.0
    """With `augment`, half of the sources have this share of their long wordpieces cut in two."""

    @property
    def can_shortlist(self) -> bool:
        """A shortlist holds the source's own ids, and its tables store an id in 16 bits."""
        return not self.source_vocabulary_size and self.vocabulary_size <= 1 << 16


@dataclass(frozen=True, config=_STRICT)
class ModelSettings:
    """The network's shape."""

    architecture: Literal["gnmt", "seq2seq", "rnn-encdec"] = "gnmt"
    """The name of a module in `gnmt_tf/models`. Only `gnmt` has attention or a bridge."""
    cell: Literal["clipped-lstm", "lstm", "gru"] = "clipped-lstm"
    """`lstm` has a tanh on its output, which eq. 10 leaves out. `rnn-encdec` always has GRUs."""
    units: PositiveInt = 1024
    """The width of the embeddings, the recurrent layers and attention."""
    embedding_units: NonNegativeInt = 0
    """For `rnn-encdec`: the width of the embeddings, if it is not `units`."""
    reverse_source: bool = True
    """For `seq2seq`: read the source from its end."""
    bidirectional_units: PositiveInt = 1024
    """The width of each direction of the bottom encoder layer (fig. 3)."""
    encoder_layers: PositiveInt = 8
    """Recurrent layers. In `gnmt`, the bottom one is bidirectional."""
    alternate: bool = False
    """Encoder layers 2, 4 and so on read from right to left."""
    decoder_layers: PositiveInt = 8
    """Recurrent layers. They cost the most time in a search."""
    residual_from: PositiveInt = 3
    """The lowest layer, counted from 1, that adds its input to its output (eq. 6)."""
    attention: Literal["additive", "dot"] = "additive"
    """One hidden layer (eq. 4), or scaled dot products."""
    attention_heads: PositiveInt = 1
    """Heads of dot-product attention."""
    attention_query: Literal["previous", "current"] = "previous"
    """Which step's bottom decoder output asks for the context."""
    attend_twice: bool = False
    """The top decoder layer, which knows the earlier contexts, asks for the readout's own."""
    clip: PositiveFloat = 1.0
    """delta: cell states and layer outputs stay within +-delta (eq. 10)."""
    logit_clip: NonNegativeFloat = 25.0
    """gamma: logits stay within +-gamma (eq. 13); 0 leaves them free."""
    normalize: bool = False
    """Scale each layer's input to a root mean square of 1."""
    bridge: bool = False
    """Start the decoder's bottom layer from a summary of the source, not from zeros."""
    readout_units: NonNegativeInt = 0
    """The width of a feed-forward block that joins the context to the top layer; 0 for none.

    For `rnn-encdec`, the number of maxout units; 0 for `units`.
    """
    tie_embeddings: bool = False
    """Use one matrix for source, target and the softmax."""
    embedding_scale: PositiveFloat = 1.0
    """Embeddings are multiplied by this on the way in."""
    init_range: NonNegativeFloat = 0.04
    """Matrices start uniform in +-this; 0 scales each one by its fan-in instead."""
    dropout: Fraction = 0.2
    """The share of the embeddings and of each layer's output that training drops."""

    @property
    def narrow(self) -> bool:
        """Whether a CPU is best used by running whole ops side by side."""
        return self.units <= NARROW_UNITS

    @property
    def tiny(self) -> bool:
        """Whether it trains too quickly to gain from compiled kernels or 16-bit products."""
        return self.units < 128

    @property
    def embedding_width(self) -> int:
        """Of the embeddings, and of the softmax's input."""
        return self.embedding_units or self.units

    def get_config(self) -> dict[str, Any]:
        """For Keras, which stores a network's arguments."""
        return dataclasses.asdict(self)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Rebuild the settings from `get_config`'s dictionary."""
        return cls(**config)

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        if self.embedding_units and self.architecture != "rnn-encdec":
            raise ValueError("embedding_units is for rnn-encdec only")
        if self.architecture != "gnmt":
            return self
        if self.decoder_layers < 2:
            raise ValueError("gnmt needs decoder_layers of at least 2")
        if self.units % self.attention_heads:
            raise ValueError("attention_heads must divide units")
        if self.attention == "additive" and self.attention_heads > 1:
            raise ValueError("additive attention has one head")
        if self.attend_twice and not self.readout_units:
            raise ValueError("attend_twice needs readout_units")
        if self.residual_from < 3 and 2 * self.bidirectional_units != self.units:
            raise ValueError("residual_from below 3 needs bidirectional_units to be half of units")
        return self


@dataclass(frozen=True, config=_STRICT)
class TrainingSettings:
    """The recipe. A run ends at `minutes` or `steps`; with neither, after `epochs`."""

    minutes: NonNegativeFloat = 0.0
    """Time in steps, over all resumptions: not in tracing or dev scoring. 0 for no limit."""
    steps: NonNegativeInt = 0
    """Optimiser steps; 0 for no limit."""
    epochs: PositiveFloat = 12.0
    """Passes over the corpus."""
    batch_tokens: PositiveInt = 4000
    """Target pieces in a batch, padding included."""
    accumulate: PositiveInt = 1
    """Work through each batch in this many parts, one after another, to save memory."""
    optimizer: Literal["adam", "adadelta", "muon", "sgd"] = "adam"
    """`muon` orthogonalises the updates of the hidden matrices and uses Adam for the rest."""
    learning_rate: PositiveFloat = 2e-4
    """The peak rate. SGD's applies to the mean loss of a sentence, as in the paper."""
    sgd_after: NonNegativeInt = 0
    """Change to SGD after this many steps (section 8.3); 0 never does."""
    sgd_rate: PositiveFloat = 0.5
    """The peak rate after that change."""
    warmup: Fraction = 0.0
    """The share of the run over which the rate rises from 0."""
    decay: Annotated[float, Field(ge=0, le=1)] = 0.4
    """The share of the run, at its end, over which the rate falls."""
    halvings: NonNegativeInt = 0
    """The rate falls by this many halvings, evenly spaced; with 0, in a straight line to 0."""
    weight_decay: NonNegativeFloat = 0.0
    """Each step shrinks the matrices by this times the learning rate."""
    replay: NonNegativeFloat = 0.0
    """In fine-tuning, the weight of the steps that imitate the starting model: every second one."""
    gradient_norm: PositiveFloat = 5.0
    """Gradients are scaled down to this global norm."""
    dropout_epochs: NonNegativeFloat = 0.0
    """Dropout rises from 0 over this many epochs: until text repeats, it only slows learning."""
    label_smoothing: Fraction = 0.0
    """The share of each target's probability that is spread over the other pieces."""
    softmax_samples: NonNegativeInt = 0
    """Train the softmax on a batch's own pieces and this many others; 0 uses all."""
    initial_clip: PositiveFloat = 8.0
    """delta starts here and falls to `clip` over the first half of the run."""
    quantize: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the run, at its end, that is trained with 8-bit weights and activations."""
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """The type of the matrix products; all else is float32. `auto` is the device's fastest."""
    xla: bool = False
    """Train as on a TPU: compiled, at a few fixed shapes, with the full softmax."""
    samples: Annotated[int, Field(ge=0, le=256)] = 0
    """Train on the mixed objective (eq. 9), with this many samples a source; 0 for eq. 7 alone."""
    likelihood_weight: NonNegativeFloat = 0.017
    """alpha of eq. 9."""
    evaluations: PositiveInt = 20
    """How many times, evenly spaced, the dev set is scored."""
    patience: NonNegativeInt = 0
    """Stop after this many evaluations in a row with no new highest BLEU; 0 never stops early."""
    average: PositiveInt = 1
    """At the end, keep the mean weights of this many last evaluations, if they score best."""
    seed: NonNegativeInt = 0
    """Decides the first weights, the rewriting, the order of batches and dropout."""


@dataclass(frozen=True, config=_STRICT)
class SearchSettings:
    """Beam search (section 7)."""

    beam: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 8
    """How many hypotheses are kept at each step."""
    alpha: NonNegativeFloat = 0.2
    """The strength of length normalisation (eq. 14)."""
    beta: NonNegativeFloat = 0.2
    """The strength of the coverage penalty (eq. 14)."""
    margin: NonNegativeFloat = 3.0
    """Both prunings drop what falls this far below the best; 0 turns them off."""
    threshold: NonNegativeFloat = 0.0
    """Drop a hypothesis whose log-probability is this far below its step's best; 0 drops none."""
    length_ratio: PositiveFloat = 2.0
    """A translation has at most this many pieces for each source piece, plus `length_slack`."""
    length_slack: NonNegativeInt = 0
    """Pieces that a translation may have beyond `length_ratio`."""
    shortlist: NonNegativeInt = 0
    """Search among this many likely pieces for each sentence, at least 320; 0 searches all."""

    @model_validator(mode="after")
    def _check_shortlist(self) -> Self:
        # Room for the common pieces and the source's own.
        if 0 < self.shortlist < 320:
            raise ValueError("shortlist must be 0 or at least 320")
        return self


@dataclass(frozen=True, config=_STRICT)
class Settings:
    """Everything that decides a model. Names are unique across the sections."""

    text: TextSettings = TextSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()

    @model_validator(mode="after")
    def _check_vocabularies(self) -> Self:
        if 0 < self.text.source_vocabulary_size < 300:
            raise ValueError("source_vocabulary_size must be 0 or at least 300")
        if self.text.source_vocabulary_size and self.model.tie_embeddings:
            raise ValueError("a source vocabulary needs tie_embeddings=false")
        if self.search.shortlist and not self.text.can_shortlist:
            raise ValueError("a shortlist needs one shared vocabulary of at most 65536 pieces")
        return self

    @classmethod
    def from_preset(cls, name: str, *, recipes: bool = False) -> "Settings":
        """Read a file in `gnmt_tf/presets` or, with `recipes`, in the folder of that name too."""
        files = _files(_PRESETS) | (_files(_PRESETS / "recipes") if recipes else {})
        if name not in files:
            raise UserError(f"unknown preset {name!r}: choose from {', '.join(sorted(files))}")
        return cls().override(tomllib.loads(files[name].read_text("utf-8")))

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> "Settings":
        """From what `flat` gave in any release. Those before 0.5 had `variants`."""
        return cls().override({name: x for name, x in values.items() if name != "variants"})

    def require_effect(self, names: Iterable[str], *, based: bool) -> None:
        """Refuse any of these settings that is on, and that the others leave without effect."""
        text, model, recipe, values = self.text, self.model, self.training, self.flat()
        gnmt = "bidirectional_units alternate bridge beta"
        gnmt += " attention attention_heads attention_query attend_twice"
        needs = [
            (gnmt, model.architecture == "gnmt", "architecture=gnmt"),
            ("reverse_source", model.architecture == "seq2seq", "architecture=seq2seq"),
            ("readout_units", model.architecture != "seq2seq", "gnmt or rnn-encdec"),
            ("cell", model.architecture != "rnn-encdec" or model.cell == "gru", "gnmt or seq2seq"),
            ("piece_dropout", text.segmenter == "wordpiece", "segmenter=wordpiece"),
            ("piece_dropout", text.augment, "augment=true"),
            ("epochs", not (recipe.steps or recipe.minutes), "steps=0 and no minutes"),
            ("sgd_rate", recipe.sgd_after, "sgd_after"),
            ("halvings", recipe.decay, "decay"),
            ("dropout_epochs", model.dropout, "dropout"),
            ("softmax_samples", not recipe.xla, "xla=false"),
            ("likelihood_weight", recipe.samples, "samples"),
            ("dropout dropout_epochs", not recipe.samples, "samples=0"),
            ("label_smoothing softmax_samples replay", not recipe.samples, "samples=0"),
            ("replay", based, "a model to start from"),
        ]
        for name in filter(values.get, names):
            for settings, met, condition in needs:
                if name in settings.split() and not met:
                    raise UserError(f"{name} would have no effect: it needs {condition}")

    def flat(self) -> dict[str, Any]:
        """Every setting by name, in the form that `override` takes."""
        return {k: v for section in dataclasses.asdict(self).values() for k, v in section.items()}

    def override(self, values: Mapping[str, Any]) -> "Settings":
        """Return a copy with `values` in place. Strings are converted to each setting's type."""
        sections = dataclasses.asdict(self)
        section_of = {key: section for section in sections.values() for key in section}
        for key, value in values.items():
            if key not in section_of:
                near = difflib.get_close_matches(key, section_of, n=1)
                hint = f": did you mean {near[0]!r}?" if near else ""
                raise UserError(f"unknown setting {key!r}{hint}")
            section_of[key][key] = value
        try:
            return TypeAdapter(Settings).validate_python(sections)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            name = error["loc"][1:]
            where = f"setting {name[0]}={error['input']}" if name else "settings"
            raise UserError(f"{where}: {error['msg'].removeprefix('Value error, ')}") from None


def _files(folder: Traversable) -> dict[str, Traversable]:
    return {file.name.removesuffix(".toml"): file for file in folder.iterdir() if file.is_file()}
