"""Several exported models decoding together in float, from their weights."""

from collections.abc import Sequence

from gnmt_tf import native
from gnmt_tf.folder import ModelFolder
from gnmt_tf.models.trained import TrainedModel
from gnmt_tf.pipeline.graph import TranslationGraph
from gnmt_tf.pipeline.served import ServingModule
from gnmt_tf.runtime.saved_model import run_function
from gnmt_tf.signatures import Columns


class EnsembleEngine:
    """Each signature is traced when it is first called."""

    def __init__(self, folders: Sequence[ModelFolder]) -> None:
        model = TrainedModel.ensemble([TrainedModel.load(folder) for folder in folders])
        graph = TranslationGraph(model.codec, model.glossary)
        self.signatures = ServingModule(model, graph).functions()

    def run(self, signature: str, inputs: Columns) -> Columns:
        """As the SavedModel's signature of this name."""
        native.start_tensorflow()  # refuses in a forked process
        return run_function(self.signatures[signature], inputs)
