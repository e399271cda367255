"""Pictures of a network's inside. Call `native.start_tensorflow` first for a quiet start."""

import textwrap
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from matplotlib.figure import Figure
from more_itertools import chunked

from gnmt_tf.errors import UserError
from gnmt_tf.folder import ModelFolder
from gnmt_tf.formats.limits import MAX_IDS, Status
from gnmt_tf.formats.locations import Location
from gnmt_tf.graph.pairs import PairScorer
from gnmt_tf.graph.strings import flat_bytes
from gnmt_tf.models.network import Network
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.reports import plots
from gnmt_tf.runtime.translator import Translator
from gnmt_tf.search.scoring import attention_of
from gnmt_tf.text.typography import clean
from gnmt_tf.vocab.wordpiece import WordpieceTokenizer

_BATCH = 256
_COMMON_WORDS, _SHORTEST_WORD = 120, 4
_LABEL_WIDTH = 60


def attention(text: str, model: Location | None = None, *, target: str | None = None) -> Figure:
    """Where the model looks as it writes its translation of a sentence, or `target`."""
    if not clean(text):
        raise UserError("the text is blank")
    folder = ModelFolder.find(model)
    trained = TrainedModel.load(folder)
    if not trained.network.attends:
        raise UserError(f"{trained.settings.model.architecture} has no attention")
    target = target or Translator.load(folder.path).translate([text])[0].text
    sides = flat_bytes(tf.constant([x.encode(errors="surrogatepass") for x in (text, target)]))
    source, written, status = (x[:1] for x in PairScorer(trained, WordpieceTokenizer).read(*sides))
    if status:
        raise UserError(f"the text is {Status(int(status[0]))}: give one sentence")
    rows = plots.Axis("translation", list(map(trained.assets.vocabulary.name, written.numpy()[0])))
    columns = plots.Axis("source", list(map(trained.assets.source.name, source.numpy()[0])))
    weights = attention_of(trained.network, source, written)[0]
    return plots.heat_map(weights, rows, columns, "attention")


def states(texts: Sequence[str], model: Location | None = None) -> Figure:
    """The encoder's summary of each sentence or phrase (Sutskever et al. 2014, figure 2)."""
    trained, network = _single(model)
    texts = list(filter(None, map(clean, texts)))
    tokenizer, vectors = WordpieceTokenizer(trained.assets.source), []
    for batch in map(tokenizer.pad, chunked(texts, _BATCH)):
        if batch.shape[1] > MAX_IDS:
            raise UserError(f"a text has over {MAX_IDS - 1} pieces: give one sentence each")
        vectors += list(network.summarise(batch).numpy())
    labels = [textwrap.shorten(text, _LABEL_WIDTH, placeholder="…") for text in texts]
    return plots.projection(np.array(vectors), labels, "Encoder states")


def embeddings(words: Sequence[str] = (), model: Location | None = None) -> Figure:
    """The source embeddings of `words`, or of common ones (Cho et al. 2014, figure 4).

    A word of several pieces is their mean. Vectors are scaled to one length.
    """
    trained, network = _single(model)
    vocabulary = trained.assets.source
    # A piece that no source has, such as a step towards a longer one, has no partners.
    seen = trained.assets.lexical_table.weights
    used = (t for i, t in enumerate(vocabulary.texts) if not seen.size or seen[i].any())
    common = [t[1:] for t in used if t[:1] == " " and len(t) > _SHORTEST_WORD and t.islower()]
    words = list(filter(None, map(clean, words))) or common[:_COMMON_WORDS]
    words = words or list(filter(str.isalpha, trained.assets.profile.alphabet))[:_COMMON_WORDS]
    table, pieces = (
        network.source_embedding.table.numpy(),
        WordpieceTokenizer(vocabulary).encode([f" {word}" for word in words]),
    )
    vectors = np.array([table[ids].mean(axis=0) for ids in pieces.to_list()])
    return plots.projection(vectors / np.linalg.norm(vectors, axis=1)[:, None], words, "Embeddings")


def _single(model: Location | None) -> tuple[TrainedModel, Network]:
    trained = TrainedModel.load(ModelFolder.find(model))
    if len(trained.members) > 1:
        raise UserError("each member of an ensemble has its own vectors: name one of them")
    return trained, trained.members[0]
