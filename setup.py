"""Packaging of gnmt-tf, and what packaging/runtime shares with it. A wheel carries the model."""

import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent


class BuildWithModel(build_py):
    """Copies `saved_models` into the built package. An editable install reads it in place."""

    def run(self) -> None:
        """Build the Python files, then add the model."""
        super().run()
        if not self.editable_mode:
            built = Path(self.build_lib, "gnmt_tf", "saved_models")
            shutil.rmtree(built, ignore_errors=True)  # an earlier build's
            self.copy_tree(str(ROOT / "saved_models"), str(built))


COMMON = {
    "version": "0.4.0",
    "long_description": (ROOT / "README.md").read_text("utf-8"),
    "long_description_content_type": "text/markdown",
    "packages": find_packages(ROOT, include=["gnmt_tf*"]),
    "package_data": {
        "gnmt_tf": [
            "corpus/*.json",
            "formats/*.binpb",
            "presets/*.toml",
            "presets/recipes/*.toml",
            "server/page/*",
            "py.typed",
        ]
    },
    # Not build/, which is the same name as Bazel's BUILD on a Mac.
    "options": {"build": {"build_base": ".build"}},
    "cmdclass": {"build_py": BuildWithModel},
    "entry_points": {"console_scripts": ["gnmt-tf = gnmt_tf.cli.main:main"]},
}

RUNTIME = [
    "ai-edge-litert>=2.5.1,<3",
    "aiohttp>=3.14,<4",
    "filelock>=4.7",
    "grpcio>=1.86,<2",
    "grpcio-health-checking>=1.86,<2",
    "lxml>=6.2",
    "more-itertools>=11.2",
    "numpy>=2.1",
    "polib>=1.2,<2",
    "prometheus-client>=0.27,<1",
    "protobuf>=7.37",
    "py3langid>=0.4,<0.5",
    "pydantic>=2.14,<3",
    "pyromark>=0.10.3,<0.11",
    "regex>=2027.1",
    "sacrebleu>=2.6,<3",
    "tabulate>=0.10",
    "tqdm>=4.70",
    "typer>=0.37",
]

TRAINING = [
    # tf.lite, which makes the .tflite, is on its way out of TensorFlow.
    "tensorflow>=2.20,<2.23",
    "tensorflow-text>=2.20,<2.23",
    "tf-keras>=2.20,<2.23",
    "tensorflow-model-optimization>=0.8.1,<0.9",
    # numpy 2.6 crashes `import tensorflow`.
    "numpy<2.6",
    "babel>=2.19",
    "flatbuffers>=26.12",
    "matplotlib>=3.11",
    "pyarrow>=27",
    "scipy>=1.18",
    "sentencepiece>=0.2.3",
    "tensorboard>=2.20",
]

EXTRAS = {
    "gpu": ["tensorflow[and-cuda]; sys_platform == 'linux'"],
    # PyTorch only reads a teacher's weights, once.
    "distill": ["ctranslate2>=4.9,<5", "sacremoses", "torch>=2.16", "transformers>=5.27,<6"],
    "test": [
        "gnmt-tf[distill]",
        "grpcio-tools",
        "hypothesis",
        "libretranslate-aio",
        "markdown-it-py",
        "nbformat",
        "nltk",
        "playwright",
        "pytest",
        "pytest-xdist",
        "pyyaml",
        "tensorflow-serving-api>=2.21",
        "trustme",
    ],
    "lint": ["import-linter", "mypy", "ruff"],
    "benchmark": ["gnmt-tf[distill]"],
}

if __name__ == "__main__":
    setup(
        description="Google's neural machine translation system, for TF Serving and phones",
        install_requires=RUNTIME + TRAINING,
        extras_require=EXTRAS,
        **COMMON,
    )
