"""gnmt-tf-runtime: the repository's own package and model, without what training needs."""

import json
import runpy
import shutil
from pathlib import Path

from setuptools import setup

whole = runpy.run_path("../../setup.py")


class BuildWithInt8Model(whole["BuildWithModel"]):
    """Leaves out the model's weights for TensorFlow."""

    def run(self) -> None:
        """Build as the whole package does, then remove those and their digests."""
        super().run()
        for model in Path(self.build_lib).glob("gnmt_tf/saved_models/*/[0-9]*"):
            for name in ("variables", "assets.extra/fixed_point"):
                shutil.rmtree(model / name, ignore_errors=True)
            file = model / "assets.extra/gnmt.json"
            metadata = json.loads(file.read_bytes())
            digests = metadata["sha256"].items()
            metadata["sha256"] = {name: one for name, one in digests if (model / name).exists()}
            file.write_text(json.dumps(metadata))


setup(
    package_dir={"gnmt_tf": "../../gnmt_tf"},
    install_requires=whole["RUNTIME"],
    **whole["COMMON"] | {"cmdclass": {"build_py": BuildWithInt8Model}},
)
