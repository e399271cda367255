"""gnmt-tf-runtime: the repository's own package and model, without what training needs."""

import runpy
import shutil
import sys
from pathlib import Path

from setuptools import setup

whole = runpy.run_path("../../setup.py")


class BuildWithInt8Model(whole["BuildWithModel"]):
    """Leaves out what only TensorFlow reads of the model. The server needs its signatures."""

    def run(self) -> None:
        """Build as the whole package does, then cut the model down."""
        super().run()
        sys.path.insert(0, str(whole["ROOT"]))
        from gnmt_tf.folder import ModelFolder
        from gnmt_tf.formats.messages import message

        for model in Path(self.build_lib).glob("gnmt_tf/saved_models/*/[0-9]*"):
            folder, graph = ModelFolder(model), model / "saved_model.pb"
            signatures = message("SavedModel").FromString(graph.read_bytes())
            signatures.DiscardUnknownFields()
            graph.write_bytes(signatures.SerializeToString())
            shutil.rmtree(model / "variables")
            (folder.extras / "partners.npz").unlink()
            metadata = folder.metadata()
            folder.metadata_file.unlink()
            folder.write_metadata(metadata)


setup(
    package_dir={"gnmt_tf": "../../gnmt_tf"},
    setup_requires=whole["RUNTIME"],
    install_requires=whole["RUNTIME"],
    **whole["COMMON"] | {"cmdclass": {"build_py": BuildWithInt8Model}},
)
