"""Packaging. The wheel carries the shipped model inside the package."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class BuildWithModel(build_py):
    """Copies `saved_models` into the built package. An editable install reads it in place."""

    def run(self) -> None:
        """Build the Python files, then add the model."""
        super().run()
        if not self.editable_mode:
            self.copy_tree("saved_models", str(Path(self.build_lib, "gnmt_tf", "saved_models")))


setup(
    version="0.4.0",
    description="Google's neural machine translation system, for TF Serving and phones",
    long_description=Path("README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    packages=find_packages(include=["gnmt_tf*"]),
    package_data={
        "gnmt_tf": [
            "presets/*.toml",
            "presets/recipes/*.toml",
            "protocol/*.binpb",
            "server/page/*",
            "py.typed",
        ]
    },
    # Not build/, which is the same name as Bazel's BUILD on a Mac.
    options={"build": {"build_base": ".build"}},
    cmdclass={"build_py": BuildWithModel},
    entry_points={"console_scripts": ["gnmt-tf = gnmt_tf.cli.main:main"]},
    install_requires=[
        # tf.lite, which makes the .tflite, is on its way out of TensorFlow.
        "tensorflow>=2.20,<2.23",
        "tensorflow-text>=2.20,<2.23",
        "tf-keras>=2.20,<2.23",
        "tensorflow-model-optimization>=0.8.1,<0.9",
        # numpy 2.6 crashes `import tensorflow`.
        "numpy>=1.26,<2.6",
        "ai-edge-litert>=2.4.1,<3",
        "aiohttp>=3.10,<4",
        "babel>=2.14",
        "filelock>=3.12",
        "greenery>=4.2,<5",
        "grpcio>=1.66,<2",
        "grpcio-health-checking>=1.66,<2",
        "lxml>=5",
        "matplotlib>=3.8",
        "more-itertools>=10",
        "protobuf>=5.28",
        "pydantic>=2.7,<3",
        "regex>=2024.4",
        "sacrebleu>=2.6,<3",
        "scipy>=1.11",
        "sentencepiece>=0.2",
        "tabulate>=0.9",
        "tensorboard>=2.20",
        "tqdm>=4.66",
        "translate-toolkit>=3.20,<4",
        "typer>=0.35",
    ],
    extras_require={
        "test": [
            "grpcio-tools>=1.66",
            "hypothesis>=6.100",
            "nbformat>=5.9",
            "nltk>=3.9",
            "playwright>=1.45",
            "pytest>=8",
            "pytest-xdist>=3.5",
            "pyyaml>=6",
            "tensorflow-serving-api>=2.20",
            "trustme>=1.1",
        ],
        "lint": ["import-linter>=2", "mypy>=1.10", "ruff>=0.6"],
        "benchmark": ["ctranslate2>=4.5", "torch>=2.4"],
    },
)
