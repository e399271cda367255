"""gnmt-tf-runtime: the repository's own package and model, without what training needs."""

import runpy

from setuptools import setup

whole = runpy.run_path("../../setup.py")
setup(
    package_dir={"gnmt_tf": "../../gnmt_tf"}, install_requires=whole["RUNTIME"], **whole["COMMON"]
)
